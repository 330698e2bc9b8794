/** The output pane. It draws in batches, and rests between them for longer than drawing took. */

import { pythonLanguage } from "@codemirror/lang-python";
import { highlightCode } from "@lezer/highlight";
import { button, element } from "./dom.ts";
import { highlighter } from "./editor/python.ts";
import type { Failure, Output } from "./protocol.ts";
import { sanitize } from "./sanitize.ts";

const MOST_BLOCKS = 1500;
// Output that is complete sooner is read from its top. Slower output is followed as it comes.
const FOLLOW_AFTER_MS = 1500;
// eslint-disable-next-line no-control-regex
const TERMINAL_CODES = /\x1b\[[0-9;?]*[A-Za-z]/g;
const EDITOR_LINE = /((?<=File )"main\.py", line \d+|(?<![\w/])main\.py:\d+)/;

export class Transcript {
  private waiting: Output[] = [];
  private timer: number | undefined;
  private rest = 0;
  private readonly pictures = new Map<number, HTMLElement>();
  private followsFrom: number | undefined;
  private hasScrolledUp = false;

  constructor(
    private readonly pane: HTMLElement,
    private readonly goToLine: (line: number) => void,
  ) {
    let lastTop = 0;
    pane.addEventListener("scroll", () => {
      if (pane.scrollHeight - pane.scrollTop - pane.clientHeight < 24) this.hasScrolledUp = false;
      else if (pane.scrollTop < lastTop) this.hasScrolledUp = true;
      lastTop = pane.scrollTop;
    });
  }

  clear(): void {
    this.waiting = [];
    this.pictures.clear();
    this.pane.replaceChildren();
    this.hasScrolledUp = false;
    this.followsFrom = undefined;
  }

  /** Numbers of pictures start again in a new worker. */
  forgetPictures(): void {
    this.flush();
    this.pictures.clear();
  }

  add(output: Output): void {
    this.waiting.push(output);
    this.timer ??= window.setTimeout(() => this.flush(), this.rest);
  }

  echo(entry: string): void {
    const block = element("pre", "entry");
    const put = (text: string, classes = "") => block.append(element("span", classes, text));
    highlightCode(entry, pythonLanguage.parser.parse(entry), highlighter, put, () => put("\n"));
    this.followsFrom = 0;
    this.announce(block);
  }

  remark(text: string): void {
    this.announce(element("p", "remark", text));
  }

  fail({ summary, traceback }: Failure): void {
    const withLinks = (text: string) =>
      text.split(EDITOR_LINE).map((part, at) => {
        if (at % 2 === 0) return part;
        return button("source", part, () => this.goToLine(Number(/\d+$/.exec(part)?.[0])));
      });
    const cause = traceback.lastIndexOf(summary.split("\n")[0] ?? "");
    const start = traceback.lastIndexOf("\n", cause) + 1;
    const message = element("span", "cause", ...withLinks(traceback.slice(start)));
    this.announce(element("pre", "failure", ...withLinks(traceback.slice(0, start)), message));
  }

  flush(): void {
    clearTimeout(this.timer);
    this.timer = undefined;
    if (!this.waiting.length) return;
    const start = performance.now();
    this.followsFrom ??= start + FOLLOW_AFTER_MS;
    for (const output of merged(this.waiting.splice(0))) this.draw(output);
    if (start >= this.followsFrom && !this.hasScrolledUp) this.scrollToEnd();
    this.rest = Math.max(16, 4 * (performance.now() - start));
  }

  private announce(block: HTMLElement): void {
    this.flush();
    this.append(block);
    this.hasScrolledUp = false;
    this.scrollToEnd();
  }

  private draw(output: Output): void {
    const last = this.pane.lastElementChild;
    if (output.type === "text") {
      const block = last?.className === output.stream ? last : element("pre", output.stream);
      block.textContent = asTerminalShows(block.textContent + output.text);
      if (block !== last) this.append(block);
    } else if (output.type === "tail") {
      const block = last?.className === "tail" ? last : element("div", "tail");
      const amount = output.omittedLines ? `${output.omittedLines.toLocaleString("en")} lines` : "";
      const gap = element("p", "gap", `Too much output: ${amount || "some text"} left out`);
      const text = element("pre", "stdout", asTerminalShows(output.text));
      block.replaceChildren(...(output.isCut ? [gap] : []), text);
      if (block !== last) this.append(block);
    } else {
      const block = this.pictures.get(output.number) ?? element("div", "picture");
      this.pictures.set(output.number, block);
      block.replaceChildren(output.html ? sanitize(output.html) : element("pre", "", output.text));
      if (!block.isConnected) this.append(block);
    }
  }

  private append(block: Element): void {
    this.pane.append(block);
    if (this.pane.childElementCount > MOST_BLOCKS) this.pane.firstElementChild?.remove();
  }

  /** A block that is taller than the pane shows its top. */
  private scrollToEnd(): void {
    const last = this.pane.lastElementChild as HTMLElement | null;
    const top = last?.className === "picture" ? last.offsetTop - 40 : Infinity;
    this.pane.scrollTop = Math.min(top, this.pane.scrollHeight);
  }
}

/** Joins neighbouring text, and keeps only the last state of what is redrawn. */
function merged(outputs: Output[]): Output[] {
  const kept: Output[] = [];
  const places = new Map<number, number>();
  for (const output of outputs) {
    const last = kept.at(-1);
    if (output.type === "picture") {
      if (!places.has(output.number)) places.set(output.number, kept.length);
      kept[places.get(output.number) ?? 0] = output;
    } else if (output.type === "text" && last?.type === "text" && last.stream === output.stream) {
      last.text += output.text;
    } else if (output.type === "tail" && last?.type === "tail") {
      kept[kept.length - 1] = output;
    } else {
      kept.push(output);
    }
  }
  return kept;
}

/** A carriage return starts its line again, as progress bars expect. */
function asTerminalShows(text: string): string {
  const lastPart = (line: string) => line.slice(line.replace(/\r$/, "").lastIndexOf("\r") + 1);
  const plain = text.replace(TERMINAL_CODES, "");
  return plain.includes("\r") ? plain.split("\n").map(lastPart).join("\n") : plain;
}
