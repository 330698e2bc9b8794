"""Printing, hooks and Python's own state keep their eager meaning, or a note says otherwise."""

import builtins
import io
import itertools
import random
import sys
from types import ModuleType, SimpleNamespace

import numpy as np
import pytest

import sporeling as ms
from sporeling import Parameter, Tensor, nn, ops


def is_compiled_once(function):
    return [entry.eager for entry in ms.compilations(function)] == [None]


def test_print_is_compiled_and_prints_on_every_call(capfd):
    def step(x):
        y = x * 2
        print("y is", y, [y.sum()], sep=" | ", end="!\n")
        y[0] = 0
        print(f"now {y} and {y.sum():5.2f} of {len(y)}", file=sys.stderr)
        ops.Print()("plain", y)
        return y

    compiled, inputs, plain = ms.jit(step), [Tensor([1.0, n]) for n in range(3)], builtins.print
    expected = [step(x).tolist() for x in inputs], capfd.readouterr()
    assert ([compiled(x).tolist() for x in inputs], capfd.readouterr()) == expected
    assert is_compiled_once(compiled) and builtins.print is plain


def test_a_failed_guard_prints_nothing_twice(mode, capfd):
    def step(x):
        print(x)
        return x if x > 0 else -x

    compiled = mode(step)
    for x in 1, -2, 3, -4:
        compiled(Tensor(x))
    assert capfd.readouterr().out.split() == ["1", "-2", "3", "-4"]


def test_a_sharded_step_prints_and_a_plan_does_not(capfd):
    ms.set_auto_parallel_context(parallel_mode="semi_auto_parallel", device_num=2, full_batch=True)
    step = ms.jit(lambda x: print("sum", x.sum()))
    ms.explain(step, ops.ones(4))
    step(ops.ones(4)), step(ops.zeros(4))
    assert capfd.readouterr().out == "sum 4.0\nsum 0.0\n"


def test_text_that_is_not_only_printed_is_never_stale(mode, capfd):
    file = io.StringIO()
    for function in (
        lambda x: print(f"{x}"[:1], f"{x}".zfill(3), len(f"{x}"), f"{f'{x}':>4}"),
        lambda x: print(x, file=file),
        lambda x: print(SimpleNamespace(x=x)),
        lambda x: f"{x}",
    ):
        compiled, inputs = mode(function), (Tensor(1), Tensor(22))
        expected = [*map(function, inputs)], capfd.readouterr().out
        assert ([*map(compiled, inputs)], capfd.readouterr().out) == expected
    assert file.getvalue().split() == ["1", "22"] * 2


@pytest.mark.parametrize(
    "obstacle",
    [lambda x: x.asnumpy(), lambda x: nn.ReLU().register_forward_hook(print)._cell(x)],
    ids=["asnumpy", "hook"],
)
def test_falling_back_runs_no_line_twice(obstacle, mode, capfd):
    def step(x, y):
        sys.stdout.write("once ")
        x[0] = 5
        obstacle(x)
        return y * 1

    x = Tensor([1.0, 2.0])
    assert mode(step)(x, x[:1]).tolist() == [5]
    assert capfd.readouterr().out.count("once") == 1


def test_the_call_that_falls_back_has_the_arguments_themselves(mode):
    def step(x, row):
        tail = row[1:]
        x.asnumpy()[0] = 7
        tail[0] = 8
        return tail

    x, table = ops.zeros(2), ops.zeros((2, 3))
    mode(step)(x, table[:, 1])[0] += 1
    assert (x.tolist(), table.tolist()) == ([7, 0], [[0, 0, 0], [0, 9, 0]])


def test_tensors_that_are_kept_between_calls_carry_over(mode):
    total, state = Tensor(0.0), SimpleNamespace(last=None)

    def add(x):
        nonlocal total
        total = total + x
        return total

    def delay(x):
        last, state.last = state.last, x * 1
        return x if last is None else last

    add, delay = mode(add), mode(delay)
    assert [float(add(Tensor(x))) for x in (1.0, 2.0, 3.0)] == [1, 3, 6]
    assert [float(add(Tensor([x]))) for x in (1.0, 2.0, 3.0)] == [7, 9, 12]
    assert [float(delay(Tensor(x))) for x in (1.0, 2.0, 3.0)] == [1, 1, 2]


def test_a_function_that_fills_a_cache_is_compiled_once_that_is_full():
    masks = {}

    def function(x):
        if x.shape not in masks:
            masks[x.shape] = ops.ones(x.shape) * 2
        return x * masks[x.shape]

    compiled = ms.jit(function)
    assert [float(compiled(Tensor(x))) for x in (1.0, 2.0, 3.0, 4.0)] == [2, 4, 6, 8]
    assert ms.compilations(compiled)[-1].eager is None
    masks[()] = Tensor(5.0)
    assert float(compiled(Tensor(1.0))) == 5


