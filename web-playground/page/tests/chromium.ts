import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";

/** The system's browser: nothing is downloaded. */
function findChromium(): string {
  const folders = (process.env.PATH ?? "").split(delimiter);
  const found = ["chromium", "chromium-browser", "google-chrome"]
    .flatMap((name) => folders.map((folder) => join(folder, name)))
    .find(existsSync);
  const path = process.env.CHROMIUM || found;
  if (!path) throw new Error("Chromium is missing: put it on PATH, or name it in CHROMIUM.");
  return path;
}

export const launchOptions = { executablePath: findChromium(), args: ["--disable-quic"] };
