import { expect } from "@playwright/test";
import { Playground, test } from "./playground.ts";
import { plainHost } from "./servers.ts";

const ENDLESS = `kept = 41
print("started", end="")
while True:
    pass`;

test("the console keeps variables, takes blocks and recalls entries", async ({ app }) => {
  await app.run("x = 20");
  await app.prompt.pressSequentially("def twice(n):\nreturn 2 * n\n\n");
  await app.idle();
  expect(await app.enter("twice(x) + 2")).toBe("42");
  await app.prompt.press("ArrowUp");
  await expect(app.prompt).toHaveText("twice(x) + 2");
  await app.prompt.press("ArrowDown");
  expect(await app.enter("'(:' * 2  # [")).toBe("'(:(:'");
});

test("completion knows the live objects", async ({ app }) => {
  await app.run("from mindspore import nn\nlayer = nn.Dense(2, 3)");
  await app.write("layer");
  await app.editor.pressSequentially(".trainable_p");
  await expect(app.page.getByRole("option").first()).toHaveText("trainable_params");
  await expect(app.page.locator(".help")).toContainText("trainable_params(");
  await app.page.getByRole("option").first().click();
  await expect(app.editor).toHaveText("layer.trainable_params");
});

test("an error points at the editor's line", async ({ app }) => {
  await app.run(`from mindspore import ops
def product(x):
    return x @ ops.ones((5, 2))

product(ops.ones((2, 3)))`);
  await expect(app.editor.locator(".error-line")).toContainText("return x @");
  await expect(app.editor.locator(".error-note")).toContainText("(2, 3) and (5, 2)");
  await app.button('"main.py", line 5').click();
  await app.page.keyboard.insertText("# ");
  await expect(app.editor).toContainText("# product(");
  await expect(app.editor.locator(".error-line")).toHaveCount(0);
});

test("output streams, and Stop keeps the variables", async ({ app }) => {
  await app.start(ENDLESS);
  await expect(app.output).toHaveText("started");
  await app.button("Stop").click();
  await expect(app.output).toContainText(/Stopped at line [34]\. Your variables are kept/);
  expect(await app.enter("kept + 1")).toBe("42");

  await app.start("import time\nprint('asleep')\ntime.sleep(1000)");
  await expect(app.output).toContainText("asleep");
  await app.page.keyboard.press("Control+.");
  await expect(app.output).toContainText("Stopped at line 3");
});

test("the loss curve is live, and training can be stopped", async ({ app }) => {
  await app.start(`import numpy as np
from mindspore import Model, dataset, nn
net, rows = nn.Dense(4, 4), np.ones((64, 4), np.float32)
model = Model(net, nn.MSELoss(), nn.SGD(net.trainable_params(), 0.001))
model.train(10**6, dataset.NumpySlicesDataset((rows, rows)).batch(8))`);
  const curve = app.output.getByAltText("loss curve");
  const first = await curve.getAttribute("src");
  await expect(curve).not.toHaveAttribute("src", first ?? "");
  await app.button("Stop").click();
  await expect(app.output).toContainText(/stopped after.*Stopped at line 5/s);
  expect(await app.enter("bool(net.weight.isfinite().all())")).toBe("True");
});

test("a flood keeps its start and its end", async ({ app }) => {
  await app.run("for i in range(50_000):\n    print('line', i)");
  const lines = (await app.output.innerText()).split("\n").filter(Boolean);
  expect(lines.slice(999, 1002)).toEqual([
    "line 999",
    "Too much output: 48,970 lines left out",
    "line 49970",
  ]);
  expect(lines.at(-1)).toBe("line 49999");

  await app.run("print('x' * 30_000_000)");
  expect((await app.output.innerText()).length).toBeLessThan(110_000);

  await app.start("class B:\n    _repr_html_ = lambda _: '<b>b</b>'\nwhile True: display(B())");
  await expect(app.output).toContainText("Too much output");
  await app.button("Stop").click();
  await app.idle();
  await expect(app.output.locator("b")).toHaveCount(100);
});

test("a carriage return redraws its line", async ({ app }) => {
  await app.run(String.raw`for i in range(3): print(f"\r\x1b[1m{i}%", end="")`);
  await expect(app.output).toHaveText("2%");
  expect(await app.enter("import sys; sys.stdout.buffer.write('é'.encode());")).toBe("é");
});

test("what is too large for the tab is refused, and Python goes on", async ({ app }) => {
  await app.run("kept = 1\nimport numpy as np\nfrom mindspore import ops");
  expect(await app.enter("ops.randn(100_000, 100_000)")).toMatch(/large|memory/);
  expect(await app.enter("ops.randn(23_000, 23_000)")).toMatch(/large|memory/);
  expect(await app.enter("(f := lambda: f())()")).toContain("RecursionError");
  expect(await app.enter("kept")).toBe("1");
});

test("dropped files can be read and imported, and outlive a forced stop", async ({ app }) => {
  await app.drop("numbers.txt", "1 2 3");
  await app.drop("helper.py", "def total(text): return sum(map(int, text.split()))");
  await expect(app.button("Download helper.py")).toBeVisible();
  await app.start(`print("started")
while True:
    try:
        sum(iter(int, 1))
    except KeyboardInterrupt:
        pass`);
  await expect(app.output).toContainText("started");
  await app.button("Stop").click();
  await app.button("Force stop").click();
  await expect(app.output).toContainText("Stopped by restarting Python");
  await app.run("import helper\nhelper.total(open('numbers.txt').read())");
  await expect(app.output).toHaveText("6");
  await app.button("Remove numbers.txt").click();
  expect(await app.enter("open('numbers.txt')")).toContain("FileNotFoundError");
});

test("a crash of Python is explained, and the code stays", async ({ app }) => {
  await app.run("import os\nos.abort()");
  await expect(app.output).toContainText(/Python crashed.*restarted/);
  await expect(app.editor).toContainText("os.abort()");
  expect(await app.enter("1 + 1")).toBe("2");
});

test("on a plain host and a sub-path, it runs, and Stop restarts", async ({ page, context }) => {
  const host = await plainHost();
  try {
    const requested: string[] = [];
    context.on("request", (request) => requested.push(request.url()));
    const app = new Playground(page);
    await page.goto(host.url);
    await app.start(ENDLESS);
    await expect(app.output).toHaveText("started");
    await app.button("Stop").click();
    await expect(app.output).toContainText("this host allows no shared memory");
    expect(await app.enter("kept")).toContain("NameError");
    await expect(app.editor).toContainText("kept = 41");

    const fetched = requested.filter((url) => !url.startsWith("blob:"));
    expect(fetched.some((url) => url.includes(".wasm"))).toBe(true);
    expect(fetched.filter((url) => !url.startsWith(host.url))).toEqual([]);
  } finally {
    host.close();
  }
});