def test_changes_to_arguments_reach_the_caller(mode):
    def step(x, cache, array):
        cache["seen"].append(x * 2)
        array[0] += 1

    compiled, seen, array = mode(step), [], np.zeros(1)
    for x in 1.0, 2.0:
        compiled(Tensor(x), {"seen": seen}, array)
    assert ([*map(float, seen)], array.tolist()) == ([2, 4], [2])


GENERATOR = np.random.default_rng(0)


@pytest.mark.parametrize(
    "function",
    [
        lambda x: x * np.random.rand(),
        lambda x: x * random.random(),
        lambda x: x * GENERATOR.random(),
    ],
)
def test_a_draw_outside_the_engine_is_noted(function, capfd):
    compiled = ms.jit(function)
    assert float(compiled(Tensor(1.0))) == float(compiled(Tensor(1.0)))
    assert capfd.readouterr().err.count("random numbers") == 1


@pytest.mark.parametrize("numbers", [itertools.count(), iter([1, 2]), (n for n in range(9))])
def test_advancing_an_iterator_is_noted(numbers, capfd):
    ms.jit(lambda x: x * next(numbers))(Tensor(1.0))
    assert "advances an iterator" in capfd.readouterr().err


def test_what_a_function_sets_on_primitives_and_the_context_is_set_on_every_call(mode):
    total = ops.ReduceSum()
    toggle = mode(lambda x: total.add_prim_attr("keep_dims", not total.keep_dims)(x))
    assert [toggle(ops.ones(2)).ndim for _ in range(4)] == [1, 0, 1, 0]
    move = mode(lambda: ms.set_context(device_target="GPU"))
    for _ in range(2):
        ms.set_context(device_target="CPU")
        move()
        assert ms.get_context("device_target") == "GPU"


def test_a_new_shape_is_seen_even_if_only_the_shape_is_read():
    kept = ops.ones(1)
    compiled = ms.jit(lambda x: x * len(kept))
    assert float(compiled(Tensor(1.0))) == 1
    kept.assign_value(ops.ones(3))
    assert float(compiled(Tensor(1.0))) == 3


def test_attributes_of_functions_slots_classes_and_modules_are_followed():
    class Slotted:
        __slots__ = ("k",)

    class Settings:
        k = 1

    def helper():
        return helper.k

    slotted, module = Slotted(), ModuleType("settings")
    helper.k = slotted.k = module.k = 1
    compiled = ms.jit(lambda x: x * helper() * slotted.k * Settings.k * module.k)
    results = [float(compiled(Tensor(1.0)))]
    for holder in helper, slotted, Settings, module:
        holder.k = 2
        results.append(float(compiled(Tensor(1.0))))
    assert results == [1, 2, 4, 8, 16]


def test_a_hook_on_a_parameter_lasts_until_it_is_removed(mode):
    weight, seen = Parameter(Tensor([3.0])), []
    slope = mode(ms.grad(lambda x: x * weight * weight, None, weight))
    assert float(slope(Tensor(1.0))) == 6
    handle = weight.register_hook(lambda gradient: seen.append(float(gradient)) or gradient * 10)
    assert [float(slope(Tensor(x))) for x in (1.0, 2.0)] == [60, 120]
    handle.remove()
    assert (float(slope(Tensor(1.0))), seen) == (6, [6, 12])


def test_a_hook_sees_the_whole_gradient_of_its_tensor(mode):
    seen = []

    def function(x):
        y = x * 2
        before = y * 3
        y.register_hook(lambda gradient: seen.append(float(gradient)) or -gradient)
        return before + y * 4

    slope, x = mode(ms.grad(function)), Tensor(1.0)
    assert [float(slope(x)), float(slope(x))] == [-14, -14]
    x.register_hook(lambda gradient: gradient + 100)
    assert (float(slope(x)), seen) == (86, [7, 7, 7])


def test_a_hook_must_keep_the_shape(mode):
    weight = Parameter(Tensor([3.0]))
    weight.register_hook(lambda gradient: ops.ones(2))
    with pytest.raises(ValueError, match=r"shape \(2,\)"):
        mode(ms.grad(lambda: weight * 2, None, weight))()


def test_hook_backward_passes_a_tuple_on_every_call(mode):
    seen = []
    hook = ops.HookBackward(lambda gradients: seen.append([*map(float, gradients)]))
    slope = mode(ms.grad(lambda x: hook(x * 2) * 3))
    assert ([float(slope(Tensor(1.0))) for _ in range(2)], seen) == ([6, 6], [[3], [3]])


def test_an_inserted_gradient_is_compiled():
    clip = ops.InsertGradientOf(lambda gradient: ops.clamp(gradient, -1, 1))
    slope = ms.jit(ms.grad(lambda x, k: clip(x * 2) * k))
    assert [float(slope(Tensor(1.0), Tensor(k))) for k in (5.0, 0.25)] == [2, 0.5]
    assert is_compiled_once(slope)
