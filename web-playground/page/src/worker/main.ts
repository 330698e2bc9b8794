/** The worker: Python, with the console of `sporeling._playground` in it. */

import type { PyodideInterface } from "pyodide";
import { bootEngine } from "../engine/boot.ts";
import type { Call, Calls, Failure, Report, Start, Stream } from "../protocol.ts";
import { lockDown } from "./lockdown.ts";
import { Outbox } from "./outbox.ts";

interface PythonConsole {
  run_program(source: string): string;
  run_entry(source: string): string;
  complete(line: string, program: string): string;
  describe(name: string, program: string): string;
  files: {
    listing(): string;
    read(name: string): { toJs(): Uint8Array<ArrayBuffer>; destroy(): void };
    write(name: string, contents: unknown): void;
    remove(name: string): void;
  };
}

const INTERRUPTED: Failure = { kind: "interrupt", summary: "", traceback: "", line: null };

addEventListener("message", (event: MessageEvent<Start>) => void serve(event.data), { once: true });

async function serve({ engineUrl, interruptBuffer, port }: Start): Promise<void> {
  const send: (report: Report) => void = port.postMessage.bind(port);
  let outbox = new Outbox(send);
  let crash: string | undefined;
  const host = {
    write: (stream: Stream, text: string) => outbox.write(stream, String(text)),
    show: (number: number, html: string, text: string) =>
      outbox.show(Number(number), String(html), String(text)),
  };

  let pyodide: PyodideInterface, calls: Calls;
  try {
    pyodide = await bootEngine({
      baseUrl: engineUrl,
      interruptBuffer,
      onProgress: (loaded, total, what) => send({ type: "progress", loaded, total, what }),
      stdout: (text) => host.write("stdout", text),
      stderr: (text) => host.write("stderr", text),
      onCrash: (message) => (crash = message),
    });
    const module = pyodide.pyimport("sporeling._playground.console") as {
      Console(host: object): PythonConsole;
    };
    calls = bind(pyodide, module.Console(host));
    lockDown();
  } catch (error) {
    send({ type: "crash", message: lastLine(error) });
    return;
  }

  const { PythonError } = pyodide.ffi; // After a fatal error, even this look-up throws.
  port.onmessage = ({ data: { name, args } }: MessageEvent<Call>) => {
    const isRun = name === "runProgram" || name === "runEntry";
    if (isRun) outbox = new Outbox(send);
    let report: Report;
    try {
      const value = (calls[name] as (...args: unknown[]) => unknown)(...args);
      report = { type: "answer", value };
    } catch (error) {
      if (!(error instanceof PythonError)) {
        report = { type: "crash", message: lastLine(error) };
      } else if (isRun && error.type === "KeyboardInterrupt") {
        report = { type: "answer", value: INTERRUPTED }; // It came just before or after the code.
      } else {
        report = { type: "refusal", message: lastLine(error) };
      }
    }
    outbox.flush();
    send(crash === undefined ? report : { type: "crash", message: crash });
  };
  send({ type: "ready" });
}

function bind(pyodide: PyodideInterface, python: PythonConsole): Calls {
  const { files } = python;
  const parse = (text: string) => JSON.parse(text) as never;
  return {
    runProgram: (source) => parse(python.run_program(source)),
    runEntry: (source) => parse(python.run_entry(source)),
    complete: (line, program) => parse(python.complete(line, program)),
    describe: (name, program) => parse(python.describe(name, program)),
    preload: (module) => (pyodide.pyimport(module) as { destroy(): void }).destroy(),
    listFiles: () => parse(files.listing()),
    removeFile: (name) => files.remove(name),
    readFile(name) {
      const bytes = files.read(name);
      try {
        return bytes.toJs();
      } finally {
        bytes.destroy();
      }
    },
    writeFile(name, contents) {
      const view = pyodide.toPy(contents) as { destroy(): void };
      try {
        files.write(name, view);
      } finally {
        view.destroy();
      }
    },
  };
}

function lastLine(error: unknown): string {
  const text = (error as Partial<Error> | null)?.message ?? String(error);
  return text.trim().split("\n").at(-1) ?? "";
}
