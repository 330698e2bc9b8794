/** The console's input: Enter runs a finished entry, and the arrows bring back earlier ones. */

import { completionStatus, startCompletion } from "@codemirror/autocomplete";
import { insertNewlineAndIndent } from "@codemirror/commands";
import { Prec } from "@codemirror/state";
import { EditorView, keymap, placeholder } from "@codemirror/view";
import { type Advisor, pythonEditing } from "./python.ts";

interface Actions {
  /** Says whether the entry was taken. */
  submit(entry: string): boolean;
  stop(): void;
}

const STRING_OR_COMMENT = /("""|''')(?:\\.|[^\\])*?\1|(["'])(?!\2\2)(?:\\.|[^\\\n])*?\2|#[^\n]*/gs;

export class Prompt {
  private readonly view: EditorView;
  /** The last one is what is being typed. */
  private readonly entries = [""];
  private position = 0;

  constructor(
    parent: HTMLElement,
    advisor: Advisor,
    private readonly actions: Actions,
  ) {
    const keys = keymap.of([
      { key: "Enter", run: () => this.enter(), shift: () => this.submit() },
      { key: "ArrowUp", run: () => this.recall(-1) },
      { key: "ArrowDown", run: () => this.recall(1) },
      { key: "Ctrl-c", run: () => this.stop() },
    ]);
    const extensions = [
      Prec.highest(keys),
      pythonEditing("Console", advisor),
      keymap.of([{ key: "Tab", run: completeAfterDot }]),
      placeholder("Ask about your variables"),
    ];
    this.view = new EditorView({ parent, extensions });
  }

  get hasFocus(): boolean {
    return this.view.hasFocus;
  }

  focus(): void {
    this.view.focus();
  }

  private get text(): string {
    return this.view.state.doc.toString();
  }

  private enter(): boolean {
    const { doc, selection } = this.view.state;
    const isEditingBlock = doc.lines > 1 && selection.main.head < doc.length;
    const goesOn = isEditingBlock || !isFinished(this.text);
    return goesOn ? insertNewlineAndIndent(this.view) : this.submit();
  }

  private submit(): boolean {
    const entry = this.text.trim();
    if (entry && this.actions.submit(entry)) {
      this.entries.pop();
      if (entry !== this.entries.at(-1)) this.entries.push(entry);
      this.position = this.entries.push("") - 1;
      this.show("");
    }
    return true;
  }

  private recall(step: -1 | 1): boolean {
    const { state } = this.view;
    const edge = step < 0 ? 1 : state.doc.lines;
    const entry = this.entries[this.position + step];
    if (entry === undefined || completionStatus(state) === "active") return false;
    if (state.doc.lineAt(state.selection.main.head).number !== edge) return false;
    if (this.position === this.entries.length - 1) this.entries[this.position] = this.text;
    this.position += step;
    this.show(entry);
    return true;
  }

  private stop(): boolean {
    if (!this.view.state.selection.main.empty) return false; // It copies.
    this.actions.stop();
    return true;
  }

  private show(insert: string): void {
    const changes = { from: 0, to: this.view.state.doc.length, insert };
    this.view.dispatch({ changes, selection: { anchor: insert.length } });
  }
}

/** Elsewhere Tab moves the focus. */
function completeAfterDot(view: EditorView): boolean {
  const { head } = view.state.selection.main;
  return /\.\w*$/.test(view.state.sliceDoc(Math.max(0, head - 80), head)) && startCompletion(view);
}

/** As at Python's own prompt, an empty line ends a block. */
function isFinished(entry: string): boolean {
  const code = entry.replace(STRING_OR_COMMENT, (found) => (found.startsWith("#") ? "" : "0"));
  const count = (pattern: RegExp) => code.match(pattern)?.length ?? 0;
  if (/"""|'''|\\$/.test(code) || count(/[([{]/g) > count(/[)\]}]/g)) return false;
  return !/:\s*$|^@/m.test(code) || /\n[ \t]*$/.test(entry);
}
