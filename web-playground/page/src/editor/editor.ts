/** The editor of programs. Each program has its own cursor and undo history. */

import { indentWithTab, isolateHistory } from "@codemirror/commands";
import { highlightSelectionMatches, search, searchKeymap } from "@codemirror/search";
import { EditorState, type Extension, Prec, StateEffect, StateField } from "@codemirror/state";
import {
  Decoration,
  type DecorationSet,
  EditorView,
  highlightActiveLine,
  highlightActiveLineGutter,
  keymap,
  lineNumbers,
  WidgetType,
} from "@codemirror/view";
import { element } from "../dom.ts";
import { hangingIndent } from "./wrapping.ts";
import { type Advisor, pythonEditing } from "./python.ts";

interface Actions {
  run(): void;
  edited(text: string): void;
}

export class Editor {
  private readonly view: EditorView;
  private readonly extensions: Extension;
  private readonly states = new Map<string, EditorState>();
  private key = "";

  constructor(parent: HTMLElement, advisor: Advisor, actions: Actions) {
    const run = () => (actions.run(), true);
    this.extensions = [
      Prec.highest(keymap.of(["Shift-Enter", "Mod-Enter"].map((key) => ({ key, run })))),
      pythonEditing("Program", advisor),
      keymap.of([...searchKeymap, indentWithTab]),
      EditorState.allowMultipleSelections.of(true),
      lineNumbers(),
      highlightActiveLine(),
      highlightActiveLineGutter(),
      highlightSelectionMatches(),
      search({ top: true }),
      errorMark,
      hangingIndent,
      EditorView.updateListener.of((update) => {
        if (update.docChanged) actions.edited(update.state.doc.toString());
      }),
    ];
    this.view = new EditorView({ parent });
  }

  get text(): string {
    return this.view.state.doc.toString();
  }

  open(key: string, text: string): void {
    if (key !== this.key) {
      this.clearError();
      this.states.set(this.key, this.view.state);
      this.key = key;
      const { extensions } = this;
      this.view.setState(this.states.get(key) ?? EditorState.create({ doc: text, extensions }));
      this.view.dispatch({ scrollIntoView: true });
    }
    this.setText(text);
  }

  /** One step of the undo history. */
  setText(insert: string): void {
    if (insert === this.text) return;
    const changes = { from: 0, to: this.view.state.doc.length, insert };
    this.view.dispatch({ changes, annotations: isolateHistory.of("full") });
  }

  /** The mark lasts until the next edit. */
  markError(line: number, message: string): void {
    const { from, to } = this.line(line);
    const marks = Decoration.set([
      Decoration.line({ class: "error-line" }).range(from),
      Decoration.widget({ widget: new Explanation(message), block: true, side: 1 }).range(to),
    ]);
    const scroll = EditorView.scrollIntoView(to, { yMargin: 80 });
    this.view.dispatch({ effects: [setMarks.of(marks), scroll] });
  }

  clearError(): void {
    this.view.dispatch({ effects: setMarks.of(Decoration.none) });
  }

  goTo(line: number): void {
    const { from, text } = this.line(line);
    const anchor = from + text.length - text.trimStart().length;
    this.view.dispatch({ selection: { anchor }, scrollIntoView: true });
    this.focus();
  }

  focus(): void {
    this.view.focus();
  }

  private line(number: number) {
    const { doc } = this.view.state;
    return doc.line(Math.min(Math.max(number, 1), doc.lines));
  }
}

const setMarks = StateEffect.define<DecorationSet>();

const errorMark = StateField.define<DecorationSet>({
  create: () => Decoration.none,
  update: (marks, { effects, docChanged }) =>
    effects.find((effect) => effect.is(setMarks))?.value ?? (docChanged ? Decoration.none : marks),
  provide: (field) => EditorView.decorations.from(field),
});

class Explanation extends WidgetType {
  constructor(private readonly message: string) {
    super();
  }

  toDOM(): HTMLElement {
    return element("div", "error-note", this.message);
  }
}
