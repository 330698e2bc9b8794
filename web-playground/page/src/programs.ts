/**
 * The draft, the examples and a shared program, and which of them is in the editor.
 *
 * Invariant: each keeps its edits in a slot of its own, so opening one never overwrites another.
 */

import { download, element, find, messageOf } from "./dom.ts";
import type { Editor } from "./editor/editor.ts";
import { decodeLink } from "./link.ts";
import { dismiss, notify } from "./notices.ts";
import { Slot } from "./storage.ts";

const SOURCES = import.meta.glob<string>("../examples/*.py", {
  query: "?raw",
  import: "default",
  eager: true,
});
const EXAMPLES = {
  tensors: "First tensors",
  gradients: "Gradients",
  placement: "Placement",
  graph: "Eager and graph",
  redistribution: "Redistribution",
  hybrid: "Hybrid parallel",
  dump: "Find a NaN",
  classifier: "Classifier",
};

interface Program {
  title: string;
  fragment: string;
  original: string;
  text: string;
  slot: Slot;
  tab: HTMLAnchorElement;
}

export class Programs {
  private readonly draft = this.make("My draft", "", source("welcome"), new Slot("draft"));
  private readonly examples = Object.entries(EXAMPLES).map(([name, title]) =>
    this.make(title, `#example=${name}`, source(name), new Slot(`example.${name}`)),
  );
  private shared: Program | undefined;
  private current = this.draft;

  constructor(
    private readonly editor: Editor,
    private readonly onChoose: (isPlainExample: boolean) => void,
  ) {
    find("own").append(this.draft.tab);
    find("examples").append(...this.examples.map(({ tab }) => tab));
    find("reset").addEventListener("click", () => this.reset());
    find("keep").addEventListener("click", () => this.replaceDraft(this.current.text));
    find("save").addEventListener("click", () => download("main.py", this.current.text));
    addEventListener("hashchange", () => void this.followAddress());
    addEventListener("storage", (event) => this.followOtherTab(event.key));
    this.open(this.draft);
    void this.followAddress();
  }

  /** Called on every edit. */
  save(text: string): void {
    const program = this.current;
    if (text === program.text) return;
    program.text = text;
    // A draft that equals the welcome today must still be there when the welcome changes.
    const isPlain = program !== this.draft && text === program.original;
    if (program.slot.write(isPlain ? null : text)) {
      dismiss("storage");
    } else {
      const actions = { Download: () => download("main.py", program.text) };
      const problem = "The browser will not store your edits, so a reload would lose them.";
      notify("storage", problem, { isProblem: true, actions });
    }
    this.refresh();
  }

  replaceDraft(text: string): void {
    dismiss("link");
    this.choose(this.draft);
    this.replace(text, "Your draft was replaced.");
  }

  private reset(): void {
    this.replace(this.current.original, `“${this.current.title}” was reset.`);
  }

  private replace(text: string, message: string): void {
    const [program, before] = [this.current, this.current.text];
    this.editor.setText(text);
    this.editor.focus();
    const undo = () => {
      this.choose(program);
      this.editor.setText(before);
    };
    notify("edit", message, { actions: { Undo: undo } });
  }

  private make(title: string, fragment: string, original: string, slot: Slot): Program {
    const tab = element("a", "tab", title);
    const program = { title, fragment, original, slot, tab, text: slot.read() ?? original };
    tab.href = fragment || "#";
    tab.addEventListener("click", (event) => {
      if (event.ctrlKey || event.metaKey || event.shiftKey) return;
      event.preventDefault();
      this.choose(program);
      this.onChoose(this.examples.includes(program) && program.text === original);
    });
    return program;
  }

  private choose(program: Program): void {
    if (location.hash !== program.fragment) {
      history.pushState(null, "", location.pathname + location.search + program.fragment);
    }
    dismiss("link");
    this.open(program);
  }

  /** Nothing that an address says runs code or changes a slot. */
  private async followAddress(): Promise<void> {
    const fragment = location.hash;
    const known = [this.draft, ...this.examples].find((one) => one.fragment === fragment);
    dismiss("link");
    if (known) return this.open(known);
    try {
      const fields = new URLSearchParams(fragment.slice(1));
      if (fields.has("example")) throw new Error("This link names an example that does not exist.");
      const code = (await decodeLink(fields)).replace(/\r\n?/g, "\n");
      if (location.hash === fragment) this.openShared(fragment, code);
    } catch (error) {
      if (location.hash !== fragment) return;
      this.open(this.draft);
      notify("link", `${messageOf(error)} Your draft is unchanged.`, { isProblem: true });
    }
  }

  private openShared(fragment: string, code: string): void {
    if (this.shared?.fragment !== fragment) {
      this.shared?.tab.remove();
      const slot = new Slot(`shared.${fragment}`, "sessionStorage");
      this.shared = this.make("Shared", fragment, code, slot);
      find("own").append(this.shared.tab);
    }
    this.open(this.shared);
    notify("link", "This program came from a link, and has not run. Your draft is unchanged.");
  }

  private followOtherTab(key: string | null): void {
    const program = [this.draft, ...this.examples].find(({ slot }) => slot.key === key);
    if (!program) return;
    const text = program.slot.read();
    if (text === null && program === this.draft) return;
    program.text = text ?? program.original;
    if (program === this.current) this.editor.setText(program.text);
    this.refresh();
  }

  private open(program: Program): void {
    this.current = program;
    this.editor.open(program.slot.key, program.text);
    this.refresh();
    program.tab.scrollIntoView({ block: "nearest", inline: "nearest" });
  }

  private refresh(): void {
    const isEdited = (one: Program) => one !== this.draft && one.text !== one.original;
    for (const one of [this.draft, ...this.examples, ...(this.shared ? [this.shared] : [])]) {
      one.tab.ariaCurrent = one === this.current ? "page" : null;
      one.tab.classList.toggle("edited", isEdited(one));
      one.tab.title = isEdited(one) ? "Edited" : "";
    }
    find("reset").hidden = !isEdited(this.current);
    find("keep").hidden = this.current === this.draft;
  }
}

function source(name: string): string {
  return SOURCES[`../examples/${name}.py`] ?? "";
}
