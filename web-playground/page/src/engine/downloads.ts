/** Fetches the files that scripts/assets.mjs gathers, all at once, and counts their bytes. */

import type { Lockfile } from "pyodide";

export type Progress = (loadedBytes: number, totalBytes: number, what: string) => void;

interface Manifest {
  files: Record<string, { bytes: number; hash: string }>;
  lock: Lockfile;
}

export class Downloads {
  private loaded = 0;
  private readonly total: number;

  private constructor(
    readonly folder: URL,
    readonly manifest: Manifest,
    private readonly onProgress: Progress,
  ) {
    this.total = Object.values(manifest.files).reduce((sum, file) => sum + file.bytes, 0);
  }

  static async open(folder: URL, onProgress: Progress): Promise<Downloads> {
    const response = await request(new URL("manifest.json", folder), "no-cache");
    return new Downloads(folder, (await response.json()) as Manifest, onProgress);
  }

  report(what: string): void {
    this.onProgress(this.loaded, this.total, what);
  }

  async module<T>(name: string): Promise<T> {
    const module = (await import(/* @vite-ignore */ this.url(name).href)) as T;
    this.count(this.manifest.files[name]?.bytes ?? 0);
    return module;
  }

  /** A response that can be read as it arrives, and a promise that all of it has. */
  stream(name: string): { response: Promise<Response>; arrived: Promise<void> } {
    const pair = request(this.url(name)).then((original) => {
      // The original keeps its address, under which the browser caches compiled WebAssembly.
      const response = name.endsWith(".wasm") ? asWasm(original) : original;
      return { response, copy: response.clone() };
    });
    const counter = new WritableStream<Uint8Array>({ write: (part) => this.count(part.length) });
    return {
      response: pair.then(({ response }) => response),
      arrived: pair.then(({ copy }) => copy.body?.pipeTo(counter)),
    };
  }

  async bytes(name: string): Promise<Uint8Array> {
    const { response, arrived } = this.stream(name);
    const [buffer] = await Promise.all([response.then((body) => body.arrayBuffer()), arrived]);
    return new Uint8Array(buffer);
  }

  /** The hash keeps a cache from mixing the files of two builds. */
  private url(name: string): URL {
    return new URL(`${name}?${this.manifest.files[name]?.hash}`, this.folder);
  }

  private count(bytes: number): void {
    this.loaded += bytes;
    this.report(this.loaded < this.total ? "Downloading" : "Starting Python");
  }
}

async function request(url: URL, cache: RequestCache = "default"): Promise<Response> {
  const failure = (cause: string) => new Error(`${url.pathname} could not be loaded: ${cause}`);
  const response = await fetch(url, { cache }).catch((error: Error) => {
    throw failure(error.message);
  });
  if (!response.ok) throw failure(`the server answered ${response.status}`);
  return response;
}

/** Some static hosts do not know the media type that streaming compilation insists on. */
function asWasm(response: Response): Response {
  const type = "application/wasm";
  if (response.headers.get("Content-Type") === type) return response;
  return new Response(response.body, { headers: { "Content-Type": type } });
}
