"""Real Rust cells, in one session. The first test builds them, if the cache has no build."""

import os
import re
import shutil
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy as np
import pexpect
import pytest

import sporeling as ms
from sporeling import _rust_cells
from sporeling._rust_cells.errors import RustError

pytestmark = [pytest.mark.slow, pytest.mark.timeout(3600)]

PATIENCE = 600  # seconds; only a failing test waits this long
DTYPES = "bool_ int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 bfloat16 float32 float64"


@pytest.fixture
def rust(monkeypatch):
    """Runs a cell, and gives Python's variables afterwards. `rust.shown` lists its displays."""

    def rust(code, line="", **variables):
        _rust_cells.run(line, code, variables)
        return variables

    rust.shown = []
    monkeypatch.setattr(
        "sporeling._rust_cells.session.display", lambda data, raw: rust.shown.append(data)
    )
    rust.value = lambda code: (rust(code), rust.shown.pop()["text/plain"])[1]
    return rust


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_a_cell_computes_on_pythons_tensors(rust, rng):
    x, w = rng.normal(size=(300, 200)), rng.normal(size=(200, 100))
    code = """
        let y = (x.matmul(&w)? + 1.0)?.relu()?;
        let [dw] = grad([&w], |[w]| x.matmul(w)?.sum())?;
    """
    after = rust(code, "-i x,w -o y,dw", x=ms.Tensor(x), w=w)
    np.testing.assert_allclose(after["y"].asnumpy(), np.maximum(x @ w + 1, 0), atol=1e-9)
    np.testing.assert_allclose(after["dw"].asnumpy(), x.T @ np.ones((300, 100)), atol=1e-9)
    # The pool's threads were started by the cell before.
    again = rust("let y = x.matmul(&w)?;", "-o y")["y"]
    np.testing.assert_allclose(again.asnumpy(), x @ w, atol=1e-9)


def test_every_dtype_and_odd_shape_crosses_both_ways(rust, rng):
    numbers = rng.uniform(0, 100, (2, 3)) * [0, 1, 1]
    sent = {f"a_{name}": ms.Tensor(numbers, getattr(ms, name)) for name in DTYPES.split()}
    sent |= {"single": ms.Tensor(2.5), "empty": ms.Tensor(np.ones((0, 2)))}
    sent |= {"strided": ms.Tensor(numbers).T[::2], "huge": ms.Tensor([2**64 - 1], ms.uint64)}
    code = "".join(f"let {name} = {name}.t()?;" for name in sent)
    after = rust(
        f"{code} a_bfloat16.to_vec::<bf16>()?[2].to_f32()",
        "-i {0} -o {0}".format(",".join(sent)),
        **sent,
    )
    assert np.float32(rust.shown[0]["text/plain"]) == sent["a_bfloat16"].asnumpy()[0, 1]
    for name, tensor in sent.items():
        assert after[name].dtype == tensor.dtype
        np.testing.assert_array_equal(after[name].asnumpy(), tensor.asnumpy().T, strict=True)


def test_variables_and_functions_last(rust):
    rust("""
        fn twice(x: &Tensor) -> engine::Result<Tensor> { 2 * x }
        let mut count = 20;
        let grid = Tensor::ones(runtime(), [2], DType::Int32)?.to_ndarray::<i32>()?;
    """)
    rust("for _ in 0..2 { count += 1 }")
    assert rust.shown == []
    shown = rust.value("twice(&Tensor::from_ndarray(runtime(), &(&grid * count))?)?")
    assert shown == "Tensor(shape=[2], dtype=Int32, value= [44, 44])"


def test_a_dependency_by_relative_path(rust, tmp_path, monkeypatch):
    (tmp_path / "answer/src").mkdir(parents=True)
    (tmp_path / "answer/Cargo.toml").write_text('[package]\nname = "answer"\nedition = "2024"\n')
    (tmp_path / "answer/src/lib.rs").write_text("pub const IT: i32 = 42;\n")
    monkeypatch.chdir(tmp_path)
    rust("let before = Tensor::scalar(runtime(), 1)?;")
    code = ':dep answer = { path = "answer" }\n(&before + answer::IT)?.item::<i32>()?'
    assert rust.value(code) == "43"
    assert rust.value('std::path::Path::new("answer").exists()') == "true"
    rust(":clear")
    with pytest.raises(RustError, match="cannot find value `before`"):
        rust("before")


def test_a_dependency_from_the_registry(rust):
    assert rust.value(':dep itoa = "1"\nitoa::Buffer::new().format(12).to_owned()') == '"12"'


