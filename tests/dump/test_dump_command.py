"""`sporeling dump show` and `sporeling dump diff`."""

import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
from dump_helpers import BACKBONE, E2E, Apply, Training, folder_of
from test_dump_meaning import train_residual

import sporeling as ms
from sporeling import Tensor, ops

KINDS = [{}, {"e2e": E2E}, {"saved_data": "statistic"}]


def command(*arguments):
    words = [sys.executable, "-m", "sporeling", "dump", *map(str, arguments)]
    done = subprocess.run(words, capture_output=True, text=True, check=False)
    return done.returncode, done.stdout + done.stderr


def logarithm(x):
    shifted = x - 1
    return ops.log(shifted) * 2


@pytest.mark.parametrize("settings", KINDS)
def test_show(settings, execution, start_dump):
    root = start_dump(**settings)
    Apply(logarithm)(Tensor([1.0, 2.0, 0.0]))
    status, text = command("show", root)
    line = f"{__file__}:{logarithm.__code__.co_firstlineno + 2}"
    assert status == 0
    assert text.startswith("iteration 0, rank 0, graph 0\n  Default/Sub-op0  ")
    assert (
        f"  Default/Log-op0  {line}\n"
        "    input.0   Float32[3]  min -1  max 1  mean 0\n"
        "    output.0  Float32[3]  min 0  max 0  mean 0  1 NaN  1 -inf\n"
    ) in text
    assert "A NaN first appears at Default/Log-op0\n" in text
    assert f"{line}: return ops.log(shifted) * 2" in text


def two_steps(start_dump, mode, change=lambda training: None, **settings):
    ms.set_context(mode=mode)
    root, training = start_dump(input_output=2, **settings), Training()
    training.step()
    change(training)
    training.step()
    return root


def nudge_bias(training):
    bias = training.net.dense.bias
    bias.set_data(bias + Tensor([0, 0.01, 0]))


@pytest.mark.parametrize("settings", KINDS)
@pytest.mark.parametrize("mode", [ms.PYNATIVE_MODE, ms.GRAPH_MODE])
def test_diff_across_modes_and_layouts(mode, settings, start_dump):
    reference = two_steps(start_dump, ms.PYNATIVE_MODE)
    status, text = command("diff", reference, two_steps(start_dump, mode, **settings))
    assert status == 0
    assert f"Kernels that agree: {20 if mode == ms.GRAPH_MODE else 24}\n" in text
    changed = two_steps(start_dump, mode, nudge_bias, **settings)
    status, text = command("diff", reference, changed)
    assert status == 1
    assert text.startswith(
        f"The runs part at {BACKBONE}/dense-Dense/BiasAdd-op0\n  iteration 1, rank 0, graph 0\n"
    )
    assert ": return self.relu(self.dense(pooled))\n" in text
    assert "saved_data" in settings or "8 of 24 elements differ" in text
    assert command("diff", reference, changed, "--atol", "0.1")[0] == 0


def test_passes_do_not_make_equal_runs_part(start_dump):
    roots = []
    for mode in ms.PYNATIVE_MODE, ms.GRAPH_MODE:
        ms.set_context(mode=mode)
        roots.append(start_dump(iteration="0"))
        train_residual()
    status, text = command("diff", *roots)
    assert status == 0, text


def test_the_first_nan_is_named_even_if_both_runs_have_it(start_dump):
    root = start_dump()
    for value in 2.0, 0.0:
        Apply(logarithm)(Tensor([value]))
    status, text = command("diff", root, root)
    assert status == 1
    assert text.startswith("In A, a NaN first appears at Default/Log-op0\n  iteration 1, ")


def test_the_rank_that_starts_a_nan_is_named(start_dump):
    ms.set_auto_parallel_context(parallel_mode="semi_auto_parallel", device_num=2, full_batch=True)
    root = start_dump()
    Apply(lambda x: ops.log(x).sum())(Tensor([1.0, -1.0]))
    assert "appears at Default/Log-op0\n  iteration 0, rank 1," in command("show", root)[1]


def test_two_iterations_of_one_run_with_integers_that_floats_would_confuse(start_dump):
    root, negate = start_dump(input_output=2), Apply(ops.neg)
    for number in 2**60, 2**60 + 1:
        negate(Tensor([[0, number]]))
    status, text = command("diff", folder_of(root), folder_of(root, iteration=1))
    assert status == 1
    assert f"most at (0, 1): {-(2**60)} in A, {-(2**60) - 1} in B" in text


def test_names_alone_are_enough(start_dump):
    reference = two_steps(start_dump, ms.GRAPH_MODE, e2e=E2E)
    changed = two_steps(start_dump, ms.GRAPH_MODE, nudge_bias)
    shutil.rmtree(reference / "rank_0/.dump_metadata")
    assert "-Net_ReLU-op1\n  iteration 1" in command("diff", reference, changed)[1]


def test_files_of_an_earlier_run_are_passed_over(start_dump):
    root = start_dump()
    Apply(ops.exp)(Tensor([np.nan]))
    start_dump(path=str(root), iteration="0")
    Apply(ops.neg)(Tensor([1.0]))
    assert len(os.listdir(folder_of(root))) == 2
    text = command("show", root)[1]
    assert "Neg-op0" in text and "Exp" not in text


@pytest.mark.parametrize("settings", KINDS[:2])
@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: data[:-3],
        lambda data: data.replace(b"(1,), }" + b" " * 12, b"(9999999999999,), }"),
    ],
    ids=["empty", "cut off", "huge"],
)
def test_a_damaged_file_is_named(settings, damage, start_dump):
    root = start_dump(**settings)
    Apply(ops.neg)(Tensor([1.0]))
    file = min(folder_of(root).iterdir())
    file.write_bytes(damage(file.read_bytes()))
    status, text = command("show", root)
    assert (status, text.count("\n")) == (2, 1)
    assert text.startswith(f"sporeling: Cannot read '{file}': it")


def test_what_cannot_be_compared(start_dump, tmp_path):
    roots = []
    for function in ops.neg, ops.exp:
        roots.append(start_dump())
        Apply(function)(Tensor([1.0]))
    for arguments, message in [
        (["diff", *roots], "in common"),
        (["show", tmp_path], "no dumped tensors"),
        (["show", tmp_path / "gone"], "No such file"),
        (["diff", roots[0]], "required: B"),
        (["diff", *roots, "--rtol", "nan"], "'nan' is not a number"),
        ([], "required"),
    ]:
        status, text = command(*arguments)
        assert status == 2 and message in text, text
