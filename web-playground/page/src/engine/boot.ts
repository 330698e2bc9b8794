/** Starts Pyodide in a worker, with NumPy and `sporeling` ready to import. */

/// <reference types="emscripten" />

import { unzipSync, type Unzipped } from "fflate";
import type { PyodideConfig, PyodideInterface } from "pyodide";
import { connect, type Engine } from "./bridge.ts";
import { Downloads, type Progress } from "./downloads.ts";

export interface BootOptions {
  /** The absolute address of the folder that holds manifest.json. */
  baseUrl: string;
  onProgress: Progress;
  /** On shared memory. A 2 in its first element interrupts Python and the engine. */
  interruptBuffer?: Int32Array | Uint8Array;
  /** These get text as it is written, not in lines. */
  stdout: (text: string) => void;
  stderr: (text: string) => void;
  /** Called once if the engine hits a bug. It refuses every later call, so restart the worker. */
  onCrash?: (message: string) => void;
}

/** A worker's stack holds about 450 nested calls of objects, and overflowing it ends Pyodide. */
const RECURSION_LIMIT = 350;

export async function bootEngine(options: BootOptions): Promise<PyodideInterface> {
  const folder = new URL(options.baseUrl.replace(/\/?$/, "/"));
  const downloads = await Downloads.open(folder, options.onProgress);
  downloads.report("Downloading");
  const unzipped = async (name: string) => unzipSync(await downloads.bytes(name));
  const [pyodide, engine, ...packages] = await Promise.all([
    startPython(downloads),
    startEngine(downloads),
    unzipped("numpy.zip"),
    unzipped("sporeling.zip"),
  ]);
  packages.forEach((files) => install(pyodide, files));
  pyodide.runPython(`__import__("sys").setrecursionlimit(${RECURSION_LIMIT})`);
  pyodide.setStdout(textWriter(options.stdout));
  pyodide.setStderr(textWriter(options.stderr));
  connect(pyodide, engine, options);
  return pyodide;
}

async function startEngine(downloads: Downloads): Promise<Engine> {
  const { response, arrived } = downloads.stream("sporeling_bg.wasm");
  const start = async (engine: Engine) => {
    const { memory } = await engine.default({ module_or_path: response });
    return { ...engine, memory };
  };
  const loaded = downloads.module<Engine>("sporeling.js").then(start);
  const [engine] = await Promise.all([loaded, response, arrived]);
  return engine;
}

async function startPython(downloads: Downloads): Promise<PyodideInterface> {
  const streams = new Map(
    ["pyodide.asm.wasm", "python_stdlib.zip"].map((name) => [
      new URL(name, downloads.folder).href,
      downloads.stream(name),
    ]),
  );
  const load = async () => {
    const [{ loadPyodide }, runtime] = await Promise.all([
      downloads.module<typeof import("pyodide")>("pyodide.mjs"),
      downloads.module<{ default: PyodideConfig["createPyodideModule"] }>("pyodide.asm.mjs"),
    ]);
    // Pyodide fetches two files itself, and has no option to take downloads that are under way.
    const original = globalThis.fetch;
    globalThis.fetch = (address, init) =>
      streams.get(new Request(address).url)?.response ?? original(address, init);
    try {
      return await loadPyodide({
        indexURL: downloads.folder.href,
        packageBaseUrl: downloads.folder.href,
        lockFileContents: downloads.manifest.lock,
        createPyodideModule: runtime.default,
      });
    } finally {
      globalThis.fetch = original;
    }
  };
  // Pyodide only logs a failed download, and then waits for ever.
  const arrivals = [...streams.values()].flatMap(({ response, arrived }) => [response, arrived]);
  const [pyodide] = await Promise.all([load(), ...arrivals]);
  return pyodide;
}

function install(pyodide: PyodideInterface, files: Unzipped): void {
  const site = pyodide.runPython("__import__('site').getsitepackages()[0]") as string;
  const folders = new Set(Object.keys(files).map((name) => name.replace(/[^/]*$/, "")));
  folders.forEach((folder) => pyodide.FS.mkdirTree(`${site}/${folder}`));
  for (const [name, contents] of Object.entries(files)) {
    pyodide.FS.writeFile(`${site}/${name}`, contents);
  }
}

function textWriter(show: (text: string) => void): { write(bytes: Uint8Array): number } {
  const decoder = new TextDecoder();
  return {
    write(bytes) {
      show(decoder.decode(bytes, { stream: true }));
      return bytes.length;
    },
  };
}
