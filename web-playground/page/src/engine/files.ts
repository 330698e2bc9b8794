/** Pyodide's file system, as web-playground/src/files.rs imports it. */

/// <reference types="emscripten" />

import type { PyodideInterface } from "pyodide";

type Stream = ReturnType<PyodideInterface["FS"]["open"]>;

/** Each method throws the text that Python would give for the error. */
export class FileSystem {
  private readonly streams = new Map<number, { stream: Stream; size: number }>();
  private opened = 0;

  constructor(private readonly pyodide: PyodideInterface) {}

  open(path: string): number {
    return this.attempt((FS) => {
      const { mode, size } = FS.stat(path);
      if (!FS.isFile(mode)) throw new Error("it is not a regular file");
      return this.keep(FS.open(path, "r"), size);
    });
  }

  /** Makes the file's folder too, if need be. */
  create(path: string): number {
    return this.attempt((FS) => {
      const folder = path.replace(/[^/]*$/, "");
      FS.mkdirTree(folder.startsWith("/") ? folder : `${FS.cwd()}/${folder}`);
      return this.keep(FS.open(path, "w"), 0);
    });
  }

  size(descriptor: number): number {
    return this.streams.get(descriptor)!.size;
  }

  read(descriptor: number, position: number, target: Uint8Array): number {
    const { stream } = this.streams.get(descriptor)!;
    return this.attempt((FS) => FS.read(stream, target, 0, target.length, position));
  }

  write(descriptor: number, bytes: Uint8Array): number {
    const { stream } = this.streams.get(descriptor)!;
    return this.attempt((FS) => FS.write(stream, bytes, 0, bytes.length));
  }

  close(descriptor: number): void {
    const { stream } = this.streams.get(descriptor)!;
    this.streams.delete(descriptor);
    this.attempt((FS) => FS.close(stream));
  }

  list(folder: string): string[] {
    return this.attempt((FS) => FS.readdir(folder)).filter((name) => !/^\.\.?$/.test(name));
  }

  rename(from: string, to: string): void {
    this.attempt((FS) => FS.rename(from, to));
  }

  remove(path: string): void {
    this.attempt((FS) => FS.unlink(path));
  }

  private keep(stream: Stream, size: number): number {
    this.streams.set(++this.opened, { stream, size });
    return this.opened;
  }

  private attempt<T>(action: (FS: PyodideInterface["FS"]) => T): T {
    try {
      return action(this.pyodide.FS);
    } catch (error) {
      const { errno, message } = error as { errno?: number; message: string };
      const os = this.pyodide.pyimport("os") as { strerror(errno: number): string };
      // eslint-disable-next-line @typescript-eslint/only-throw-error -- the engine reads a string
      throw errno ? os.strerror(errno) : message;
    }
  }
}
