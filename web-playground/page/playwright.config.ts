import { defineConfig } from "@playwright/test";
import { launchOptions } from "./tests/chromium.ts";

// Each suite starts the servers that it needs, on free ports.
export default defineConfig({
  workers: 1,
  timeout: 180_000,
  expect: { timeout: 60_000 },
  forbidOnly: true,
  reporter: "list",
  use: { launchOptions },
  projects: [
    { name: "engine", testDir: "tests/engine" },
    { name: "page", testDir: "tests/page" },
  ],
});
