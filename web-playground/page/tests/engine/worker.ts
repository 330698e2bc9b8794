/** Runs the tests' Python on the engine, in a worker as the playground does. */

import { bootEngine } from "../../src/engine/boot.ts";

export type Request =
  | { kind: "boot"; baseUrl: string; interruptBuffer: Int32Array }
  | { kind: "run"; code: string }
  | { kind: "unzip"; archive: string; folder: string };

export type Message =
  | { kind: "output" | "crash" | "failure"; text: string }
  | { kind: "progress"; loaded: number; total: number }
  | { kind: "done"; json: string };

let pyodide: Awaited<ReturnType<typeof bootEngine>>;
const send = (message: Message) => postMessage(message);

/** Gives the JSON of the value of the code's last expression. */
const RUNNER = `
import json, pyodide.code
def run(code, names={"__name__": "__main__"}):
    return json.dumps(pyodide.code.eval_code(code, names, filename="<test>"))
run`;
let run: (code: string) => string;

async function serve(request: Request): Promise<string> {
  if (request.kind === "run") return run(request.code);
  if (request.kind === "unzip") {
    const bytes = Uint8Array.from(atob(request.archive), (letter) => letter.charCodeAt(0));
    pyodide.unpackArchive(bytes, "zip", { extractDir: request.folder });
  } else {
    pyodide = await bootEngine({
      ...request,
      onProgress: (loaded, total) => send({ kind: "progress", loaded, total }),
      stdout: (text) => send({ kind: "output", text }),
      stderr: (text) => send({ kind: "output", text }),
      onCrash: (text) => send({ kind: "crash", text }),
    });
    run = pyodide.runPython(RUNNER) as typeof run;
  }
  return "null";
}

onmessage = ({ data }: MessageEvent<Request>) =>
  serve(data).then(
    (json) => send({ kind: "done", json }),
    (error: Error) => send({ kind: "failure", text: error.message }),
  );
