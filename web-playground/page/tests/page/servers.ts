/** The two ways to serve the built page. Both take a free port on loopback. */

import { spawn } from "node:child_process";
import path from "node:path";

export const ROOT = path.resolve(import.meta.dirname, "../../../..");
export const PYTHON = process.env.PYTHON || path.join(ROOT, ".venv/bin/python");

export interface Host {
  url: string;
  close(): void;
}

/** `sporeling playground`, which allows shared memory. */
export function ownHost(): Promise<Host> {
  return start(["-m", "sporeling", "playground", "--port", "0"], "");
}

/** A host that knows nothing of us, with the page on a sub-path. */
export function plainHost(): Promise<Host> {
  const folder = path.join(ROOT, "web-playground");
  return start(["-u", "-m", "http.server", "0", "-b", "127.0.0.1", "-d", folder], "dist/");
}

function start(args: string[], subPath: string): Promise<Host> {
  const child = spawn(PYTHON, args);
  let [printed, complaints] = ["", ""];
  return new Promise((resolve, reject) => {
    child.stdout.on("data", (text) => {
      const url = /http:\/\/127\.0\.0\.1:\d+\//.exec((printed += text))?.[0];
      if (url) resolve({ url: url + subPath, close: () => child.kill() });
    });
    child.stderr.on("data", (text) => (complaints += text));
    child.on("error", reject);
    child.on("close", () => reject(new Error(`The server ended: ${complaints}`)));
  });
}
