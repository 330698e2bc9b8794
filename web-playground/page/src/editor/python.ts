/** What the editor and the console share: Python's colours, keys, completion and help. */

import {
  acceptCompletion,
  autocompletion,
  closeBrackets,
  closeBracketsKeymap,
  type CompletionSource,
} from "@codemirror/autocomplete";
import { defaultKeymap, history, historyKeymap } from "@codemirror/commands";
import { globalCompletion, localCompletionSource, python } from "@codemirror/lang-python";
import {
  bracketMatching,
  indentOnInput,
  indentUnit,
  syntaxHighlighting,
  syntaxTree,
} from "@codemirror/language";
import type { EditorState, Extension } from "@codemirror/state";
import {
  drawSelection,
  EditorView,
  highlightSpecialChars,
  hoverTooltip,
  keymap,
  tooltips,
} from "@codemirror/view";
import { tagHighlighter, tags } from "@lezer/highlight";
import { element } from "../dom.ts";
import type { Calls, Help } from "../protocol.ts";

/** Both give null while Python is loading or busy. */
export interface Advisor {
  complete(line: string): Promise<ReturnType<Calls["complete"]> | null>;
  describe(name: string): Promise<Help | null>;
}

export const highlighter = tagHighlighter([
  { tag: [tags.keyword, tags.modifier, tags.meta], class: "py-keyword" },
  { tag: [tags.string, tags.escape], class: "py-string" },
  { tag: [tags.number, tags.bool, tags.null], class: "py-number" },
  { tag: tags.comment, class: "py-comment" },
  { tag: [tags.function(tags.variableName), tags.function(tags.propertyName)], class: "py-call" },
  { tag: [tags.function(tags.definition(tags.variableName)), tags.className], class: "py-name" },
]);

const DOTTED_NAME = /(?:[\p{L}_][\p{L}\d_]*(?:\[-?\d+\])*\.)*[\p{L}\d_]*$/u;
const WORD = /[\p{L}\d_]*$/u;

export function pythonEditing(label: string, advisor: Advisor): Extension {
  return [
    python(),
    indentUnit.of("    "),
    syntaxHighlighting(highlighter),
    highlightSpecialChars(),
    drawSelection(),
    history(),
    indentOnInput(),
    bracketMatching(),
    closeBrackets(),
    autocompletion({ override: [liveCompletion(advisor), writtenNames, globalCompletion] }),
    hoverHelp(advisor),
    tooltips({ parent: document.body }),
    keymap.of([
      { key: "Tab", run: acceptCompletion },
      ...closeBracketsKeymap,
      ...defaultKeymap,
      ...historyKeymap,
    ]),
    EditorView.lineWrapping,
    EditorView.contentAttributes.of({ "aria-label": label }),
  ];
}

/** Names in the text, which need not have run yet. */
const writtenNames: CompletionSource = (context) =>
  context.matchBefore(/\.\w*/) ? null : localCompletionSource(context);

function liveCompletion(advisor: Advisor): CompletionSource {
  return async (context) => {
    const line = textBefore(context.state, context.pos);
    if (!isCode(context.state, context.pos)) return null;
    if (!context.explicit && !/[\p{L}\d_.]$/u.test(line)) return null;
    const word = WORD.exec(line)?.[0] ?? "";
    const owner = DOTTED_NAME.exec(line.slice(0, line.length - word.length))?.[0] ?? "";
    const names = /^\d/.test(word) ? null : await advisor.complete(line);
    if (!names?.length) return null;
    return {
      from: context.pos - word.length,
      validFor: /^\w*$/,
      options: names.map((name) => ({
        ...name,
        info: async () => helpCard(await advisor.describe(owner + name.label)),
      })),
    };
  };
}

function hoverHelp(advisor: Advisor): Extension {
  return hoverTooltip(async ({ state }, position) => {
    const word = state.wordAt(position);
    if (!word || !isCode(state, word.to)) return null;
    const name = DOTTED_NAME.exec(textBefore(state, word.to))?.[0];
    const dom = name ? helpCard(await advisor.describe(name)) : null;
    return dom && { pos: word.from, end: word.to, create: () => ({ dom }) };
  });
}

function helpCard(help: Help | null): HTMLElement | null {
  if (!help) return null;
  const text = help.text ? [element("p", "", help.text)] : [];
  return element("div", "help", element("code", "", help.heading), ...text);
}

/** The line up to `position`, of which only the end can matter. */
function textBefore(state: EditorState, position: number): string {
  return state.sliceDoc(Math.max(state.doc.lineAt(position).from, position - 200), position);
}

function isCode(state: EditorState, position: number): boolean {
  const { name } = syntaxTree(state).resolveInner(position, -1);
  return !["Comment", "String", "FormatString", "Number"].includes(name);
}
