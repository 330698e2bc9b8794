import { defineConfig } from "@playwright/test";
import { launchOptions } from "../tests/chromium.ts";

// `npm run benchmark` measures the built playground. A missed target is a failure.
export default defineConfig({
  workers: 1,
  timeout: 600_000,
  expect: { timeout: 60_000 },
  outputDir: "../test-results",
  reporter: "list",
  use: { launchOptions },
});
