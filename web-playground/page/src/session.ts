/** Runs one piece of code at a time, stops it, and says what became of it. */

import { find, messageOf } from "./dom.ts";
import type { Editor } from "./editor/editor.ts";
import type { Advisor } from "./editor/python.ts";
import { Files } from "./files.ts";
import { Cancelled, Interpreter } from "./interpreter.ts";
import { showPane } from "./layout.ts";
import { dismiss, notify } from "./notices.ts";
import type { Failure } from "./protocol.ts";
import { Transcript } from "./transcript.ts";

const PATIENCE_MS = 2000;
const USUAL_MODULES = ["numpy", "numpy.random", "sporeling.nn", "sporeling._display.tensor"];
const FAILED = "Failed";
const LOST = "Variables and the files that programs wrote are gone. Your code is safe.";

type State = "loading" | "failed" | "ready" | "waiting" | "running" | "stopping" | "stuck";

interface Run {
  start: number;
  stop?: "asked" | "ignored";
}

export class Session implements Advisor {
  private readonly transcript = new Transcript(find("output"), (line) => {
    showPane("code");
    this.editor().goTo(line);
  });
  private readonly python = new Interpreter({
    output: (output) => this.transcript.add(output),
    progress: (loaded, total, what) => this.showProgress(loaded, total, what),
    ready: () => this.becomeReady(),
    crash: (message, wasReady) => this.recover(message, wasReady),
  });
  private readonly files: Files;
  private run: Run | undefined;
  private hasFailed = false;
  private lastProgram = "";
  private status = "";

  constructor(
    private readonly editor: () => Editor,
    replaceDraft: (text: string) => void,
  ) {
    this.files = new Files(this.python, replaceDraft);
    find("clear").addEventListener("click", () => this.transcript.clear());
    find("restart").addEventListener("click", () => this.restart(`Python was restarted. ${LOST}`));
    this.restart();
  }

  get isRunning(): boolean {
    return this.run !== undefined && this.python.isReady;
  }

  runProgram(): void {
    showPane("output");
    if (this.isRunning) return;
    this.python.withdrawRuns();
    this.lastProgram = this.editor().text;
    this.editor().clearError();
    this.transcript.clear();
    void this.execute("runProgram", this.lastProgram);
  }

  runEntry(entry: string): boolean {
    if (this.run) return false;
    this.transcript.echo(entry);
    void this.execute("runEntry", entry);
    return true;
  }

  stop(): void {
    const { run } = this;
    if (!run || run.stop === "asked") return;
    if (this.python.withdrawRuns()) return;
    if (run.stop) {
      this.restart(`Stopped by restarting Python. ${LOST}`);
    } else if (this.python.interrupt()) {
      run.stop = "asked";
      setTimeout(() => {
        run.stop = "ignored";
        this.refresh();
      }, PATIENCE_MS);
      this.refresh();
    } else {
      this.restart(`Stopped by restarting Python, as this host allows no shared memory. ${LOST}`);
    }
  }

  async complete(line: string) {
    if (this.run || !this.python.isReady) return null;
    return this.python.call("complete", line, this.editor().text).catch(() => null);
  }

  async describe(name: string) {
    if (this.run || !this.python.isReady) return null;
    return this.python.call("describe", name, this.editor().text).catch(() => null);
  }

  private async execute(kind: "runProgram" | "runEntry", source: string): Promise<void> {
    if (this.hasFailed) this.restart();
    const run: Run = (this.run = { start: performance.now() });
    this.refresh();
    try {
      this.report(await this.python.call(kind, source), performance.now() - run.start);
      this.files.refresh();
    } catch (error) {
      if (!(error instanceof Cancelled)) {
        const summary = messageOf(error);
        this.report({ kind: "error", summary, traceback: summary, line: null }, 0);
      }
    }
    if (this.run === run) this.run = undefined;
    this.refresh();
  }

  private report(failure: Failure | null, time: number): void {
    this.transcript.flush();
    if (!failure) {
      const took = time < 1000 ? `${Math.ceil(time)} ms` : `${(time / 1000).toFixed(1)} s`;
      this.status = `Finished in ${took}`;
    } else if (failure.kind === "interrupt") {
      const place = failure.line ? ` at line ${failure.line}` : "";
      this.transcript.remark(`Stopped${place}. Your variables are kept.`);
      this.status = "Stopped";
    } else {
      this.transcript.fail(failure);
      this.status = FAILED;
      // After an edit, the number would point at some other line.
      if (failure.line && this.editor().text === this.lastProgram) {
        this.editor().markError(failure.line, failure.summary.split("\n")[0]?.slice(0, 300) ?? "");
      }
    }
  }

  private restart(remark?: string): void {
    dismiss("engine");
    this.transcript.forgetPictures();
    if (remark) this.transcript.remark(remark);
    [this.run, this.hasFailed] = [undefined, false];
    this.python.restart();
    this.files.restore();
    this.showProgress(0, 0, "Loading");
  }

  private becomeReady(): void {
    this.status = "Ready";
    if (this.run) this.run.start = performance.now();
    this.refresh();
    this.preload().catch(() => {}); // A program that needs a module will report its error.
  }

  /** Uses the time in which the visitor reads, and gives way to the first run. */
  private async preload(): Promise<void> {
    for (const module of USUAL_MODULES) {
      if (this.run) return;
      await this.python.call("preload", module);
    }
  }

  private recover(message: string, wasReady: boolean): void {
    if (wasReady) return this.restart(`Python crashed (${message}), and was restarted. ${LOST}`);
    this.hasFailed = true;
    const actions = { "Try again": () => this.restart() };
    notify("engine", `The engine did not load: ${message}`, { isProblem: true, actions });
    this.refresh();
  }

  private showProgress(loaded: number, total: number, what: string): void {
    // The bytes are counted once unpacked, so only their share says anything of the transfer.
    this.status = loaded < total ? `${what} ${Math.floor((100 * loaded) / total)}%` : `${what}…`;
    find<HTMLProgressElement>("progress").value = total ? loaded / total : 0;
    this.refresh();
  }

  private get state(): State {
    if (this.hasFailed) return "failed";
    if (!this.python.isReady) return this.run ? "waiting" : "loading";
    if (!this.run) return "ready";
    return this.run.stop ? (this.run.stop === "asked" ? "stopping" : "stuck") : "running";
  }

  private refresh(): void {
    const { state } = this;
    const texts: Partial<Record<State, string>> = {
      failed: "Not loaded",
      running: "Running…",
      stopping: "Stopping…",
      stuck: "It has not stopped yet. Force stop loses the variables.",
    };
    document.body.dataset.state = state;
    find("status").textContent = texts[state] ?? this.status;
    find("status").classList.toggle(
      "problem",
      state === "failed" || (state === "ready" && this.status === FAILED),
    );
    find("status").ariaBusy = find("output").ariaBusy = String(state !== "ready");
    // Buttons that are only marked as disabled keep the keyboard's focus.
    find("run").ariaDisabled = String(this.isRunning);
    find("stop").ariaDisabled = String(!this.run || state === "stopping");
    find("stop-label").textContent = state === "stuck" ? "Force stop" : "Stop";
  }
}
