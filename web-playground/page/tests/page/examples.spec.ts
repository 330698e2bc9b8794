import { execFileSync } from "node:child_process";
import { expect } from "@playwright/test";
import { test } from "./playground.ts";
import { PYTHON } from "./servers.ts";

const EXAMPLES = {
  "First tensors": /row sums \[ 6\. 15\.\].*77.*\(32, 96\)/s,
  Gradients: /slope's slope: 12\.0.*y = 3\.00x -1\.00/s,
  Placement: /Ascend \(simulated\) → CPU: 1 copy, 8,192 bytes.*MoveTo/s,
  "Eager and graph": /eager: loss ([\d.]+),.*graph: loss \1,.*MatMul/s,
  Redistribution: /AllToAll.*768 B.*rank 3/s,
  "Hybrid parallel": /one device: ([^\n]+)\nlosses on 8 ranks: +\1\n.*AllReduce/s,
  "Find a NaN": /Tanh: 0 NaN.*the first NaN comes from Log/s,
  Classifier: /step 1280\/1280.*accuracy on new points: (9[7-9]|100)/s,
};

test("the first visit's program trains on 8 ranks", async ({ app }) => {
  await app.button("Run").click();
  await expect(app.output).toContainText(/step 30: loss 0\.0.*ranks 0, 4.*8 virtual ranks/s);
  await expect(app.page.locator("#examples a")).toHaveText(Object.keys(EXAMPLES));
});

for (const [title, expected] of Object.entries(EXAMPLES)) {
  test(`one click runs ${title}`, async ({ app }) => {
    await app.tab(title).click();
    await app.idle();
    await expect(app.output).toContainText(expected, { timeout: 1000 });
    await expect(app.status).toContainText("Finished");
    if (title === "Classifier") await expect(app.output.getByAltText("loss curve")).toHaveCount(1);
  });
}

test("another shard tuple gives other collectives and bytes", async ({ app }) => {
  await app.tab("Redistribution").click();
  await app.idle();
  const lines = await app.editor.locator(".cm-line").allTextContents();
  await app.run(lines.join("\n").replace("((1, 4),)", "((1, 1),)"));
  await expect(app.output).toContainText(/AllGather.*3\.0 KiB/s);
  await expect(app.output).not.toContainText("AllToAll");
  await app.button("Reset").click();
  await expect(app.editor).toContainText("((1, 4),)");
});

test("the native build loads a downloaded checkpoint", async ({ app }, info) => {
  await app.run(`import mindspore as ms
net = ms.nn.Dense(3, 2)
ms.save_checkpoint(net, "dense.ckpt")
print(net.weight.tolist())`);
  const arrival = app.page.waitForEvent("download");
  await app.button("Download dense.ckpt").click();
  const file = info.outputPath((await arrival).suggestedFilename());
  await (await arrival).saveAs(file);

  const load =
    "import sys, sporeling as ms; print(ms.load_checkpoint(sys.argv[1])['weight'].tolist())";
  const weights = execFileSync(PYTHON, ["-c", load, file], { encoding: "utf8" });
  expect((JSON.parse(weights) as number[][]).flat()).toHaveLength(6);
  await expect(app.output).toHaveText(weights);
});