def test_compiler_errors_point_at_the_cells_lines(rust):
    with pytest.raises(RustError) as raised:
        rust('// é\n\nlet é = "é"; let n: i32 = "one";\nlet m = 2;', "-i x", x=1.0)
    lines = str(raised.value).splitlines()
    assert lines[2:4] == [
        "error[E0308]: mismatched types",
        '   4 | let é = "é"; let n: i32 = "one";',
    ]
    assert lines[4].index("^^^^^ expected `i32`") == lines[3].index('"one"')


@pytest.mark.parametrize(
    "code, words",
    [
        ("let other = 1;", "no Rust variable 'result'"),
        ("let result = x.relu();", "not a Tensor; is a `[?]` missing"),
        ('print!("half"); let result = x.reshape([7])?;', "stopped at a `[?]`"),
        ('print!("half");\nlet result: Tensor = panic!("oh");', "panicked: oh\n   3 . let result"),
    ],
)
def test_a_failed_cell_keeps_the_variables_of_both_sides(rust, code, words):
    rust("let kept = 7;")
    variables = {"x": ms.Tensor([1.0]), "result": "untouched", "kept": None}
    with pytest.raises(RustError, match=words):
        _rust_cells.run("-i x -o result", code, variables)
    assert variables["result"] == "untouched"
    assert rust.value("kept") == "7"


def test_an_old_value_is_not_passed_out_of_a_failed_cell(rust):
    rust("let stale = Tensor::scalar(runtime(), 1)?;")
    variables = {}
    with pytest.raises(RustError, match="panicked"):
        _rust_cells.run("-o stale", "assert_eq!(stale.ndim(), 5);", variables)
    assert variables == {}


def test_output_is_whole(rust, capsys):
    rust("""
        for n in 0..50000 { println!("{n}"); }
        eprintln!("aside");
        std::io::Write::write_all(&mut std::io::stdout(), b"\\xff EVCXR E")?;
    """)
    printed = capsys.readouterr()
    assert printed.out == "".join(f"{n}\n" for n in range(50000)) + "\ufffd EVCXR E"
    assert printed.err.endswith("aside\n")


@pytest.mark.parametrize(
    "code, cause", [("std::process::abort();", "SIGABRT"), ("std::process::exit(3);", "status: 3")]
)
def test_a_crash_loses_only_rusts_variables(rust, capsys, code, cause):
    rust("fn survivor() -> i32 { 5 }")
    with pytest.raises(RustError, match=f"{cause}.*variables are lost"):
        rust(f'println!("last words"); {code}')
    assert capsys.readouterr().out == "last words\n"
    assert rust("let y = (x * survivor())?;", "-i x -o y", x=2)["y"].item() == 10


@pytest.mark.parametrize("work, is_gentle", [("x.relu()?;", True), ("", False)])
def test_an_interrupt_stops_an_endless_loop(rust, tmp_path, capsys, work, is_gentle):
    rust("let x = Tensor::scalar(runtime(), 1.0)?; let kept = 7;")
    started = tmp_path / "started"

    def interrupt():
        wait_until(started.exists)
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    threading.Thread(target=interrupt, daemon=True).start()
    with pytest.raises(KeyboardInterrupt):
        rust(f'std::fs::write("{started}", "")?; loop {{ {work} }}')
    assert ("variables are lost" not in capsys.readouterr().err) == is_gentle
    assert rust.value("kept" if is_gentle else "3 + 4") == "7"


def live_members(group):
    listing = subprocess.check_output(["ps", "-A", "-o", "pgid=,stat="], text=True)
    return [row for row in listing.splitlines() if re.match(rf"\s*{group} +[^Z ]", row)]


@pytest.mark.skipif(not shutil.which("ps"), reason="needs ps")
def test_the_repl_streams_output_and_leaves_nothing_behind_when_killed(tmp_path):
    variables = {"TERM": "dumb", "XDG_STATE_HOME": str(tmp_path), "TMPDIR": str(tmp_path)}
    repl = pexpect.spawn(
        sys.executable, ["-m", "sporeling"], env=os.environ | variables, timeout=PATIENCE
    )
    try:
        repl.expect(">>>")
        repl.send('%%rust\nprintln!("process {}.", std::process::id()); loop {}\n\n')
        repl.expect(r"process (\d+)\.")
        group = os.getpgid(int(repl.match[1]))
        assert len(live_members(group)) == 3
        assert list(Path(tmp_path).glob("sporeling-rust-*"))
    finally:
        repl.kill(signal.SIGKILL)
    wait_until(lambda: not live_members(group))
    assert not list(Path(tmp_path).glob("sporeling-rust-*"))
