"""Python state that a compiled function reads, in places where a change is easy to miss."""

import functools
from collections import ChainMap, UserDict, defaultdict

import pytest

import sporeling as ms
from sporeling import Parameter, Tensor, ops


class Settings(dict):
    scale = 1.0


def assert_follows(read, write):
    scaled = ms.jit(lambda x: x * read())
    for scale in 1.0, 5.0, 7.0:
        assert [float(scaled(Tensor(1.0))) for _ in range(3)] == [scale] * 3
        write({1.0: 5.0}.get(scale, 7.0))


@pytest.mark.parametrize("kind", [UserDict, ChainMap, Settings])
def test_an_entry(kind):
    settings = kind({"scale": 1.0})
    assert_follows(lambda: settings["scale"], lambda new: settings.update(scale=new))


@pytest.mark.parametrize("make", [Settings, lambda: Parameter(Tensor(0.0))])
def test_an_attribute(make):
    holder = make()
    holder.scale = 1.0
    assert_follows(lambda: holder.scale, lambda new: setattr(holder, "scale", new))


def test_an_entry_that_the_function_filled_in():
    plain, filling = {}, defaultdict(lambda: 1.0)
    assert_follows(lambda: plain.setdefault("scale", 1.0), lambda new: plain.update(scale=new))
    assert_follows(lambda: filling["scale"], lambda new: filling.update(scale=new))


def test_the_closure_of_a_function_that_is_named_after_an_operator():
    scale = [1.0]
    read = functools.wraps(ops.relu)(lambda: scale[0])
    assert_follows(read, lambda new: scale.__setitem__(0, new))


def test_an_entry_that_the_function_filled_in_twice():
    state, found = {}, []
    scaled = ms.jit(lambda x: x * state.setdefault("scale", 2))
    for change in {}, {"scale": 3}, {}, {"scale": 5}:
        state.clear()
        state.update(change)
        found.append(int(scaled(Tensor(1))))
    assert found == [2, 3, 2, 5]
