/** Joins Python and the engine, two WebAssembly modules that cannot see each other's memory. */

import type { PyodideInterface } from "pyodide";
import type { PyBuffer, PyCallable } from "pyodide/ffi";
import { FileSystem } from "./files.ts";

/** What wasm-bindgen makes of web-playground/src/lib.rs. */
export interface Engine {
  default(source: { module_or_path: Promise<Response> }): Promise<{ memory: WebAssembly.Memory }>;
  connect(bridge: Bridge, memoryLimit: number): void;
  call(address: number, length: number, capacity: number): number;
  memory: WebAssembly.Memory;
}

/** What the engine imports, in web-playground/src/host.rs. Addresses are in Python's memory. */
interface Bridge {
  files: FileSystem;
  pull(address: number, target: Uint8Array): void;
  push(address: number, source: Uint8Array): void;
  serve(): void;
  takeInterrupt(): boolean;
  /** Seconds since 1970 began. */
  now(): number;
  entropy(): bigint;
  crash(cause: string): void;
}

interface Signals {
  interruptBuffer?: Int32Array | Uint8Array;
  onCrash?: (message: string) => void;
}

const SIGINT = 2;
const GIB = 2 ** 30;

export function connect(pyodide: PyodideInterface, engine: Engine, signals: Signals): void {
  const interrupts = signals.interruptBuffer ?? new Int32Array(1);
  const takeSignal = () => Atomics.load(interrupts, 0) && Atomics.exchange(interrupts, 0, 0);
  const heap = heapOf(pyodide);
  let serve: PyCallable | undefined;
  let crashMessage: string | undefined;

  const stop = (message: string) => {
    if (crashMessage) return;
    crashMessage = message;
    signals.onCrash?.(message);
  };
  const crash = (cause: string) =>
    stop(`Sporeling has a bug, and its engine has stopped until Python restarts: ${cause}`);

  engine.connect(
    {
      files: new FileSystem(pyodide),
      pull: (address, target) => target.set(heap().subarray(address, address + target.length)),
      push: (address, source) => heap().set(source, address),
      serve() {
        try {
          serve?.();
        } catch (error) {
          // The engine finds no answer, and says so.
          if (!(error instanceof pyodide.ffi.PythonError)) throw error;
        }
        // The call that asked must not go on in an engine that crashed meanwhile.
        if (crashMessage) throw new Error(crashMessage);
      },
      takeInterrupt: () => takeSignal() === SIGINT,
      now: () => (performance.timeOrigin + performance.now()) / 1000,
      entropy: () => crypto.getRandomValues(new BigUint64Array(1))[0]!,
      crash,
    },
    memoryLimit(),
  );

  // Python reads the signal and then clears it, which would lose one that comes in between.
  const signal = Object.defineProperty({}, 0, { get: takeSignal, set: () => {} });
  pyodide.setInterruptBuffer(signal as Int32Array);

  // web-playground/python/_sporeling_bridge.pyi describes this module.
  pyodide.registerJsModule("_sporeling_bridge", {
    call(address: number, length: number, capacity: number) {
      try {
        return crashMessage ? undefined : engine.call(address, length, capacity);
      } catch (error) {
        // Rust aborts without a panic only where an allocation fails.
        if (error instanceof WebAssembly.RuntimeError && /unreachable/i.test(error.message)) {
          stop("The engine ran out of memory, and has stopped until Python restarts.");
        }
        crash(String(error));
      }
    },
    address_of: (buffer: PyBuffer) => viewOf(buffer).byteOffset,
    attach(callback: PyCallable) {
      serve = callback.copy() as PyCallable;
    },
    crash_message: () => crashMessage,
    put_off_interrupt: () => void Atomics.store(interrupts, 0, SIGINT),
    memory_sizes: () => [heap().length, engine.memory.buffer.byteLength],
  });
}

/** Half of the device's memory where the browser tells it, and of all that 32 bits address. */
function memoryLimit(): number {
  const { deviceMemory = 4 } = navigator as { deviceMemory?: number };
  return (Math.min(deviceMemory, 4) * GIB) / 2;
}

/** Gives Python's whole memory. A view of it goes empty whenever it grows. */
function heapOf(pyodide: PyodideInterface): () => Uint8Array {
  const probe = pyodide.runPython("bytearray(1)") as PyBuffer;
  let heap: Uint8Array = new Uint8Array();
  return () => (heap.length ? heap : (heap = new Uint8Array(viewOf(probe).buffer)));
}

function viewOf(object: PyBuffer): ArrayBufferView {
  const view = object.getBuffer("u8");
  const { data } = view;
  view.release();
  return data;
}
