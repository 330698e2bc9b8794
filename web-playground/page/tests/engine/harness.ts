/** A tab in which the engine runs with no page around it. */

import { once } from "node:events";
import fs from "node:fs";
import http from "node:http";
import type { AddressInfo } from "node:net";
import path from "node:path";
import type { Browser, JSHandle, Page } from "@playwright/test";
import { zipSync } from "fflate";
import { build, type Rolldown } from "vite";
import type { Message, Request } from "./worker.ts";

export const HERE = import.meta.dirname;
export const ROOT = path.resolve(HERE, "../../../..");
export const ASSETS = path.resolve(HERE, "../../public/engine");

const TYPES: Record<string, string> = {
  "": "text/html",
  ".js": "text/javascript",
  ".mjs": "text/javascript",
  ".wasm": "application/wasm",
};

export interface Site {
  url: string;
  close(): void;
}

/**
 * Serves the worker and the engine's files on loopback, with the headers for shared memory.
 * Under /without/NAME/, the engine lacks the file NAME.
 */
export async function serve(): Promise<Site> {
  const [{ output }] = (await build({
    configFile: false,
    publicDir: false,
    logLevel: "error",
    build: { write: false, lib: { entry: path.join(HERE, "worker.ts"), formats: ["es"] } },
  })) as [Rolldown.RolldownOutput];
  const files = new Map<string, string | Buffer>([
    ["/", "<!doctype html><title>engine</title>"],
    ["/worker.js", output[0].code],
  ]);
  for (const name of fs.readdirSync(ASSETS)) {
    files.set(`/engine/${name}`, fs.readFileSync(path.join(ASSETS, name)));
  }
  const server = http.createServer((request, response) => {
    const [, missing, name = ""] = /^(?:\/without(\/[^/]+))?([^?]*)/.exec(request.url ?? "") ?? [];
    response.writeHead(files.has(name) && name !== `/engine${missing}` ? 200 : 404, {
      "Content-Type": TYPES[path.extname(name)] ?? "application/octet-stream",
      "Content-Security-Policy": "default-src 'self' 'wasm-unsafe-eval'",
      "Cross-Origin-Opener-Policy": "same-origin",
      "Cross-Origin-Embedder-Policy": "require-corp",
    });
    response.end(files.get(name));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { port } = server.address() as AddressInfo;
  return { url: `http://127.0.0.1:${port}/`, close: () => server.close() };
}

interface Link {
  interruptBuffer: Int32Array;
  messages: Message[];
  ask: (request: Request) => Promise<Message>;
}

/** Runs in the tab. */
function startWorker(): Link {
  const worker = new Worker("worker.js", { type: "module" });
  const messages: Message[] = [];
  const ask = (request: Request) =>
    new Promise<Message>((resolve) => {
      worker.onmessage = ({ data }: MessageEvent<Message>) =>
        data.kind === "done" || data.kind === "failure" ? resolve(data) : messages.push(data);
      worker.postMessage(request);
    });
  return { interruptBuffer: new Int32Array(new SharedArrayBuffer(4)), messages, ask };
}

export class Tab {
  private constructor(
    readonly page: Page,
    private readonly link: JSHandle<Link>,
  ) {}

  /** The tab has a cache of its own, which is empty. */
  static async open(browser: Browser, site: Site): Promise<Tab> {
    const page = await browser.newPage();
    await page.goto(site.url);
    return new Tab(page, await page.evaluateHandle(startWorker));
  }

  async boot(folder = "engine/"): Promise<this> {
    const boot = ({ ask, interruptBuffer }: Link, folder: string) =>
      ask({ kind: "boot", baseUrl: new URL(folder, location.href).href, interruptBuffer });
    unwrap(await this.link.evaluate(boot, folder));
    return this;
  }

  /** Runs Python, and gives the value of its last expression by way of JSON. */
  async run<T = unknown>(code: string): Promise<T> {
    const request: Request = { kind: "run", code: dedent(code) };
    return unwrap(await this.link.evaluate((link, request) => link.ask(request), request)) as T;
  }

  /** Copies the folder `from` to `folder` in Pyodide's file system. */
  async upload(from: string, folder: string): Promise<void> {
    const names = fs.readdirSync(from, { recursive: true, encoding: "utf8" });
    const files = names
      .filter((name) => !name.includes("__pycache__") && fs.statSync(`${from}/${name}`).isFile())
      .map((name) => [name, fs.readFileSync(`${from}/${name}`)] as const);
    const archive = Buffer.from(zipSync(Object.fromEntries(files), { level: 0 }));
    const request: Request = { kind: "unzip", archive: archive.toString("base64"), folder };
    unwrap(await this.link.evaluate((link, request) => link.ask(request), request));
  }

  async download(file: string): Promise<Buffer> {
    const code = `import base64; base64.b64encode(open(${JSON.stringify(file)}, "rb").read())`;
    return Buffer.from(await this.run<string>(`${code}.decode()`), "base64");
  }

  async interrupt(): Promise<void> {
    await this.link.evaluate((link) => Atomics.store(link.interruptBuffer, 0, 2));
  }

  /** What the worker has reported since the last call. */
  messages(): Promise<Message[]> {
    return this.link.evaluate((link) => link.messages.splice(0));
  }

  async output(): Promise<string> {
    return (await this.messages())
      .map((each) => (each.kind === "output" ? each.text : ""))
      .join("");
  }
}

function unwrap(message: Message): unknown {
  if (message.kind === "done") return JSON.parse(message.json);
  throw new Error("text" in message ? message.text : message.kind);
}

export function dedent(code: string): string {
  const margin = /^\n( *)/.exec(code)?.[1] ?? "";
  return code.replaceAll(`\n${margin}`, "\n");
}
