/** What only the browser has: 32 bits, a memory apart from Python's, and no unwinding. */

import { expect } from "@playwright/test";
import { runNatively, test } from "./fixtures.ts";

const MEMORY = `
  import gc, _sporeling_bridge
  from sporeling._native import _handles, _link
  def usage():
      gc.collect()
      return [_link.call("held"), len(_handles.lent), ms._native.memory("CPU")["in_use"],
              *_sporeling_bridge.memory_sizes(), len(gc.get_objects())]`;

for (const setting of ["ms.set_context(mode=ms.PYNATIVE_MODE)", "agreement.on_eight_ranks()"]) {
  test(`a thousand training steps leave memory flat after ${setting}`, async ({ tab }) => {
    await tab.run(MEMORY);
    const [before, after] = await tab.run<[number[], number[]]>(`
      import agreement
      ${setting}
      step, rng = agreement.training_step(), np.random.default_rng(0)
      def train(steps):
          for _ in range(steps):
              float(step(Tensor(rng.normal(size=(64, 16)), ms.float32), ops.zeros(64, ms.int32)))
          return usage()
      train(50), train(1000)`);
    expect(after.slice(0, -1)).toEqual(before.slice(0, -1));
    expect(after.at(-1)! - before.at(-1)!).toBeLessThan(100);
  });
}

test("what Python drops is freed, after errors too", async ({ tab }) => {
  await tab.run(MEMORY);
  const [before, during, after] = await tab.run<number[][]>(`
    def work():
        x = ops.ones((1000, 1000))
        double = ms.jit(lambda x: {"twice": x * 2})
        double(x)
        try:
            ms.jit(lambda x: x @ ops.ones(3))(x)
        except ValueError:
            return usage()[:3]
    work()
    usage()[:3], work(), usage()[:3]`);
  expect(during![2]! - before![2]!).toBeGreaterThanOrEqual(4e6);
  expect(after).toEqual(before);
});

const TOO_LARGE = [
  "ops.ones((1 << 20, 1 << 20))",
  "ops.ones((1 << 16, 1 << 16))",
  "ops.ones((1 << 32) + 3)",
  "ops.arange((1 << 32) + 3)",
  "ops.ones(3).reshape((1 << 32) + 3)",
  "ops.ones((1 << 16, 1)) @ ops.ones((1, 1 << 16))",
  "ops.ones(4).tile((1 << 30,))",
  "ops.ones(1).broadcast_to((1 << 16, 1 << 16))",
  "nn.Dense(1 << 16, 1 << 16)",
  "ms.explain(lambda x: x.T @ x, ops.ones((1, 1 << 16)))",
  "[ops.zeros(250_000_000, ms.float64) for _ in range(2)]",
];

test("a tensor too large for the tab is a MemoryError, and the engine goes on", async ({ tab }) => {
  for (const code of TOO_LARGE) {
    await expect(tab.run(code), code).rejects.toThrow(/OutOfMemoryError: .*(too large|no room)/);
  }
  expect(await tab.run("(ops.ones(3) * 2).tolist()")).toEqual([2, 2, 2]);
});

test("no size at the edge of 32 bits stops the engine", async ({ tab }) => {
  expect(await tab.run("import large_sizes; large_sizes.run()")).toBeGreaterThan(500);
});

test("a plan counts more bytes than 32 bits hold", async ({ tab }) => {
  const plan = `
    import sporeling as ms
    from sporeling import nn, ops
    net = nn.SequentialCell([nn.Dense(8192, 8192, has_bias=False) for _ in range(20)])
    step = nn.TrainOneStepCell(net, nn.Momentum(net.trainable_params(), 0.1, 0.9))
    print(ms.explain(step, ops.ones((8192, 8192))).to_dict()["peak_bytes_per_rank"])`;
  await tab.run(plan);
  const peak = Number(await tab.output());
  expect(peak).toBe(Number(runNatively(plan)));
  expect(peak).toBeGreaterThan(2 * 20 * 8192 * 8192 * 4);
});

