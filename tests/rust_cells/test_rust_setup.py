"""What `%%rust` does before any Rust runs: options, missing tools, sources and the cache."""

import glob
import os
import subprocess
import sys
import threading
import time
import tomllib
from pathlib import Path

import numpy as np
import pytest
from IPython.core.error import UsageError

import sporeling as ms
from sporeling import _rust_cells
from sporeling._rust_cells import build, sources, toolchain
from sporeling._rust_cells.errors import RustError
from sporeling._rust_cells.memory import SharedMemory

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize(
    "line, inputs, outputs",
    [
        ("", [], []),
        ("-i x -o y", ["x"], ["y"]),
        ("-o y -i a,b -i c -ia  # a note", ["a", "b", "c"], ["y"]),
        ("-i größe -o größe", ["größe"], ["größe"]),
    ],
)
def test_options(line, inputs, outputs):
    assert _rust_cells.parse_options(line) == (inputs, outputs)


@pytest.mark.parametrize(
    "line, words",
    [
        ("-x", "-x not recognized"),
        ("-i", "-i requires argument"),
        ("-i x y", "'y' follows no option"),
        ("-i 'x", "No closing quotation"),
        ("-i net.weight", "cannot name a Rust variable"),
        ("-o match", "cannot name a Rust variable"),
        ("-i missing", "no Python variable 'missing'"),
        ("-i text", "-i text: it cannot become a tensor"),
    ],
)
def test_bad_options_are_refused_before_anything_is_built(line, words, monkeypatch):
    monkeypatch.delattr(build, "ensure_built")
    with pytest.raises(UsageError, match=words):
        _rust_cells.run(line, "", {"x": ms.Tensor(1), "text": "words"})


def run_piped(code, folder):
    variables = {"PATH": str(folder), "CARGO_HOME": str(folder), "XDG_CACHE_HOME": str(folder)}
    command = [sys.executable, "-m", "sporeling"]
    return subprocess.run(
        command, input=code, env=os.environ | variables, capture_output=True, text=True
    )


def test_without_cargo_the_cell_says_what_to_install(tmp_path):
    done = run_piped("%%rust\n1 + 1\n", tmp_path)
    assert done.returncode == 1
    assert done.stderr.startswith("RustError: Rust cells need cargo")
    assert "https://rustup.rs" in done.stderr
    assert not list(tmp_path.iterdir())


def test_python_users_load_none_of_it(tmp_path):
    code = "%mode\nimport sys\nprint([name for name in sys.modules if 'rust_cells' in name])\n"
    assert run_piped(code, tmp_path).stdout == "eager\n[]\n"


@pytest.fixture
def tools(tmp_path, monkeypatch):
    """A Rust whose cargo always fails, and an empty cache."""
    for name in ("PATH", "CARGO_HOME", "XDG_CACHE_HOME"):
        monkeypatch.setenv(name, str(tmp_path))
    scripts = {"rustc": f"echo '{tmp_path}'", "cargo": "echo 'no network' >&2; exit 1", "cc": ""}
    for name, script in scripts.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)
    (tmp_path / "lib/rustlib/src/rust/library").mkdir(parents=True)
    return tmp_path


def test_without_the_standard_librarys_source(tools):
    (tools / "lib/rustlib/src/rust/library").rmdir()
    with pytest.raises(RustError, match="rustup component add rust-src"):
        toolchain.check()


def test_a_failed_build_says_why_and_leaves_nothing_to_use(tools):
    with pytest.raises(RustError, match="could not build the engine:\nno network"):
        build.ensure_built()
    assert sorted(path.name for path in build.cache().iterdir()) == ["build", "lock"]


def test_a_cache_that_cannot_be_written(tools):
    (tools / "sporeling").touch()
    with pytest.raises(RustError, match="XDG_CACHE_HOME"):
        build.ensure_built()


def test_each_version_is_built_once_and_dropped_when_long_unused(tools, monkeypatch):
    made, both_asked = [], threading.Barrier(2)

    def make(target, files):
        made.append(target.folder)
        (build.cache() / "build").mkdir(exist_ok=True)
        time.sleep(0.1)
        target.folder.mkdir()

    def read():
        both_asked.wait()
        return {"lib.rs": b"one"}

    monkeypatch.setattr(build, "_make", make)
    monkeypatch.setattr(sources, "read", read)
    other_session = threading.Thread(target=build.ensure_built)
    other_session.start()
    first = build.ensure_built().folder
    other_session.join()
    assert made == [first]

    monkeypatch.setattr(sources, "read", lambda: {"lib.rs": b"two"})
    second = build.ensure_built().folder
    os.utime(second, (0, 0))
    monkeypatch.setattr(sources, "read", lambda: {"lib.rs": b"three"})
    third = build.ensure_built().folder
    assert [folder.exists() for folder in (first, second, third)] == [True, False, True]


def test_no_manifest_makes_cargo_look_for_a_file_that_is_left_out():
    manifests = [text for name, text in sources.read().items() if name.endswith("Cargo.toml")]
    for manifest in (tomllib.loads(text.decode()) for text in manifests):
        targets = [each for kind in ("example", "test", "bench") for each in manifest.get(kind, [])]
        assert [target["name"] for target in targets if "path" not in target] == []


def test_the_wheel_carries_what_a_build_reads():
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["maturin"]
    found = [
        path
        for pattern in settings["include"]
        for path in glob.glob(pattern, root_dir=ROOT, recursive=True)
        if (ROOT / path).is_file()
    ]
    carried = {path.partition("/workspace/")[2] for path in found if "/workspace/" in path}
    files = sources.read()
    assert carried == set(files)

    shared = tomllib.loads(files["Cargo.toml"].decode())["workspace"]
    assert shared["members"] == [sources.LIBRARY]
    crates = [sources.LIBRARY]
    for crate in crates:
        assert f"{crate}/src/lib.rs" in files
        manifest = tomllib.loads(files[f"{crate}/Cargo.toml"].decode())
        for name in manifest.get("dependencies", {}) | manifest.get("dev-dependencies", {}):
            if "path" in (dependency := shared["dependencies"].get(name, {})):
                crates.append(dependency["path"])
    assert "devices/gemm" in crates


@pytest.mark.parametrize("shape", [(), (0, 3), (2, 3)])
@pytest.mark.parametrize("dtype", [ms.bool_, ms.int8, ms.uint64, ms.float16, ms.bfloat16])
def test_tensors_come_out_of_shared_memory_as_they_went_in(dtype, shape, rng):
    memory = SharedMemory()
    memory.put(ms.Tensor([1, 2, 3], ms.int8))
    tensor = ms.Tensor(rng.uniform(0, 100, shape), dtype).T
    back = memory.take(memory.put(tensor), dtype, list(tensor.shape))
    memory.clear()
    memory.file.close()
    assert back.dtype == dtype
    np.testing.assert_array_equal(back.asnumpy(), tensor.asnumpy(), strict=True)
