/** A first visit to `sporeling playground`, with an empty cache. Times count from navigation. */

import { expect } from "@playwright/test";
import { test } from "../tests/page/playground.ts";

const VISITS = 5;

interface Moments {
  typed: number;
  engine: number;
  result: number;
}

/** Runs in the page. It types as soon as there is an editor, so no driver's delay is counted. */
function watchVisit(): void {
  const when = (condition: () => unknown) =>
    new Promise<number>((resolve) => {
      const observer = new MutationObserver(() => {
        if (!condition()) return;
        observer.disconnect();
        resolve(performance.now());
      });
      observer.observe(document, { subtree: true, childList: true, attributes: true });
    });
  const text = (selector: string) => document.querySelector(selector)?.textContent ?? "";
  const visit = async (): Promise<Moments> => {
    await when(() => text("#editor .cm-content"));
    const highlighted = when(() => text("#editor .py-number") === "21");
    const data = new DataTransfer();
    data.setData("text/plain", "import mindspore as ms\nprint(ms.Tensor([21]) * 2)");
    const editor = document.querySelector("#editor .cm-content");
    const press = (keys: KeyboardEventInit) =>
      editor?.dispatchEvent(new KeyboardEvent("keydown", { ...keys, cancelable: true }));
    press({ key: "a", [navigator.platform.startsWith("Mac") ? "metaKey" : "ctrlKey"]: true });
    editor?.dispatchEvent(new ClipboardEvent("paste", { clipboardData: data }));
    const typed = await highlighted;
    press({ key: "Enter", shiftKey: true });
    const engine = await when(() => document.body.dataset.state === "running");
    return { typed, engine, result: await when(() => text("#output").includes("[42]")) };
  };
  Object.assign(window, { moments: visit() });
}

test("the editor is usable before the engine has loaded", async ({ browser, host }) => {
  const visits: Moments[] = [];
  for (let turn = 0; turn < VISITS; turn++) {
    const page = await browser.newPage();
    await page.addInitScript(watchVisit);
    await page.goto(host.url);
    visits.push(await page.evaluate<Moments>("moments"));
    await page.close();
  }
  const median = (name: keyof Moments) =>
    Math.round(visits.map((visit) => visit[name]).sort((a, b) => a - b)[VISITS >> 1] ?? NaN);
  console.log(`The editor takes and highlights text after ${median("typed")} ms.`);
  console.log(`The engine is ready after ${median("engine")} ms.`);
  console.log(`The page shows a first result after ${median("result")} ms.`);
  expect(median("typed")).toBeLessThan(median("engine") / 2);
  expect(median("result")).toBeLessThan(4000);
});
