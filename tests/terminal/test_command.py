"""The command on pipes. `sporeling run` is held against `python` itself."""

import py_compile
import signal
import sys
import zipfile

import pytest

import sporeling as package

PROBE = """\
import atexit, pickle, sys
def defined_here(): pass
atexit.register(lambda: print(pickle.loads(pickle.dumps(defined_here)) is defined_here))
print(sys.argv, sys.path, sorted(globals()), sys.modules['__main__'].__dict__ is globals())
print(__name__, __package__, __doc__, globals().get('__file__'), getattr(__spec__, 'name', None))
"""


@pytest.fixture
def programs(tmp_path):
    folder = tmp_path / "a föl der"
    for file in (folder / "probe.py", folder / "__main__.py", tmp_path / "package/__main__.py"):
        file.parent.mkdir(exist_ok=True)
        file.write_text(PROBE)
    (tmp_path / "link.py").symlink_to(folder / "probe.py")
    (tmp_path / "-dash.py").write_text(PROBE)
    (tmp_path / "latin.py").write_bytes(b"# coding: latin-1\r\nprint('\xe9')\r\n")
    py_compile.compile(folder / "probe.py", tmp_path / "compiled.pyc")
    with zipfile.ZipFile(tmp_path / "archive.zip", "w") as archive:
        archive.writestr("__main__.py", PROBE)


@pytest.mark.usefixtures("programs")
@pytest.mark.parametrize(
    "program",
    [
        ["a föl der/probe.py"],
        ["./link.py"],
        ["a föl der"],
        ["archive.zip"],
        ["compiled.pyc"],
        ["latin.py"],
        ["--", "-dash.py"],
        ["-m", "package"],
        ["-mlink"],
        ["-c", PROBE],
        ["-"],
    ],
    ids=lambda program: " ".join(program)[:20],
)
def test_run_starts_a_program_as_python_does(run, sporeling, program):
    arguments = [*program, "--help", "-c", "two words"]
    expected = run(sys.executable, *arguments, stdin=PROBE)
    found = sporeling("run", *arguments, stdin=PROBE)
    assert expected.returncode == 0
    assert (found.returncode, found.stdout, found.stderr) == (0, expected.stdout, "")


@pytest.mark.parametrize(
    "code, status",
    [
        ("raise SystemExit(7)", 7),
        ("raise SystemExit('why')", 1),
        ("def f():\n    1 / 0\ntry:\n    f()\nfinally:\n    import absent", 1),
        ("if True\n", 1),
        ("import sys\nsys.excepthook = lambda *a: print(a[2].tb_lineno)\n1 / 0", 1),
        ("raise KeyboardInterrupt", -signal.SIGINT),
    ],
)
def test_run_ends_as_python_does(run, sporeling, tmp_path, code, status):
    (tmp_path / "program.py").write_text(code)
    expected, found = run(sys.executable, "program.py"), sporeling("run", "program.py")
    assert found.returncode == expected.returncode == status
    assert (found.stdout, found.stderr) == (expected.stdout, expected.stderr)


def test_a_traceback_hides_the_package_except_in_development_mode(sporeling):
    code = "import mindspore; mindspore.set_context(colour=1)"
    assert sporeling("run", "-c", code).stderr.count('  File "') == 1
    assert sporeling("run", "-c", code, PYTHONDEVMODE="1").stderr.count('  File "') > 1


def test_run_loads_no_ipython(sporeling):
    code = "import sys, mindspore as ms; print(ms.Tensor(1) + 1, 'IPython' in sys.modules)"
    assert sporeling("run", "-c", code).stdout == "2 False\n"


def test_piped_input_runs_as_a_script(run, sporeling):
    script = PROBE + "1 + 1\nif True:\n    print(1)\n\n    print(2)\nsys.exit(4)\nprint(3)"
    expected, found = run(sys.executable, stdin=script), sporeling(stdin=script)
    assert (found.returncode, found.stdout, found.stderr) == (4, expected.stdout, "")


def test_piped_input_with_a_syntax_error_runs_nothing(sporeling):
    found = sporeling(stdin="print(1)\nif True\n")
    assert (found.returncode, found.stdout) == (1, "")
    assert 'File "<stdin>", line 2' in found.stderr


def test_piped_input_may_use_magics(sporeling):
    found = sporeling(stdin="%mode graph\n%mode\n1 + 1\n1 / 0\nprint('late')\n")
    assert (found.returncode, found.stdout) == (1, "graph\n")
    assert found.stderr.endswith("ZeroDivisionError: division by zero\n")


@pytest.mark.parametrize(
    "arguments, status, message",
    [
        (["run", "absent.py"], 2, "absent.py': [Errno 2] No such file"),
        (["run", "-m", "absent"], 1, "No module named absent"),
        (["run"], 2, "run needs a FILE"),
        (["run", "-c"], 2, "run -c needs an argument"),
        (["run", "-O", "x.py"], 2, "python -O -m sporeling run"),
        (["docter"], 2, "did you mean 'doctor'?"),
        (["doctor", "now"], 2, "takes no arguments"),
        (["train.py", "a b"], 2, "sporeling run train.py 'a b'"),
    ],
)
def test_a_wrong_command_line_is_explained(sporeling, arguments, status, message):
    found = sporeling(*arguments)
    assert (found.returncode, found.stdout) == (status, "")
    assert message in found.stderr and "Traceback" not in found.stderr


def test_help_and_version(sporeling):
    assert "sporeling run -m MODULE" in sporeling("--help").stdout
    assert sporeling("--version").stdout == f"sporeling {package.__version__}\n"


def test_doctor_describes_the_machine(sporeling):
    found = sporeling("doctor")
    rows = {line.split("  ")[0]: line.split("  ")[-1].strip() for line in found.stdout.splitlines()}
    assert found.returncode == 0
    assert "Ascend (simulated)" in rows["Devices"]
    assert int(rows["Threads"]) >= 1
    assert rows["Vector instructions"] and rows["MPI"]
