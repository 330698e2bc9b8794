/** Puts the page together. Nothing here waits for the engine. */

import { find, messageOf } from "./dom.ts";
import { Editor } from "./editor/editor.ts";
import { Prompt } from "./editor/prompt.ts";
import { setUpLayout, showPane } from "./layout.ts";
import { encodeLink } from "./link.ts";
import { notify } from "./notices.ts";
import { Programs } from "./programs.ts";
import { Session } from "./session.ts";

setUpLayout();

const session = new Session(
  () => editor,
  (text) => programs.replaceDraft(text),
);
const editor: Editor = new Editor(find("editor"), session, {
  run: () => session.runProgram(),
  edited: (text) => programs.save(text),
});
const programs: Programs = new Programs(editor, (isPlainExample) => {
  if (isPlainExample && !session.isRunning) session.runProgram();
  else showPane("code");
});
const prompt = new Prompt(find("prompt"), session, {
  submit: (entry) => session.runEntry(entry),
  stop: () => session.stop(),
});

find("run").addEventListener("click", () => session.runProgram());
find("stop").addEventListener("click", () => session.stop());
find("share").addEventListener("click", () => void share());
find("about").addEventListener("click", () => find<HTMLDialogElement>("help").showModal());
addEventListener("keydown", (event) => {
  const action = event.defaultPrevented ? undefined : shortcut(event);
  if (!action || document.querySelector("dialog[open]")) return;
  event.preventDefault();
  action();
});

// On a phone, the focus would raise the keyboard over the page.
if (matchMedia("(pointer: fine)").matches) editor.focus();

function shortcut({ key, shiftKey, ctrlKey, metaKey }: KeyboardEvent): (() => void) | undefined {
  const command = ctrlKey || metaKey;
  if (key === "Enter" && shiftKey) return () => session.runProgram();
  if (key === "." && command) return () => session.stop();
  if (key === "s" && command) return () => find("save").click();
  if (key === "`" && ctrlKey) return switchFocus;
}

function switchFocus(): void {
  const toEditor = prompt.hasFocus;
  showPane(toEditor ? "code" : "output");
  (toEditor ? editor : prompt).focus();
}

async function share(): Promise<void> {
  const field = find<HTMLInputElement>("link");
  try {
    field.value = new URL(await encodeLink(editor.text), location.href).href;
  } catch (error) {
    return notify("link", messageOf(error), { isProblem: true });
  }
  find("copied").textContent = "Copy the link to share this program.";
  find<HTMLDialogElement>("sharing").showModal();
  field.select();
  field.scrollLeft = 0;
  try {
    await navigator.clipboard.writeText(field.value);
    find("copied").textContent = "The link is on your clipboard.";
  } catch {
    // The link stands selected, to be copied by hand.
  }
}
