"""What `?`, editors and docs/support.md know of the public names is complete and current."""

import inspect
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import jedi
import pytest

ROOT = Path(__file__).parents[2]
sys.path.append(str(ROOT / "scripts"))
names, stubs, support = (import_module(f"api.{name}") for name in ("names", "stubs", "support"))
ADVICE = "is out of date; run: sporeling run scripts/describe_api.py"


def editor(code):
    """Jedi on the sources alone, as an editor has it. Nothing is imported."""
    project = jedi.Project(ROOT / "python", sys_path=[str(ROOT / "python")])
    environment = jedi.InterpreterEnvironment()
    return jedi.Script(f"import sporeling as ms\n{code}", project=project, environment=environment)


def test_the_stubs_are_current():
    written = {
        path.relative_to(ROOT / "python"): text
        for path in names.PACKAGE.rglob("*.pyi")
        if (text := path.read_text()).startswith(stubs.HEADER)
    }
    wanted = stubs.files()
    stale = [path for path in {*written, *wanted} if written.get(path) != wanted.get(path)]
    assert not stale, f"{stale[0]} {ADVICE}"


def test_the_table_of_support_is_current():
    is_current = (ROOT / "docs/support.md").read_text() == support.page()
    assert is_current, f"docs/support.md {ADVICE}"


def test_the_table_tells_unread_arguments_from_refused_and_used_ones():
    ignored, _, refused = support.page().partition("## Names")[0].partition("## Refused")
    row = {line.split("`")[1]: line for line in ignored.splitlines() if line.startswith("| `")}
    assert "`ops.ScatterUpdate`" in row["use_locking"] and "`Cell.set_grad`" in ignored
    assert not {"cache", "default_input", "axis", "learning_rate", "kernel_size"} & row.keys()
    assert "`Parameter`" not in row["device"]
    assert "| `cache` |" in refused and "`nn.Conv2d`" in refused


def test_every_public_class_function_and_method_has_a_docstring_and_a_signature():
    assert [label for label, _, doc in support.callables() if not doc] == []
    for module in names.public_modules():
        for value in filter(callable, names.exports(module).values()):
            if inspect.isfunction(value) or hasattr(value, "construct") or hasattr(value, "_row"):
                assert isinstance(inspect.signature(value), inspect.Signature)


def test_every_public_name_can_be_found_without_running_code():
    hidden = [
        f"{module.__name__}.{name}"
        for module in names.public_modules()
        if not Path(f"{module.__file__}i").exists()
        for name, value in names.exports(module).items()
        if not inspect.ismodule(value)
        and (found := names.declaration(module, name))[2] is None
        and not Path(f"{found[0].__file__}i").exists()
    ]
    assert hidden == []


@pytest.mark.slow
@pytest.mark.parametrize(
    ("call", "parameter", "words"),
    [
        ("ms.ops.softmax(", "axis", "sum"),
        ("ms.ops.MatMul(", "transpose_b", "product"),
        ("ms.ops.operations.MatMul()(", "mat2", ""),
        ("ms.Tensor(1).exp().index_select(", "index", "slices"),
    ],
)
def test_an_editor_knows_the_names_that_the_table_makes(call, parameter, words):
    (signature,) = editor(call).get_signatures()
    assert parameter in [each.name for each in signature.params]
    assert words in signature.docstring()


@pytest.mark.slow
def test_a_type_checker_accepts_right_calls_and_finds_wrong_ones(tmp_path):
    (tmp_path / "program.py").write_text(
        "import sporeling as ms\n"
        "from sporeling import nn, ops\n"
        "x: ms.Tensor = ops.MatMul(transpose_b=True)(ops.ones((2, 2)), ops.ones((2, 2))).relu_()\n"
        "y: ms.Tensor = nn.Dense(2, 2)(x).sum(0) + x.softmax(-1).reshape(4) + x.max(1)[0]\n"
        "ops.softmax(x, axes=1)\n"
        "ops.MatMull()\n"
    )
    command = [sys.executable, "-m", "mypy", "--cache-dir", tmp_path, tmp_path / "program.py"]
    report = subprocess.run(command, capture_output=True, text=True, cwd=ROOT).stdout
    errors = [line.split(":")[1] for line in report.splitlines() if ": error:" in line]
    assert errors == ["3", "5", "6"], report
