"""Runs the cases under `vmap` and `jvp`, and through both kinds of model file."""

import numpy as np
import pytest
from onnx_runtime import run_in_onnx_runtime
from operator_cases import CASES, COMPOSED
from operator_harness import assert_matches, leaves, tensors

import sporeling as ms
from sporeling import Tensor, nn, ops

BATCH = 3


def gives_tensors(case):
    outputs = leaves(case.reference(*case.arrays(np.random.default_rng(0))))
    return all(isinstance(each, np.ndarray | np.generic) for each in outputs)


NUMERIC = [case for case in CASES if case.inputs and gives_tensors(case)]
pytestmark = pytest.mark.eager_only("tests/interop compiles the transforms")


def each(cases):
    """Few operators have rules of their own here, so a sample is enough for the quick suite."""
    quick = [case for case in cases if case not in COMPOSED][::3]
    marked = [pytest.param(case, marks=[pytest.mark.slow] * (case not in quick)) for case in cases]
    return pytest.mark.parametrize("case", marked, ids=repr)


def listed(case):
    operator = case.operator()
    return lambda *inputs: tuple(leaves(operator(*inputs)))


def with_gradients(case, function):
    """`function`'s results, then the gradients of a sum that weighs their elements unequally."""

    def loss(*inputs):
        results = leaves(function(*inputs))
        floats = [y for y in results[: case.differentiable_outputs] if y.dtype == ms.float64]
        weights = [Tensor(np.cos(np.arange(y.size)).reshape(y.shape)) for y in floats]
        return sum((y * w).sum() for y, w in zip(floats, weights, strict=True)), *results

    def run(*inputs):
        gradients, results = ms.grad(loss, case.positions, has_aux=True)(*inputs)
        return (*results, *leaves(gradients))

    return run if case.positions else function


def looped(function, axes):
    def run(*inputs):
        rows = [[x] * BATCH if axis is None else x for x, axis in zip(inputs, axes, strict=True)]
        results = [*map(function, *rows)]
        return tuple(ops.stack(column) for column in zip(*results, strict=True))

    return run


def has_one_shape(function, examples):
    return len({tuple(y.shape for y in function(*tensors(arrays))) for arrays in examples}) == 1


@each(NUMERIC)
def test_vmap_agrees_with_a_loop_inside_and_outside_a_gradient(case, rng):
    function, count = listed(case), len(case.inputs)
    examples = [case.arrays(rng) for _ in range(BATCH)]
    if not has_one_shape(function, examples):
        examples = examples[:1] * BATCH
    alone = [tuple(0 if at == own else None for at in range(count)) for own in range(count)]
    for axes in {(0,) * count, *alone}:
        columns = zip(zip(*examples, strict=True), axes, strict=True)
        inputs = tensors([np.stack(x) if axis == 0 else x[0] for x, axis in columns])
        for arrange in (
            lambda batched: with_gradients(case, batched(function)),
            lambda batched: batched(with_gradients(case, function)),
        ):
            expected = arrange(lambda f, axes=axes: looped(f, axes))(*inputs)
            assert_matches(arrange(lambda f, axes=axes: ms.vmap(f, axes))(*inputs), expected)


@each([case for case in NUMERIC if case.positions])
def test_jvp_agrees_with_finite_differences(case, rng):
    arrays = case.arrays(rng)
    steps = [
        np.asarray(rng.normal(size=x.shape)) if at in case.positions else np.zeros_like(x)
        for at, x in enumerate(arrays)
    ]

    def value_at(distance):
        moved = [
            np.asarray(x + distance * step) if at in case.positions else x
            for at, (x, step) in enumerate(zip(arrays, steps, strict=True))
        ]
        return leaves(case.reference(*moved))[: case.differentiable_outputs]

    _, slopes = ms.jvp(listed(case), tensors(arrays), tensors(steps))
    for slope, after, before in zip(slopes, value_at(1e-6), value_at(-1e-6), strict=False):
        if after.dtype == np.float64:
            assert_matches(slope, np.asarray((after - before) / 2e-6), tolerance=1e-5)


def exported(case, inputs, path, file_format):
    """Whether the case has a file. One whose shapes depend on values has none."""
    try:
        ms.export(listed(case), *inputs, file_name=path, file_format=file_format)
    except RuntimeError as error:
        assert "a value that can differ" in str(error) or "no form in ONNX" in str(error)
        return False
    return True


@each(NUMERIC)
def test_a_loaded_graph_has_the_values_and_gradients_of_the_operator(case, rng, tmp_path):
    if exported(case, tensors(case.arrays(rng)), tmp_path / "case", "MINDIR"):
        loaded, inputs = nn.GraphCell(ms.load(tmp_path / "case.mindir")), tensors(case.arrays(rng))
        expected = with_gradients(case, listed(case))(*inputs)
        if "CustomGradient" not in (tmp_path / "case.mindir").read_text("latin-1"):
            loaded = with_gradients(case, loaded)
        found = loaded(*inputs)
        assert_matches(found, expected[: len(found)])


def for_onnx_runtime(array):
    """It has few kernels for float64, and its maximum may drop a NaN."""
    if array.dtype != np.float64:
        return array
    return np.asarray(np.clip(np.nan_to_num(array), -1e30, 1e30), np.float32)


@pytest.mark.slow
def test_onnx_runtime_gives_the_value_of_every_case(rng, tmp_path):
    jobs, expected = {}, {}
    for number, case in enumerate(NUMERIC):
        arrays = [*map(for_onnx_runtime, case.arrays(rng))]
        path = tmp_path / f"{number}-{case!r}.onnx"
        if exported(case, tensors(arrays), path, "ONNX"):
            jobs[path], expected[path] = arrays, listed(case)(*tensors(arrays))
    assert len(jobs) > 0.9 * len(NUMERIC)
    faults = {}
    for path, found in run_in_onnx_runtime(jobs, tmp_path).items():
        if "NOT_IMPLEMENTED" in str(found) and path.stem.endswith(("erfc", "erfinv", "digamma")):
            continue  # These formulas work in float64.
        try:
            assert not isinstance(found, str), found
            assert_matches(expected[path], found, tolerance=1e-4)
        except AssertionError as fault:
            faults[path.name] = str(fault)[:300]
    assert faults == {}
