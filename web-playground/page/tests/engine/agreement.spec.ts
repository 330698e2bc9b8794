/** The browser gives the native build's numbers, and passes the same tests. */

import fs from "node:fs";
import path from "node:path";
import { expect } from "@playwright/test";
import { runNatively, test } from "./fixtures.ts";
import { ROOT } from "./harness.ts";

const FAMILIES = [
  ["table", "every row of the operator table", 1000],
  ["kernels", "every vector kernel", 60],
  ["training", "a training run on eight ranks", 12],
] as const;

for (const [name, subject, leastArrays] of FAMILIES) {
  test(`${subject} gives the native build's numbers`, async ({ tab }, info) => {
    await tab.run(`import agreement; agreement.record("${name}", "record")`);
    const record = info.outputPath("record");
    fs.writeFileSync(record, await tab.download("record"));
    const call = `agreement.compare("${name}", ${JSON.stringify(record)})`;
    expect(Number(runNatively(`import agreement; print(${call})`))).toBeGreaterThan(leastArrays);
  });
}

test("the acceptance programs pass unchanged", async ({ tab }) => {
  const seeds = path.join(ROOT, "../shared/seeds");
  test.skip(!fs.existsSync(seeds), "needs the folder 'shared' beside the checkout");
  await tab.upload(seeds, "/seeds");
  const outcomes = await tab.run<object>(`import acceptance; acceptance.run("/seeds")`);
  expect(Object.values(outcomes)).toEqual(Array(11).fill("passed"));
});

test("a sharded checkpoint goes to the native build, and one comes back", async ({ tab }, info) => {
  const weights = await tab.run<number[][]>(`
    import agreement
    agreement.on_eight_ranks()
    step = agreement.training_step()
    step(ops.randn(64, 16), ops.zeros(64, ms.int32))
    ms.save_checkpoint(step, "made/here.ckpt", crc_check=True)
    [weight.reshape(-1).tolist() for weight in step.trainable_params()[:1]]`);
  const [theirs, ours] = [info.outputPath("theirs.ckpt"), info.outputPath("ours", "back.ckpt")];
  fs.writeFileSync(theirs, await tab.download("made/here.ckpt"));
  const loaded = runNatively(`
    import sporeling as ms
    weight = ms.load_checkpoint(${JSON.stringify(theirs)}, crc_check=True)["0.weight"]
    ms.save_checkpoint([{"name": "twice", "data": weight * 2}], ${JSON.stringify(ours)})
    print([weight.reshape(-1).tolist()])`);
  expect(JSON.parse(loaded)).toEqual(weights);
  await tab.upload(path.dirname(ours), "/native");
  const back = `(ms.load_checkpoint("/native/back.ckpt")["twice"] / 2).reshape(1, -1).tolist()`;
  expect(await tab.run(back)).toEqual(weights);
});
