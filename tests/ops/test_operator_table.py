"""Runs the cases: values, gradients and sharding, in both modes and under every spelling."""

import itertools
import re
from pathlib import Path

import numpy as np
import pytest
import test_sampling
from operator_cases import CASES, COMPOSED, DRAWS, WRITES
from operator_harness import ROW_NAMED, assert_matches, central_difference, leaves, tensors

import sporeling as ms
from sporeling import Tensor, _native, _operators
from sporeling._operators import debugging
from sporeling.ops import _declared


def each(cases):
    return pytest.mark.parametrize("case", cases, ids=repr)


def each_in_depth(cases):
    """The compositions that Python makes take their rules from their parts, so these can wait."""
    marked = [pytest.param(case, marks=[pytest.mark.slow] * (case in COMPOSED)) for case in cases]
    return each(marked)


def has_gradient(case):
    outputs = leaves(case.reference(*case.arrays(np.random.default_rng(0))))
    return case.positions and any(np.asarray(each).dtype == np.float64 for each in outputs)


DIFFERENTIABLE = [case for case in CASES if has_gradient(case)]


def on_four_ranks(function):
    ms.set_auto_parallel_context(parallel_mode="semi_auto_parallel", device_num=4, full_batch=True)
    return ms.jit(function)


def gradients(case, arrays):
    """The gradients of the operator's weighted outputs, and the same loss in NumPy."""
    loss = case.loss(case.operator(), arrays, np.random.default_rng(1), Tensor)
    reference = case.loss(case.reference, arrays, np.random.default_rng(1), np.asarray)
    return lambda *values: leaves(ms.grad(loss, case.positions)(*values)), reference


@each(CASES)
def test_value_agrees_with_numpy_under_every_spelling(case, mode, rng, capfd):
    for spelling in case.spellings:
        operator = mode(case.operator(spelling))
        for _ in range(2):  # A graph is replayed on new values.
            arrays = case.arrays(rng)
            assert_matches(operator(*tensors(arrays)), case.reference(*arrays))
    assert "runs eagerly" not in capfd.readouterr().err


@each_in_depth([case for case in CASES if case.inputs and case.name != ".stride"])
def test_value_does_not_depend_on_the_layout_in_memory(case, rng):
    arrays = case.arrays(rng)
    views = [Tensor(np.stack([array.T] * 2, -1))[..., 1].T for array in arrays]
    assert_matches(case.operator()(*views), case.reference(*arrays))


@each(DIFFERENTIABLE)
def test_gradient_agrees_with_finite_differences(case, mode, rng):
    arrays = case.arrays(rng)
    gradient, reference = gradients(case, arrays)
    slopes = [central_difference(reference, arrays, position) for position in case.positions]
    assert_matches(mode(gradient)(*tensors(arrays)), slopes, tolerance=1e-6)


@each_in_depth(DIFFERENTIABLE)
def test_second_derivative_agrees_with_finite_differences(case, mode, rng):
    arrays = case.arrays(rng)
    gradient, _ = gradients(case, arrays)
    direction = {position: rng.normal(size=arrays[position].shape) for position in case.positions}

    def slope_along_direction(*values):
        pairs = zip(gradient(*values), direction.values(), strict=True)
        return sum((slope * Tensor(step)).sum() for slope, step in pairs)

    def gradient_at(distance):
        moved = [
            np.asarray(a + distance * direction[i]) if i in direction else a for i, a in places
        ]
        return [slope.asnumpy() for slope in gradient(*tensors(moved))]

    places = list(enumerate(arrays))
    curvature = [(a - b) / 2e-6 for a, b in zip(gradient_at(1e-6), gradient_at(-1e-6), strict=True)]
    second = mode(ms.grad(slope_along_direction, case.positions))(*tensors(arrays))
    assert_matches(leaves(second), curvature, tolerance=1e-5)


@each_in_depth(CASES)
def test_four_ranks_give_the_value_of_one_device(case, rng):
    inputs = tensors(case.arrays(rng))
    expected = case.operator()(*inputs)
    assert_matches(on_four_ranks(case.operator())(*inputs), expected)


@each_in_depth(DIFFERENTIABLE)
def test_four_ranks_give_the_gradient_of_one_device(case, rng):
    arrays = case.arrays(rng)
    gradient, _ = gradients(case, arrays)
    expected = gradient(*tensors(arrays))
    assert_matches(on_four_ranks(gradient)(*tensors(arrays)), expected)


