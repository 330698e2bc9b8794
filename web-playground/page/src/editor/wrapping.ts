/** The rest of a wrapped line hangs below its start, so that Python's blocks stay readable. */

import type { Range } from "@codemirror/state";
import { Decoration, type DecorationSet, type EditorView, ViewPlugin } from "@codemirror/view";

const HANG = 2;
const DEEPEST = 20;

export const hangingIndent = ViewPlugin.define(
  (view) => ({
    marks: indents(view),
    update(update) {
      if (update.docChanged || update.viewportChanged) this.marks = indents(update.view);
    },
  }),
  { decorations: (plugin) => plugin.marks },
);

function indents({ state: { doc }, viewport }: EditorView): DecorationSet {
  const marks: Range<Decoration>[] = [];
  for (let at = viewport.from; at <= viewport.to; at = doc.lineAt(at).to + 1) {
    const { from, text } = doc.lineAt(at);
    const depth = Math.min(text.search(/[^ ]|$/), DEEPEST);
    marks.push(Decoration.line({ attributes: { style: `--hang:${depth + HANG}ch` } }).range(from));
  }
  return Decoration.set(marks);
}
