/** What the page and its worker say to each other. The worker answers one call at a time. */

export interface Start {
  engineUrl: string;
  /** Absent where the host allows no shared memory. */
  interruptBuffer: Int32Array | undefined;
  /** All later messages use it, since a program can reach the worker's own `postMessage`. */
  port: MessagePort;
}

export interface Calls {
  runProgram(source: string): Failure | null;
  runEntry(source: string): Failure | null;
  complete(line: string, program: string): { label: string; type: string }[];
  describe(name: string, program: string): Help | null;
  preload(module: string): void;
  listFiles(): FileEntry[];
  readFile(name: string): Uint8Array<ArrayBuffer>;
  writeFile(name: string, contents: Uint8Array): void;
  removeFile(name: string): void;
}

export interface Call {
  name: keyof Calls;
  args: unknown[];
}

export interface Failure {
  kind: "error" | "interrupt";
  summary: string;
  traceback: string;
  /** In the text that the editor last ran. */
  line: number | null;
}

export interface Help {
  heading: string;
  text: string;
}

export interface FileEntry {
  name: string;
  isFolder: boolean;
  bytes: number;
}

export type Stream = "stdout" | "stderr";

export type Output =
  | { type: "text"; stream: Stream; text: string }
  /** The end of a flood so far. It replaces a tail that came just before it. */
  | { type: "tail"; omittedLines: number; isCut: boolean; text: string }
  /** It replaces an earlier picture with the same number. */
  | { type: "picture"; number: number; html: string; text: string };

export type Report =
  | Output
  | { type: "progress"; loaded: number; total: number; what: string }
  | { type: "ready" }
  | { type: "answer"; value: unknown }
  | { type: "refusal"; message: string }
  /** The worker is of no more use. */
  | { type: "crash"; message: string };