def strategies(arrays):
    """Every way to cut the arrays' axes in two that four ranks can hold."""
    choices = [itertools.product(*([1] if n % 2 else [1, 2] for n in a.shape)) for a in arrays]
    return itertools.product(*([cuts for cuts in each if cuts.count(2) <= 2] for each in choices))


@each_in_depth([case for case in DIFFERENTIABLE if case.row.primitives])
def test_every_strategy_is_refused_or_changes_neither_value_nor_gradient(case, rng):
    arrays = case.arrays(rng)

    def program(strategy):
        operator = case.operator(case.row.primitives[0], strategy)
        loss = case.loss(operator, arrays, np.random.default_rng(1), Tensor)
        return lambda *x: leaves(operator(*x)) + leaves(ms.grad(loss, case.positions)(*x))

    expected = program(None)(*tensors(arrays))
    for strategy in [None, *strategies(arrays)]:
        try:
            results = on_four_ranks(program(strategy))(*tensors(arrays))
        except RuntimeError as error:
            assert strategy is not None and "strategy" in str(error)
        else:
            assert_matches(results, expected)


def check_write(case, operator, rng):
    arrays = case.arrays(rng)
    inputs = tensors(arrays)
    result = leaves(operator(*inputs))[0]
    assert_matches(inputs[0], case.reference(*arrays))
    assert_matches(result, case.reference(*arrays))


@each(WRITES)
def test_write_changes_its_target(case, mode, rng):
    for spelling in case.spellings:
        operator = mode(case.operator(spelling))
        check_write(case, operator, rng)
        check_write(case, operator, rng)


@each(WRITES)
def test_write_changes_its_target_on_four_ranks(case, rng):
    check_write(case, on_four_ranks(case.operator()), rng)


@each(DRAWS)
def test_draws_have_their_distribution_and_are_new_on_each_call(case, mode, rng):
    ms.set_seed(0)
    arrays = case.arrays(rng)
    dtype, mean, deviation = case.reference(*arrays)
    operator = mode(case.operator())
    first, second = (operator(*tensors(arrays)).asnumpy() for _ in range(2))
    assert (first.dtype, first.shape) == (dtype, (200, 100))
    assert np.float64(first).mean() == pytest.approx(mean, abs=0.04 * deviation)
    assert np.float64(first).std() == pytest.approx(deviation, rel=0.03)
    assert abs(np.corrcoef(first.ravel(), second.ravel())[0, 1]) < 0.04


@each(DRAWS)
def test_draws_depend_on_the_seed_and_not_on_mode_or_ranks(case, rng):
    inputs = tensors(case.arrays(rng))
    results = []
    for prepare in (lambda function: function, ms.jit, on_four_ranks):
        ms.set_seed(3)
        results.append(prepare(case.operator())(*inputs))
    assert_matches(results[1:], [results[0]] * 2)


def test_every_row_has_a_case():
    covered = {case.row for case in CASES + WRITES + DRAWS}
    covered.add(ROW_NAMED[".bfloat16"])  # NumPy lacks the type; test_operator_dtypes.py has it.
    covered.update(_operators.FAMILIES["comm_ops"])  # test_data_parallel.py gives them ranks.
    covered.update(ROW_NAMED[name] for name in test_sampling.SPELLINGS)
    covered.update(debugging.table.rows)  # tests/graph has hooks and printing.
    assert [name for name, row in ROW_NAMED.items() if row not in covered] == []


def test_no_two_rows_share_a_name():
    rows = _operators.ROWS
    assert len(ROW_NAMED) == sum(len(row.primitives + row.functions + row.methods) for row in rows)


def test_every_engine_function_has_a_row_or_a_test_of_its_own():
    own_tests = Path(__file__).with_name("test_engine_functions.py")
    files = [*Path(_operators.__file__).parent.glob("*.py"), own_tests, Path(_declared.__file__)]
    used = {name for file in files for name in re.findall(r"engine\.(\w+)", file.read_text())}
    package = "".join(file.read_text() for file in Path(_native.__file__).parent.glob("**/*.py"))
    services = set(re.findall(r'(?:_services\.\w+|\bFunction)\(\s*"(\w+)"', package))
    used |= {"constrain", "sync_batch_norm", "misruled_cumsum"}  # tests/sharding gives them ranks.
    services |= {"open_export", "export", "open_sketch", "sketch"}  # `Export` passes them in pairs.
    assert _native.functions().keys() - used - services == set()
