"""Each common path imports, and each common name exists and is compared with MindSpore's."""

import inspect
import re
import subprocess
import sys
from collections import defaultdict
from importlib import import_module

import differential
import pytest
from common_names import MODULES, NAMES, NOT_COMPARED

# These mean something else in the two modules, in MindSpore too.
HOMONYMS = {"ops.composite.grad", "dataset.vision.py_transforms.Decode"}
HOMONYMS |= {"dataset.vision.py_transforms.Normalize"}
# Elsewhere, a name counts unless it stands as a member of `ops`, of a NumPy or of `mint`.
PREFIXES = {"ops": r"\bops\.", "numpy": r"\bms\.numpy\.", "mint": r"\bmint\."}


def module(path):
    return import_module(f"sporeling.{path}".rstrip("."))


def test_every_path_imports_as_mindspore_s_and_is_the_same_module():
    program = "import sys, mindspore, sporeling\n" + "".join(
        f"import mindspore.{path}; assert sys.modules['mindspore.{path}'] is sporeling.{path}\n"
        for path in MODULES.split()
        if path != "common.tensor"
    )
    program += "from mindspore.common.tensor import Tensor; assert Tensor is mindspore.Tensor"
    command = [sys.executable, "-m", "sporeling", "run", "-c", program]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_a_name_with_several_paths_is_one_object():
    # `mint`, `numpy` and the kinds of transform have names of their own.
    apart = ("mint", "numpy", "_checkparam", "common.initializer", "dataset.", "ops.operations._")
    objects = defaultdict(dict)
    for path in ["", *MODULES.split()]:
        area = next(
            (path.split(".c_")[0].split(".py_")[0] for p in apart if path.startswith(p)), ""
        )
        area = area or {"ops": "ops", "nn": "nn", "dataset": "dataset"}.get(path.split(".")[0], "")
        for name in getattr(module(path), "__all__", ()):
            value = getattr(module(path), name)
            if f"{path}.{name}" not in HOMONYMS and not inspect.ismodule(value):
                objects[area, name][id(value)] = path
    assert {key: [*paths.values()] for key, paths in objects.items() if len(paths) > 1} == {}
    for name in module("nn.metrics").__all__:
        assert getattr(module("nn"), name) is getattr(module("train.metrics"), name)
    assert module("ops").grad is module("").grad and module("").Model is module("train").Model


def test_every_common_name_exists():
    def holder(path, within):
        return getattr(module(path), within) if within else module(path)

    assert [entry for entry in NAMES if not hasattr(holder(*entry[:2]), entry[2])] == []


@pytest.fixture(scope="module")
def compared():
    """The text of all the rows that MindSpore runs, without those that only read a signature."""
    texts = set()
    for row in differential.rows().values():
        if row.source is not differential.signature:
            texts.add(repr(row))
            if inspect.isfunction(row.source):
                texts.add(row.source)
    return "\n".join(text if isinstance(text, str) else inspect.getsource(text) for text in texts)


def test_every_common_name_has_a_row_or_a_reason(compared):
    def has_row(path, within, name):
        prefix = r"(?<!ops\.)(?<!np\.)(?<!numpy\.)(?<!mint\.)" + (r"\." if within else r"\b")
        prefix = prefix if within else PREFIXES.get(path, r"\b" if "ops" in path else prefix)
        return re.search(rf"{prefix}{name}\b", compared)

    lacking = [entry for entry in NAMES if entry[2] not in NOT_COMPARED and not has_row(*entry)]
    assert [".".join(filter(None, entry)) for entry in lacking] == []
    assert NOT_COMPARED.keys() <= {name for _, _, name in NAMES}
