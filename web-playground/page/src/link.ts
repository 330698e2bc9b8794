/**
 * A program in an address's fragment, which browsers send to no server.
 *
 * Version 1 is `#v=1&code=` and then the UTF-8 text, compressed by zlib, in base64url. zlib's
 * checksum tells a damaged link from a whole one.
 */

const MOST_BYTES = 256 * 1024;
const LIMIT = `a link holds at most ${MOST_BYTES / 1024} KiB of code`;
const DAMAGED = "This link is damaged. It may have been cut short when it was copied.";

export async function encodeLink(code: string): Promise<string> {
  const text = new Blob([code]);
  if (text.size > MOST_BYTES) throw new Error(`This program is too large to share: ${LIMIT}.`);
  const packed = new Response(text.stream().pipeThrough(new CompressionStream("deflate")));
  const bytes = new Uint8Array(await packed.arrayBuffer());
  const base64 = btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join(""));
  return `#v=1&code=${base64.replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "")}`;
}

export async function decodeLink(fields: URLSearchParams): Promise<string> {
  const version = fields.get("v") ?? "";
  const code = fields.get("code");
  if (/^[1-9]\d{0,3}$/.test(version) && version !== "1") {
    throw new Error(`This link is in format ${version}, and needs a newer playground.`);
  }
  if (version !== "1" || !code) throw new Error(DAMAGED);
  const text = await inflate(code).catch(() => {
    throw new Error(DAMAGED);
  });
  if (text === undefined) throw new Error(`This link is too large to open: ${LIMIT}.`);
  return text;
}

/** Gives up at the limit, since a small link can unpack to gigabytes. */
async function inflate(code: string): Promise<string | undefined> {
  const binary = atob(code.replaceAll("-", "+").replaceAll("_", "/"));
  let at = 0;
  const pieces = new ReadableStream<BufferSource>({
    pull(controller) {
      const piece = binary.slice(at, (at += 1024));
      if (piece) controller.enqueue(Uint8Array.from(piece, (letter) => letter.charCodeAt(0)));
      else controller.close();
    },
  });
  const reader = pieces.pipeThrough(new DecompressionStream("deflate")).getReader();
  const decoder = new TextDecoder("utf-8", { fatal: true });
  let [text, size] = ["", 0];
  for (let part = await reader.read(); !part.done; part = await reader.read()) {
    if ((size += part.value.length) > MOST_BYTES) {
      await reader.cancel();
      return undefined;
    }
    text += decoder.decode(part.value, { stream: true });
  }
  return text + decoder.decode();
}
