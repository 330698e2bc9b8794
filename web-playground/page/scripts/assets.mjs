// Gathers all that the engine needs in the browser into public/engine.
//
//   node scripts/assets.mjs [--skip-cargo]
//
// --skip-cargo keeps the WebAssembly that is there. $CARGO names cargo, and $PYTHON a Python with
// pip. Work whose inputs have not changed is not repeated.

import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { fileURLToPath } from "node:url";
import { zipSync } from "fflate";
import { loadPyodide, version } from "pyodide";

const SCRIPTS = path.dirname(fileURLToPath(import.meta.url));
const ROOT = path.resolve(SCRIPTS, "../../..");
const OUTPUT = path.resolve(SCRIPTS, "../public/engine");
const CACHE = path.resolve(SCRIPTS, "../node_modules/.cache/sporeling");
const PYODIDE = path.dirname(fileURLToPath(import.meta.resolve("pyodide")));
const ARCHIVER = fs.readFileSync(path.join(SCRIPTS, "archives.py"), "utf8");
const MANIFEST = "manifest.json";

/** What only a terminal or a notebook can use, and the built page itself. */
const LEFT_OUT = new Set(["_kernel", "_rust_cells", "__pycache__", "_playground/site"]);

const output = (name) => path.join(OUTPUT, name);

function run(program, ...args) {
  execFileSync(program, args, { cwd: ROOT, stdio: ["ignore", "inherit", "inherit"] });
}

function digest(...parts) {
  const hash = createHash("sha256");
  parts.forEach((part) => hash.update(part));
  return hash.digest("hex");
}

/** Calls `make` unless the files that it last made from `inputs` are still in the output. */
async function refresh(names, inputs, make) {
  const stamp = path.join(CACHE, `${names[0]}.stamp`);
  const read = (file) => (fs.existsSync(file) ? fs.readFileSync(file) : "");
  const state = () => digest(...inputs, ...names.map(output).map(read));
  if (String(read(stamp)) !== state()) {
    await make();
    fs.writeFileSync(stamp, state());
  }
}

let started;

/** Pyodide with the functions of archives.py, which write to /output. */
function archiver() {
  started ??= loadPyodide().then((pyodide) => {
    pyodide.mountNodeFS("/output", OUTPUT);
    pyodide.runPython(ARCHIVER);
    return pyodide;
  });
  return started;
}

async function gatherEngine() {
  const cargo = process.env.CARGO || "cargo";
  const target = path.resolve(ROOT, process.env.CARGO_TARGET_DIR || "target");
  const build = (...args) => run(cargo, "build", "--locked", "--target-dir", target, ...args);
  build("--package=sporeling-web", "--profile=wasm", "--target=wasm32-unknown-unknown");
  const module = path.join(target, "wasm32-unknown-unknown/wasm/sporeling_web.wasm");
  await refresh(["sporeling_bg.wasm", "sporeling.js"], [fs.readFileSync(module)], () => {
    build("--manifest-path=web-playground/bindgen/Cargo.toml");
    run(path.join(target, "debug/sporeling-bindgen"), module, OUTPUT);
  });
}

function gatherPyodide() {
  for (const name of ["pyodide.mjs", "pyodide.asm.mjs", "pyodide.asm.wasm"]) {
    fs.writeFileSync(output(name), fs.readFileSync(path.join(PYODIDE, name)));
  }
  // Pyodide's own packages are not served, so its lock file lists none.
  const { info } = JSON.parse(fs.readFileSync(path.join(PYODIDE, "pyodide-lock.json"), "utf8"));
  return { info, packages: {} };
}

async function gatherLibraries({ python, abi_version }) {
  const lock = path.join(SCRIPTS, "numpy.lock");
  const inputs = [version, ARCHIVER, fs.readFileSync(lock)];
  await refresh(["numpy.zip", "python_stdlib.zip"], inputs, async () => {
    const folder = path.join(CACHE, "wheel");
    fs.rmSync(folder, { recursive: true, force: true });
    run(
      process.env.PYTHON || "python3",
      ...["-m", "pip", "download", "--quiet", "--no-deps", "--only-binary=:all:"],
      ...[`--platform=pyemscripten_${abi_version}_wasm32`, `--python-version=${python}`],
      ...["--require-hashes", "--requirement", lock, "--dest", folder],
    );
    const pyodide = await archiver();
    const [wheel] = fs.readdirSync(folder);
    pyodide.FS.writeFile("/tmp/numpy.whl", fs.readFileSync(path.join(folder, wheel)));
    pyodide.globals.get("pack_libraries")("/tmp/numpy.whl", "/output");
  });
}

/** The Python sources under `folder`, as pairs of a name that starts with `prefix` and contents. */
function sources(folder, prefix) {
  const isLeftOut = (name) => [...LEFT_OUT].some((part) => name.endsWith(`/${part}`));
  return fs
    .readdirSync(folder)
    .sort()
    .flatMap((child) => {
      const [file, name] = [path.join(folder, child), `${prefix}/${child}`];
      if (isLeftOut(name)) return [];
      if (fs.statSync(file).isDirectory()) return sources(file, name);
      return child.endsWith(".py") ? [[name, fs.readFileSync(file)]] : [];
    });
}

async function gatherPackage() {
  const files = [
    ...sources(path.join(ROOT, "python/sporeling"), "sporeling"),
    ...sources(path.join(ROOT, "web-playground/python/_native"), "sporeling/_native"),
  ];
  await refresh(["sporeling.zip"], [version, ARCHIVER, ...files.flat()], async () => {
    const pyodide = await archiver();
    pyodide.FS.writeFile("/tmp/source.zip", zipSync(Object.fromEntries(files), { level: 0 }));
    pyodide.globals.get("pack_package")("/tmp/source.zip", "/output/sporeling.zip");
  });
}

function writeManifest(lock) {
  const names = fs.readdirSync(OUTPUT).filter((name) => name !== MANIFEST);
  const files = names.sort().map((name) => {
    const contents = fs.readFileSync(output(name));
    return [name, { bytes: contents.length, hash: digest(contents).slice(0, 12) }];
  });
  fs.writeFileSync(output(MANIFEST), JSON.stringify({ files: Object.fromEntries(files), lock }));
}

try {
  [OUTPUT, CACHE].forEach((folder) => fs.mkdirSync(folder, { recursive: true }));
  if (!process.argv.includes("--skip-cargo")) await gatherEngine();
  const lock = gatherPyodide();
  await gatherLibraries(lock.info);
  await gatherPackage();
  writeManifest(lock);
} catch (error) {
  console.error(`assets: ${error.message}`);
  process.exitCode = 1;
}
