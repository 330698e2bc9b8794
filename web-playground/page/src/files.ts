/** The programs' folder: files that the user adds, and those that a program writes. */

import { button, download, element, find, messageOf } from "./dom.ts";
import { Cancelled, type Interpreter } from "./interpreter.ts";
import { dismiss, notify } from "./notices.ts";
import type { FileEntry } from "./protocol.ts";

const MIB = 1024 * 1024;
const LARGEST_FILE = 256 * MIB;
const LARGEST_PROGRAM = MIB;

export class Files {
  /** Kept here too, so that they outlive a restart. */
  private readonly added = new Map<string, Uint8Array>();

  constructor(
    private readonly python: Interpreter,
    private readonly replaceDraft: (text: string) => void,
  ) {
    const picker = find<HTMLInputElement>("picker");
    find("add").addEventListener("click", () => picker.click());
    picker.addEventListener("change", () => {
      void this.add([...(picker.files ?? [])]).then(() => (picker.value = ""));
    });
    this.acceptDrops();
  }

  /** Gives a new worker the files that the user added. */
  restore(): void {
    this.show([]);
    for (const [name, contents] of this.added) this.write(name, contents);
  }

  refresh(): void {
    this.python.call("listFiles").then((entries) => this.show(entries), complain("list the files"));
  }

  private acceptDrops(): void {
    const veil = find("drop");
    const onFiles = (type: "dragover" | "drop", action: (files: FileList) => void) => {
      const handle = (event: DragEvent) => {
        if (!event.dataTransfer?.types.includes("Files")) return;
        event.preventDefault();
        event.stopPropagation(); // The editor would paste the file into the program.
        veil.hidden = type === "drop";
        action(event.dataTransfer.files);
      };
      addEventListener(type, handle, { capture: true });
    };
    onFiles("dragover", () => {});
    onFiles("drop", (files) => void this.add([...files]));
    veil.addEventListener("dragleave", () => (veil.hidden = true));
  }

  private async add(files: File[]): Promise<void> {
    dismiss("files");
    for (const file of files) {
      try {
        if (file.size > LARGEST_FILE) throw new Error(`the limit is ${size(LARGEST_FILE)}.`);
        const contents = new Uint8Array(await file.arrayBuffer());
        this.added.set(file.name, contents);
        this.write(file.name, contents);
        if (files.length === 1) this.announce(file.name, contents);
      } catch (error) {
        const cause = error instanceof DOMException ? "it is a folder, or unreadable." : error;
        complain(`add ${file.name}`)(cause);
      }
    }
  }

  private announce(name: string, contents: Uint8Array): void {
    if (!name.endsWith(".py") || contents.length > LARGEST_PROGRAM) return;
    const replace = () => this.replaceDraft(new TextDecoder().decode(contents));
    const actions = { "Replace my draft with it": replace };
    notify("files", `Programs can now import ${name}.`, { actions });
  }

  private write(name: string, contents: Uint8Array): void {
    const written = this.python.call("writeFile", name, contents);
    written.then(() => this.refresh(), complain(`add ${name}`));
  }

  private remove(name: string): void {
    this.added.delete(name);
    find("add").focus();
    this.python.call("removeFile", name).then(() => this.refresh(), complain(`remove ${name}`));
  }

  private show(entries: FileEntry[]): void {
    const chips = entries.map(({ name, isFolder, bytes }) => {
      const saved = isFolder ? `${name}.zip` : name;
      const get = button("get", isFolder ? `${name}/` : name, () => {
        const read = this.python.call("readFile", name);
        read.then((contents) => download(saved, contents), complain(`download ${name}`));
      });
      get.append(element("small", "", size(bytes)));
      get.title = get.ariaLabel = `Download ${saved}`;
      const remove = button("close", "×", () => this.remove(name));
      remove.title = remove.ariaLabel = `Remove ${name}`;
      return element("li", "", get, remove);
    });
    find("files").replaceChildren(...chips);
  }
}

function complain(task: string): (error: unknown) => void {
  return (error) => {
    if (error instanceof Cancelled) return;
    notify("files", `Could not ${task}: ${messageOf(error)}`, { isProblem: true });
  };
}

function size(bytes: number): string {
  if (bytes < 1024) return `${bytes} B`;
  const [amount, unit] = bytes < MIB ? [bytes / 1024, "KiB"] : [bytes / MIB, "MiB"];
  return `${Number(amount.toFixed(1))} ${unit}`;
}
