/** The engine alone, in a worker with no page around it. Each tab starts with an empty cache. */

import fs from "node:fs";
import path from "node:path";
import { gzipSync } from "node:zlib";
import { expect } from "@playwright/test";
import { test } from "../tests/engine/fixtures.ts";
import { ROOT, Tab } from "../tests/engine/harness.ts";

const TIMER = `
  import time
  def seconds(work):
      """The best of five rounds, each at least a fifth of a second long."""
      def round():
          start, calls = time.perf_counter(), 0
          while (elapsed := time.perf_counter() - start) < 0.2:
              for _ in range(batch := calls + 1):
                  work()
              calls += batch
          return elapsed / calls
      return min(round() for _ in range(5))`;

test("the whole playground is under 15 MB, compressed", () => {
  const site = path.join(ROOT, "web-playground/dist");
  const sizes = fs
    .readdirSync(site, { recursive: true, encoding: "utf8" })
    .filter((name) => fs.statSync(path.join(site, name)).isFile())
    .map((name) => [name, gzipSync(fs.readFileSync(path.join(site, name))).length / 1e6] as const);
  const total = sizes.reduce((sum, [, size]) => sum + size, 0);
  for (const [name, size] of [...sizes, ["in all", total] as const]) {
    if (size > 0.1) console.log(`${size.toFixed(2).padStart(6)} MB  ${name}`);
  }
  expect(total).toBeLessThan(15);
});

test("a first result comes within 4 s", async ({ browser, site }) => {
  const times = [];
  for (let turn = 0; turn < 5; turn++) {
    const tab = await Tab.open(browser, site);
    const start = performance.now();
    await tab.boot();
    expect(await tab.run("import sporeling as ms; str(ms.Tensor([21]) * 2)")).toBe("[42]");
    times.push(Math.round(performance.now() - start));
    await tab.page.close();
  }
  console.log(`A first result takes ${times.sort((a, b) => a - b).join(", ")} ms.`);
  expect(times[2]).toBeLessThan(4000);
});

test("a 512 by 512 float32 matmul is 10 times as fast as NumPy's", async ({ tab }) => {
  await tab.run(TIMER);
  const [ours, numpy] = await tab.run<[number, number]>(`
    array = np.random.default_rng(0).normal(size=(512, 512)).astype(np.float32)
    x = Tensor(array)
    np.testing.assert_allclose((x @ x).asnumpy(), array @ array, atol=1e-3)
    seconds(lambda: x @ x), seconds(lambda: array @ array)`);
  const speed = (time: number) =>
    `${(time * 1e3).toFixed(1)} ms, ${((2 * 512 ** 3) / time / 1e9).toFixed(1)} GFLOP/s`;
  console.log(`Sporeling: ${speed(ours)}. NumPy: ${speed(numpy)}.`);
  expect(numpy / ours).toBeGreaterThan(10);
});

test("other work, beside NumPy where it has the same", async ({ tab }) => {
  await tab.run(TIMER);
  const rows = await tab.run<[string, number[]][]>(`
    import agreement
    small, large = np.ones((2, 2), np.float32), np.linspace(-1, 1, 1 << 16, dtype=np.float32)
    s, x = Tensor(small), Tensor(large)
    images, filters = ops.randn(8, 32, 28, 28), ops.randn(32, 32, 3, 3)
    step, batch = agreement.training_step(), (ops.randn(64, 16), ops.zeros(64, ms.int32))
    work = {
        "a + b, 4 elements": (lambda: s + s, lambda: small + small),
        "a.shape": (lambda: s.shape, lambda: small.shape),
        "a + b, 65,536 elements": (lambda: x + x, lambda: large + large),
        "tanh, 65,536 elements": (x.tanh, lambda: np.tanh(large)),
        "sum, 65,536 elements": (x.sum, large.sum),
        "conv2d, 116 MFLOP": (lambda: ops.conv2d(images, filters, pad_mode="same"),),
        "a small training step, eager": (lambda: step(*batch),),
    }
    rows = [(name, list(map(seconds, calls))) for name, calls in work.items()]
    agreement.on_eight_ranks()
    [*rows, ("the same on 8 ranks", [seconds(lambda: step(*batch))])]`);
  for (const [name, times] of rows) {
    console.log(name.padEnd(30), ...times.map((time) => `${(time * 1e6).toFixed(1)} µs`));
  }
});
