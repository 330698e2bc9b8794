/** The page's end of the worker: starts it, queues calls, and interrupts or replaces it. */

import type { Call, Calls, Output, Report, Start } from "./protocol.ts";
import workerUrl from "./worker/main.ts?worker&url";

export interface Listener {
  output(output: Output): void;
  progress(loaded: number, total: number, what: string): void;
  ready(): void;
  /** The worker has gone, and no call is answered until `restart`. */
  crash(message: string, wasReady: boolean): void;
}

/** The call was withdrawn, or its worker was replaced. */
export class Cancelled extends Error {}

interface Job extends Call {
  resolve(value: never): void;
  reject(error: Error): void;
}

const SIGINT = 2;
// Only a worker from a blob inherits the page's Content-Security-Policy. Any other has that of its
// own response, which most static hosts cannot set.
const BOOTSTRAP = URL.createObjectURL(
  new Blob([`import ${JSON.stringify(new URL(workerUrl, location.href))};`], {
    type: "text/javascript",
  }),
);

export class Interpreter {
  isReady = false;
  private flag: Int32Array | undefined;
  private worker: Worker | undefined;
  private port: MessagePort | undefined;
  private waiting: Job[] = [];
  private current: Job | undefined;

  constructor(private readonly listener: Listener) {}

  /** Variables, files and unanswered calls are lost. */
  restart(): void {
    this.end();
    const { port1, port2 } = new MessageChannel();
    // A worker that was ended may take a moment to stop, so each has a flag of its own.
    this.flag = crossOriginIsolated ? new Int32Array(new SharedArrayBuffer(4)) : undefined;
    this.port = port1;
    this.port.onmessage = (event: MessageEvent<Report>) => this.receive(event.data);
    this.worker = new Worker(BOOTSTRAP, { type: "module" });
    this.worker.onerror = (event) => {
      // Later errors come from callbacks that a program left behind.
      if (!this.isReady) this.crash(event.message || "its script did not arrive");
    };
    const engineUrl = new URL("engine/", document.baseURI).href;
    const start: Start = { engineUrl, interruptBuffer: this.flag, port: port2 };
    this.worker.postMessage(start, [port2]);
  }

  call<Name extends keyof Calls>(
    name: Name,
    ...args: Parameters<Calls[Name]>
  ): Promise<ReturnType<Calls[Name]>> {
    return new Promise((resolve, reject) => {
      this.waiting.push({ name, args, resolve, reject });
      this.sendNext();
    });
  }

  /** Withdraws code that has not started, and says whether there was any. */
  withdrawRuns(): boolean {
    const isRun = (job: Job) => job.name === "runProgram" || job.name === "runEntry";
    const runs = this.waiting.filter(isRun);
    this.waiting = this.waiting.filter((job) => !isRun(job));
    runs.forEach((job) => job.reject(new Cancelled()));
    return runs.length > 0;
  }

  /** Raises `KeyboardInterrupt` in Python. False if the host allows no shared memory. */
  interrupt(): boolean {
    if (this.flag) Atomics.store(this.flag, 0, SIGINT);
    return this.flag !== undefined;
  }

  private sendNext(): void {
    if (!this.isReady || this.current || !(this.current = this.waiting.shift())) return;
    if (this.flag) Atomics.store(this.flag, 0, 0);
    const call: Call = { name: this.current.name, args: this.current.args };
    this.port?.postMessage(call);
  }

  private receive(report: Report): void {
    switch (report.type) {
      case "progress":
        return this.listener.progress(report.loaded, report.total, report.what);
      case "crash":
        return this.crash(report.message);
      case "ready":
        this.isReady = true;
        this.listener.ready();
        return this.sendNext();
      case "answer":
      case "refusal":
        if (report.type === "answer") this.current?.resolve(report.value as never);
        else this.current?.reject(new Error(report.message));
        this.current = undefined;
        return this.sendNext();
      default:
        this.listener.output(report);
    }
  }

  private crash(message: string): void {
    const wasReady = this.isReady;
    this.end();
    this.listener.crash(message, wasReady);
  }

  private end(): void {
    this.worker?.terminate();
    if (this.port) this.port.onmessage = null;
    this.port?.close();
    this.isReady = false;
    for (const job of [this.current, ...this.waiting.splice(0)]) job?.reject(new Cancelled());
    this.current = undefined;
  }
}
