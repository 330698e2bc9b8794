/**
 * Bounds what one run sends to the page.
 *
 * No timer fires while Python runs, so nothing can wait for one. Output goes at once until the
 * run's allowance is spent, and from then on only its end is sent, a few times a second.
 */

import type { Output, Stream } from "../protocol.ts";

const HEAD = { lines: 1000, characters: 100_000, pieces: 20_000 };
const TAIL = { lines: 30, characters: 4000 };
const PICTURES = { count: 100, characters: 8_000_000 };
const LARGEST_PICTURE = 1_000_000;
const REDRAWS = { burst: 40, interval: 80 };

export class Outbox {
  private head = { ...HEAD };
  private pictures = { ...PICTURES };
  private shown = new Set<number>();
  private tail = { text: "", omittedLines: 0, isCut: false };
  private waiting = new Map<number | "tail", () => Output>();
  private credit = REDRAWS.burst;
  private creditedAt = 0;
  private hasRefusedPicture = false;

  constructor(private readonly send: (output: Output) => void) {}

  write(stream: Stream, text: string): void {
    const head = this.takeHead(text);
    if (head) this.send({ type: "text", stream, text: head });
    if (head.length < text.length) {
      this.tail.text += text.slice(head.length);
      if (this.tail.text.length > 8 * TAIL.characters) this.trimTail();
      this.waiting.set("tail", this.tailOutput);
    }
    if (this.waiting.size) this.flushIfDue();
  }

  show(number: number, html: string, text: string): void {
    text = text.slice(0, TAIL.characters);
    if (html.length > LARGEST_PICTURE) [html, text] = ["", `${text}\n(too large to draw)`];
    const picture: Output = { type: "picture", number, html, text };
    if (this.shown.has(number)) {
      this.waiting.set(number, () => picture);
      this.flushIfDue();
    } else if (this.pictures.count-- > 0 && (this.pictures.characters -= html.length) >= 0) {
      this.flush();
      this.tail = { text: "", omittedLines: 0, isCut: false };
      this.shown.add(number);
      this.send(picture);
    } else {
      if (!this.hasRefusedPicture) this.write("stderr", "Too many pictures; the rest are text.\n");
      this.hasRefusedPicture = true;
      this.write("stdout", `${text}\n`);
    }
  }

  flush(): void {
    for (const output of this.waiting.values()) this.send(output());
    this.waiting.clear();
  }

  private takeHead(text: string): string {
    const head = this.head;
    if (head.lines <= 0 || head.characters <= 0 || head.pieces-- <= 0) return "";
    let end = Math.min(text.length, head.characters);
    for (let at = text.indexOf("\n"); at >= 0 && at < end; at = text.indexOf("\n", at + 1)) {
      if (--head.lines === 0) end = at + 1;
    }
    head.characters -= end;
    return text.slice(0, end);
  }

  private trimTail(): void {
    const lines = this.tail.text.split("\n");
    const kept = lines
      .slice(-TAIL.lines - 1)
      .join("\n")
      .slice(-TAIL.characters);
    this.tail.omittedLines += lines.length - kept.split("\n").length;
    this.tail.isCut ||= kept.length < this.tail.text.length;
    this.tail.text = kept;
  }

  private readonly tailOutput = (): Output => {
    this.trimTail();
    return { type: "tail", ...this.tail };
  };

  private flushIfDue(): void {
    const now = performance.now();
    this.credit = Math.min(REDRAWS.burst, this.credit + (now - this.creditedAt) / REDRAWS.interval);
    this.creditedAt = now;
    if (this.credit < 1) return;
    this.credit -= this.waiting.size;
    this.flush();
  }
}
