/** One tab for all of a worker's tests, and the native build to compare it with. */

import { execFileSync } from "node:child_process";
import path from "node:path";
import { test as base } from "@playwright/test";
import { dedent, HERE, ROOT, serve, Tab, type Site } from "./harness.ts";

const PYTHON = process.env.PYTHON || path.join(ROOT, ".venv/bin/python");
const PROGRAMS = path.join(HERE, "programs");

/** Runs Python on the native build, with the same modules at hand as in the tab. */
export function runNatively(code: string): string {
  const folders = [PROGRAMS, path.join(ROOT, "tests/ops"), path.join(ROOT, "python")];
  const env = { ...process.env, PYTHONPATH: folders.join(path.delimiter) };
  return String(execFileSync(PYTHON, ["-B", "-c", dedent(code)], { env, stdio: "pipe" })).trim();
}

const RESET = `
  import os, tempfile
  import numpy as np
  import sporeling as ms
  from sporeling import Tensor, nn, ops
  ms.reset_auto_parallel_context()
  ms.context._reset()
  os.chdir(tempfile.mkdtemp())`;

export const test = base.extend<{ tab: Tab; newTab: Tab }, { site: Site; sharedTab: Tab }>({
  site: [
    // eslint-disable-next-line no-empty-pattern -- Playwright reads the pattern
    async ({}, use) => {
      const site = await serve();
      await use(site);
      site.close();
    },
    { scope: "worker" },
  ],
  sharedTab: [
    async ({ browser, site }, use) => {
      const tab = await (await Tab.open(browser, site)).boot();
      await tab.upload(PROGRAMS, "/programs");
      await tab.upload(path.join(ROOT, "tests"), "/checkout/tests");
      await tab.run(`import sys; sys.path += ["/programs", "/checkout/tests/ops"]`);
      await tab.run("import sporeling as ms; first_draw = ms.ops.rand(4).tolist()");
      await use(tab);
    },
    { scope: "worker" },
  ],
  tab: async ({ sharedTab }, use) => {
    await sharedTab.run(RESET);
    await sharedTab.messages();
    await use(sharedTab);
  },
  /** It has not booted. */
  newTab: async ({ browser, site }, use) => {
    const tab = await Tab.open(browser, site);
    await use(tab);
    await tab.page.close();
  },
});