test("exchange with NumPy copies, whatever the array's layout", async ({ tab }) => {
  await tab.run(`
    array = np.arange(24.0).reshape(2, 3, 4)
    for given in (array, array.T, array[:, ::-2], array[0, 0, 0], array[:0], array.astype(">f4")):
        np.testing.assert_array_equal(Tensor(given).asnumpy(), given)
    tensor = Tensor.from_numpy(array)
    tensor.asnumpy()[...] = array[...] = -1
    assert tensor.sum() == 276
    many = list(range(100_000))
    assert Tensor(many).tolist() == many
    assert ms._native.Glance.of(Tensor(many)).take(many) == many`);
});

test("endless recursion is a RecursionError, through the engine too", async ({ tab }) => {
  await tab.run(`
    class Endless(nn.Cell):
        def construct(self, x):
            return self(x)
    class Again(ops.Primitive):
        def _compute(self, x):
            return self(x)
    traced = ms.jit(lambda x: traced(x))`);
  for (const callee of ["Endless()", "Again('Again')", "traced", "ms.grad(Endless())"]) {
    await expect(tab.run(`${callee}(Tensor(1.0))`), callee).rejects.toThrow("RecursionError");
    expect(await tab.run("ms._native.is_recording() or ms._native.is_tracing()")).toBe(false);
  }
});

const LOOPS = {
  "small operators": "while True: x = x + 1",
  gradients: "while True: ms.grad(net)(x)",
  "one long compiled call": "long_call(big)",
};

for (const [name, loop] of Object.entries(LOOPS)) {
  test(`an interrupt stops ${name}, and leaves nothing open`, async ({ tab }) => {
    await tab.run(`
      x, big, net = ops.ones((2, 2)), ops.ones((700, 700)), nn.Dense(2, 2)
      @ms.jit
      def long_call(a):
          for _ in range(1000):
              a = a @ a
          return a
      _ = ms.explain(long_call, big)`);
    for (let turn = 0; turn < 12; turn++) {
      const stopped = expect(tab.run(`print("started")\n${loop}`)).rejects;
      const ended = stopped.toThrow("KeyboardInterrupt");
      await expect.poll(() => tab.output(), { intervals: [7] }).toContain("started");
      await tab.interrupt();
      await ended;
      expect(await tab.run("ms._native.is_recording() or ms._native.is_tracing()")).toBe(false);
    }
    expect(await tab.output()).toBe("");
  });
}

test("a panic, even inside a callback, stops the engine and says so", async ({ newTab }) => {
  await (await newTab.boot()).run("import sporeling as ms");
  const stopped =
    /RuntimeError: Sporeling has a bug, and its engine has stopped.*no call 'absent'/s;
  const panic = "ms.jit(lambda x: ms._native.call('absent'))(ms.Tensor(1))";
  await expect(newTab.run(panic)).rejects.toThrow(stopped);
  await expect(newTab.run("ms.Tensor(1)")).rejects.toThrow(stopped);
  expect((await newTab.messages()).filter(({ kind }) => kind === "crash")).toHaveLength(1);
});

test("loading reports its progress, and each tab draws its own numbers", async ({
  tab,
  newTab,
}) => {
  const reports = (await (await newTab.boot()).messages()).filter((m) => m.kind === "progress");
  expect(reports.length).toBeGreaterThan(8);
  expect(reports.at(-1)?.loaded).toBe(reports[0]?.total);
  const draw = await newTab.run("import sporeling as ms; ms.ops.rand(4).tolist()");
  expect(draw).not.toEqual(await tab.run("first_draw"));
});

for (const file of [
  "manifest.json",
  "pyodide.asm.wasm",
  "python_stdlib.zip",
  "sporeling_bg.wasm",
]) {
  test(`loading fails by name without ${file}`, async ({ newTab }) => {
    await expect(newTab.boot(`without/${file}/engine/`)).rejects.toThrow(`${file} could not be`);
  });
}
