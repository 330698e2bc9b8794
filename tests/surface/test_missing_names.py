"""A name that we lack raises an error that says so, and suggests the nearest that we have."""

import copy
import pickle
import subprocess
import sys
from importlib import import_module

import pytest

import sporeling as ms
from sporeling import _member_names, _missing, nn


@pytest.mark.parametrize(
    ("module", "name", "advice"),
    [
        ("sporeling", "save_checkpoints", "Did you mean 'save_checkpoint'"),
        ("sporeling.nn", "Dense3d", "Did you mean 'Dense'"),
        ("sporeling.nn.layer.conv", "Conv22d", "Did you mean 'Conv2d'"),
        ("sporeling.ops", "log_softmaxx", "Did you mean 'log_softmax'"),
        ("sporeling.ops.operations", "Matmul", "Did you mean 'MatMul'"),
        ("sporeling.dataset", "QMnistDataset", "Did you mean 'MnistDataset'"),
        ("sporeling.dataset.vision", "ResizeWithBBox", "Did you mean 'Resize'"),
        ("sporeling._checkparam", "check_boolean", "Did you mean 'check_bool'"),
    ],
)
def test_a_module_says_what_it_lacks(module, name, advice):
    wording = f"'{module}'.*: Sporeling does not provide it. {advice}"
    with pytest.raises(AttributeError, match=wording):
        getattr(import_module(module), name)
    with pytest.raises(ImportError, match=wording):
        exec(f"from {module} import {name}")
    assert not hasattr(import_module(module), name)


def test_a_name_that_is_asked_of_the_wrong_module_is_pointed_to():
    with pytest.raises(ImportError, match=r"It is in 'sporeling\.ops'. Did you mean 'Conv2d'"):
        exec("from sporeling.nn import Conv2D")


@pytest.mark.parametrize(
    ("make", "name", "nearest"),
    [
        (lambda: ms.Tensor([1.0]), "cholesky_inverse", ""),
        (lambda: ms.Parameter([1.0]), "triangular_solve", ""),
        (lambda: nn.Dense(1, 1), "register_parameter_forward_hook", "register_forward"),
    ],
)
def test_tensors_and_cells_say_what_they_lack(make, name, nearest):
    value = make()
    with pytest.raises(AttributeError, match=f"'{name}': Sporeling does not provide it") as caught:
        getattr(value, name)
    assert nearest in str(caught.value).partition("provide it")[2]
    assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)
    assert not hasattr(value, name) and not hasattr(type(value), name)
    assert name not in dir(value)
    assert all(hasattr(value, each) for each in dir(value))


def test_every_listed_member_works_or_says_that_it_is_missing():
    for kind, names in (ms.Tensor, _member_names.TENSOR), (nn.Cell, _member_names.CELL):
        for name in [name for name in names.split() if not hasattr(kind, name)]:
            assert isinstance(vars(kind)[name], _missing.Placeholder)


def test_a_cell_may_use_such_a_name_for_itself():
    cell = nn.Cell()
    cell.set_boost = nn.ReLU()
    cell.insert_child_to_cell("to_empty", nn.Tanh())
    assert [name for name, _ in copy.deepcopy(cell).name_cells().items()] == [
        "set_boost",
        "to_empty",
    ]
    assert isinstance(cell.set_boost, nn.ReLU) and "set_boost" in dir(cell)


def test_successful_lookups_run_no_python():
    assert not any(hasattr(kind, "__getattr__") for kind in (ms.Tensor, nn.Cell, type(ms.ops)))


def test_asking_with_hasattr_searches_for_no_suggestion():
    program = (
        "import sys, mindspore as ms\n"
        "assert not hasattr(ms.ops, 'nothing') and not hasattr(ms.Tensor(1), 'to_csr')\n"
        "assert not {'difflib', 'numpy'} & set(sys.modules)\n"
        "from mindspore.nn import Densee"
    )
    command = [sys.executable, "-m", "sporeling", "run", "-c", program]
    last_line = subprocess.run(command, capture_output=True, text=True).stderr.splitlines()[-1]
    assert last_line == (
        "ImportError: cannot import name 'Densee' from 'sporeling.nn': "
        "Sporeling does not provide it. Did you mean 'Dense'?"
    )
