"""`compilations` says what was compiled, and why it was compiled again."""

import gc
import re
import weakref
from types import SimpleNamespace

import pytest

import sporeling as ms
from sporeling import Tensor, nn, ops


def reasons(function):
    return [entry.reason for entry in ms.compilations(function)]


def test_each_trace_names_its_cause():
    class Net(nn.Cell):
        def construct(self, scale, x, *, extra):
            x = x * scale * settings.gain + extra["bias"] + self.training + offset
            return x if x.sum() > 0 else -x

    ms.set_context(mode=ms.GRAPH_MODE)
    net, settings, offset = Net(), SimpleNamespace(gain=1.0), 0
    one, two = ops.ones(1), ops.ones(2)
    net(1, one, extra={"bias": one})
    net(1, one, extra={"bias": one})
    net(1, two, extra={"bias": one})
    net(1, two, extra={"bias": one.half()})
    net(1, two * -9, extra={"bias": one.half()})
    net(2, two, extra={"bias": one})
    net.set_train()(2, two, extra={"bias": one})
    settings.gain = 0.5
    net(2, two, extra={"bias": one})
    offset = 3
    net(2, two, extra={"bias": one})
    ms.set_context(device_target="GPU")
    net(2, two, extra={"bias": one})
    line = f"{__file__}:{Net.construct.__code__.co_firstlineno + 2}"
    assert reasons(net) == [
        "first call",
        "argument 1 changed shape from (1,) to (2,)",
        "argument 'extra'['bias'] changed dtype from Float32 to Float16",
        f"the guard at {line} failed: False in place of True",
        "argument 0 changed from 1 to 2",
        "attribute training of Net changed from False to True",
        "attribute gain of SimpleNamespace changed from 1.0 to 0.5",
        "the variable 'offset' changed from 0 to 3",
        "the device changed from CPU to GPU",
    ]


def test_the_listing_shows_sizes_lines_and_eager_calls():
    compiled = ms.jit(lambda x: x.tolist() if x > 0 else x * 2 + 1)
    assert repr(ms.compilations(compiled)) == "nothing compiled"
    compiled(Tensor(-1.0)), compiled(Tensor(1.0))
    first, second = repr(ms.compilations(compiled)).splitlines()
    assert re.fullmatch(r"1\. .*s\.py:\d+: first call; compiled 3 operators and 1 guard", first)
    assert re.search(r"; ran eagerly: it hands a tensor's value to Python \(.*s\.py:\d+\)", second)


def test_only_what_can_be_compiled_has_compilations():
    with pytest.raises(TypeError, match="a Cell, or a function from 'jit'"):
        ms.compilations(lambda x: x)


def test_the_cache_and_its_history_are_bounded():
    class Token:
        pass

    compiled, first = ms.jit(lambda x, token: x + 1), Token()
    compiled(ops.ones(1), first)
    alive = weakref.ref(first)
    del first
    for _ in range(120):
        token = Token()
        compiled(ops.ones(1), token), compiled(ops.ones(1), token)
    gc.collect()
    assert alive() is None
    assert len(reasons(compiled)) == 100
    by_shape = ms.jit(lambda x: x + 1)
    for size in [*range(70), 69]:
        by_shape(ops.ones(size))
    assert reasons(by_shape)[-1].endswith("from (68,) to (69,)")
    by_shape(ops.ones(0))
    assert reasons(by_shape)[-1].endswith("from (69,) to (0,)")
