/**
 * Takes from the worker what a shared program could misuse through Pyodide's `js` module.
 *
 * The page's Content-Security-Policy already keeps it from other origins, and drafts lie in
 * `localStorage`, which workers lack. But a host may keep other sites on this origin, with their
 * cookies and databases. The policy also forbids `eval` and `import` of made-up code, so what is
 * removed here cannot be had again.
 */

const REMOVED = [
  ["fetch", "XMLHttpRequest", "WebSocket", "WebSocketStream", "WebTransport", "EventSource"],
  ["indexedDB", "caches", "cookieStore", "navigator", "BroadcastChannel", "Notification"],
  ["webkitRequestFileSystem", "webkitRequestFileSystemSync"],
  ["webkitResolveLocalFileSystemURL", "webkitResolveLocalFileSystemSyncURL"],
  ["Worker", "SharedWorker", "importScripts", "FontFace", "close"],
].flat();

export function lockDown(): void {
  const { userAgent, language, hardwareConcurrency } = navigator;
  let owner: object | null = globalThis;
  for (; owner; owner = Reflect.getPrototypeOf(owner)) {
    for (const name of REMOVED) Reflect.deleteProperty(owner, name);
  }
  // The real one leads to the origin's files and locks.
  Object.assign(globalThis, { navigator: { userAgent, language, hardwareConcurrency } });
}
