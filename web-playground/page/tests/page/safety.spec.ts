/** What a stranger's program cannot do. The "other origin" is a server of the test's own. */

import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { expect } from "@playwright/test";
import { test } from "./playground.ts";

const MARKUP = "<img src=x onerror=document.title=1><script>document.title=1</script>";

test("text, names and errors stay text", async ({ app }) => {
  await app.run(`from mindspore import Parameter, Tensor
text = ${JSON.stringify(MARKUP)}
print(text)
display(Parameter(Tensor([1.0]), name=text[:34]))
open(text[:35], "w").close()
raise ValueError(text)`);
  await expect(app.output.locator(".stdout")).toHaveText(MARKUP);
  await expect(app.output.locator(".picture")).toContainText("<img src=x");
  await expect(app.editor.locator(".error-note")).toContainText(MARKUP);
  await expect(app.page.locator("#files")).toContainText("<img src=x");
  await expect(app.page.locator("main").locator("script, [onerror]")).toHaveCount(0);
});

test("a program's HTML draws, and does nothing else", async ({ app, host }) => {
  const html = `<b id="run" class="notice">bold</b>${MARKUP}<style>body{display:none}</style>
    <a href="javascript:void 0">link</a><iframe srcdoc="x"></iframe><svg onload="void 0"></svg>
    <form><input></form><meta http-equiv="refresh" content="0;url=${host.url}gone">
    <div style="position:fixed;inset:0;z-index:9999;background:red"></div>`;
  await app.run(`class Page:\n    _repr_html_ = lambda _: ${JSON.stringify(html)}\nPage()`);
  const drawn = await app.output
    .locator(".picture *")
    .evaluateAll((elements) =>
      elements.map((element) => [element.localName, ...element.getAttributeNames()].join(" ")),
    );
  expect(drawn).toEqual(["b", "img", "div style"]);
  await app.button("Clear").click({ timeout: 10_000 }); // Nothing covers it.
  await expect(app.page).toHaveTitle("Sporeling playground");
});

test("a program reaches no storage, no network and no new script", async ({ app }) => {
  await app.run(`import js
names = """localStorage document indexedDB caches fetch XMLHttpRequest WebSocket Worker
BroadcastChannel importScripts webkitRequestFileSystemSync""".split()
owner, found = js.self, []
while owner:
    found += [name for name in names if js.Object.hasOwn(owner, name)]
    owner = js.Object.getPrototypeOf(owner)
print(found, hasattr(js.navigator, "storage"))`);
  await expect(app.output).toHaveText("[] False");
  expect(await app.enter("js.eval('1')")).toContain("EvalError");
  expect(await app.enter("js.Function('return 1')")).toContain("EvalError");
});

test("the policy keeps the worker and pictures from another origin", async ({ app }) => {
  const requests: unknown[] = [];
  const other = createServer((request, response) =>
    response.end(String(requests.push(request.url))),
  );
  await once(other.listen(0, "127.0.0.1"), "listening");
  const url = `http://127.0.0.1:${(other.address() as AddressInfo).port}/`;
  try {
    const html = `<img src="${url}"><div style="height:9px;background:url(${url})"></div>`;
    const refusal = app.page.waitForEvent("console", (message) => message.text().includes(url));
    await app.run(`display({"text/html": '${html}'}, raw=True)`);
    expect((await refusal).text()).toContain("Content Security Policy");
    const imported = app.page.workers().at(-1)?.evaluate(`import("${url}")`);
    await expect(imported).rejects.toThrow("Failed to fetch");
    expect(requests).toEqual([]);
  } finally {
    other.close();
  }
});
