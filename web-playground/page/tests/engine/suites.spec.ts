/** The project's own pytest suites, unchanged, on the browser's binding. */

import { expect } from "@playwright/test";
import { runNatively, test } from "./fixtures.ts";

const SUITES = {
  tensors: ["tensor", "ops/test_primitive_objects.py", "ops/test_engine_functions.py"],
  "autodiff and placement": ["autodiff", "devices"],
  graphs: ["graph/test_errors.py", "graph/test_replay.py", "graph/test_aliasing.py"],
  sharding: ["sharding/test_strategies.py", "sharding/test_data_parallel.py"],
  networks: ["nn"],
  checkpoints: ["files", "loading", "sharding"].map((x) => `checkpoint/test_checkpoint_${x}.py`),
  dumps: ["dump/test_dump_files.py", "dump/test_dump_selection.py"],
  "data files": ["dataset/test_data_files.py", "dataset/test_transforms.py"],
};

// pytest is plain Python, so the native build's copy runs in the tab.
test.beforeAll(async ({ sharedTab }, info) => {
  const folder = info.outputPath("pytest");
  runNatively(`
    import importlib.metadata, pathlib, shutil
    for name in ("pytest", "pluggy", "iniconfig", "packaging", "pygments"):
        for file in importlib.metadata.files(name):
            if file.suffix == ".py" and ".." not in file.parts or file.name == "METADATA":
                target = pathlib.Path(${JSON.stringify(folder)}, file)
                target.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(file.locate(), target)`);
  await sharedTab.upload(folder, "/pytest");
  await sharedTab.run(`import sys; sys.path.append("/pytest")`);
});

for (const [subject, paths] of Object.entries(SUITES)) {
  test(`the tests of ${subject} pass`, async ({ tab }) => {
    const code = `import suites; suites.run(*${JSON.stringify(paths)})`;
    const { passed, failures } = await tab.run<{ passed: number; failures: object }>(code);
    expect(failures).toEqual({});
    expect(passed).toBeGreaterThan(20);
  });
}
