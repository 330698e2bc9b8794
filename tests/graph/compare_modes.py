"""Runs random programs eagerly and compiled, and compares all that can be seen of the two.

`sporeling run tests/graph/compare_modes.py FIRST STOP` does so for a range of seeds.
"""

import contextlib
import io
import random
import sys
from collections import Counter

import numpy as np
from program_writer import STATE, Writer

import sporeling as ms
from sporeling import Parameter, Tensor, nn, ops
from sporeling._structure import flatten, tensors_in

CALLS = 5
# Expressions for x and y. The later ones share elements with each other or with the state.
ARGUMENTS = [
    "new(), new()",
    "pool[start : start + rows], new()",
    "new().T.contiguous().T, pool[: 2 * rows : 2]",
    "(same := new()), same",
    "pool[start : start + rows], pool[start + 1 : start + 1 + rows]",
    "kept, new()",
    "new(), w[:rows]",
    "Tensor.from_numpy(new().asnumpy().copy()), new()",
]
DRIVERS = {
    "call": "result = jit(program)",
    "gradient inside": "result = jit(ms.value_and_grad(loss(program), (0, 1), [w, b]))",
    "gradient outside": "result = ms.value_and_grad(loss(jit(program)), (0, 1), [w, b])",
    "called twice": "result = ms.value_and_grad(loss(twice(jit(program))), 0, [w, b])",
    "second order": "result = ms.grad(loss(ms.grad(loss(jit(program)))), (0, 1), w)",
}


class Custom(nn.Cell):
    def construct(self, a, b):
        return ops.sin(a) + b.sum()

    def bprop(self, a, b, out, dout):
        return dout * out * a, ops.ones_like(b) * dout.sum()


def loss(function):
    def total(*args, **kwargs):
        results = tensors_in(function(*args, **kwargs))
        return sum((y * y * 0.5 + y).sum() for y in results if y.dtype.is_floating_point)

    return total


def twice(function):
    return lambda x, y, i, scale: (
        function(x, y, i, scale=scale),
        function(y, x * 2, i, scale=scale),
    )


class World:
    """The state that a program sees. One seed gives equal worlds."""

    def __init__(self, seed, compiles):
        rng = random.Random(seed)
        self.rows, self.columns = rng.choice([(2, 3), (3, 3), (3, 4), (3, 4), (4, 4), (37, 70)])
        self.dtype = rng.choice([np.float64, np.float64, np.float32])
        self.specials = rng.choice([[], [], [0.0, -0.0], [np.nan, np.inf, -np.inf, 0.0]])
        self.arguments = rng.choices(ARGUMENTS, [12, 2, 2, 1, 1, 1, 1, 1], k=2)
        self.broadcast = None
        self.numbers, self.compiled, self.compiles = np.random.default_rng(seed), [], compiles
        rows, columns, dtype = self.rows, self.columns, Tensor(self.dtype(0)).dtype
        kept = self.new()
        dense = nn.Dense(columns, columns, self.new(columns, 0), "ones", dtype=dtype)
        norm = nn.BatchNorm1d(columns, dtype=dtype).set_train()
        self.names = {
            "ms": ms,
            "ops": ops,
            "Tensor": Tensor,
            "loss": loss,
            "twice": twice,
            "__name__": "program",
            "jit": ms.jit if compiles else lambda function: function,
            "w": Parameter(self.new(columns, 0), "w"),
            "b": Parameter(self.new(1, 0)[0], "b"),
            "kept": kept,
            "kept_row": kept[1],
            "pool": self.new(2 * rows + 4),
            "dense": dense,
            "norm": norm,
            "custom": Custom(),
            "layer_norm": nn.LayerNorm((columns,), dtype=dtype),
            "cross_entropy": nn.SoftmaxCrossEntropyWithLogits(sparse=True),
            "clip": ops.InsertGradientOf(lambda gradient: gradient * 0.5),
            "momentum": ops.ApplyMomentum(),
            "cpu_mul": ops.Mul().set_device("CPU"),
            "cpu_transpose": ops.Transpose().set_device("CPU"),
            "gpu_add": ops.Add().set_device("GPU"),
            "gpu_tanh": ops.Tanh().set_device("GPU"),
        }
        self.state = [*map(self.names.get, [*STATE, "pool"]), *norm.get_parameters()]

    def new(self, rows=None, share=0.1):
        array = self.numbers.normal(size=(self.rows if rows is None else rows, self.columns))
        if self.specials:
            special = self.numbers.choice(self.specials, array.shape)
            array = np.where(self.numbers.random(array.shape) < share, special, array)
        return Tensor(array.astype(self.dtype))

    def next_arguments(self, is_plain=False):
        luck = 1 if is_plain else self.numbers.random()
        rows = 0 if luck < 0.03 else self.rows - (luck < 0.08)
        local = {"new": lambda: self.new(rows), "rows": rows, "start": self.numbers.integers(2)}
        x, y = eval(self.arguments[bool(self.numbers.random() < 0.25)], self.names | local)
        i = Tensor(self.numbers.integers(0, 99 if 0.08 < luck < 0.14 else 2 + (luck < 0.3), 2))
        return {"x": x, "y": y, "i": i, "scale": 2.0 if 0.3 < luck < 0.36 else 0.5}

    def prepare(self, source, driver):
        exec(compile(source, "<program>", "exec"), self.names)
        jit = self.names["jit"]
        local = {"jit": lambda function: self.compiled.append(jit(function)) or self.compiled[-1]}
        exec(DRIVERS[driver], self.names, local)
        self.function = local["result"]

    def call(self, seed, broadcast=None):
        """All that one call shows, by name."""
        x, y, i, scale = self.next_arguments().values()
        self.watched = [x, y, *self.state]
        self.before = values(self.watched)
        ms.set_seed(seed)
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            try:
                result = self.function(x, y, i, scale=scale)
            except (ValueError, TypeError, IndexError, RuntimeError) as error:
                assert "has a bug" not in str(error), error
                return {"error": (type(error), str(error))}
        results = []
        seen = {"structure": flatten(result, results), "results": values(results)}
        seen |= {"state": values(self.watched), "draw": values([ops.rand(1)])}
        # A write to each result shows what it shares its elements with.
        # A graph may make a broadcast result contiguous, so eager mode says which those are.
        self.broadcast = broadcast or [0 in tensor.strides for tensor in results]
        for number, (tensor, is_broadcast) in enumerate(zip(results, self.broadcast, strict=False)):
            if tensor.size and not is_broadcast and number % 2:
                tensor[(0,) * tensor.ndim] = number
        return seen | {"printed": printed.getvalue(), "sharing": values(results + self.watched)}

    def undo(self):
        for tensor, array in zip(self.state, self.before[2:], strict=True):
            ops.assign(tensor, Tensor(array))


def values(tensors):
    # `asnumpy` on the tensor itself would share its memory, and so change what is tested.
    return [ops.stop_gradient(tensor).asnumpy() for tensor in tensors]


def agree(expected, found, tolerance):
    if not isinstance(expected, list):
        return expected == found
    for a, b in zip(expected, found, strict=True):
        if (a.shape, a.dtype) != (b.shape, b.dtype):
            return False
        if a.tobytes() == b.tobytes():
            continue
        scale = np.abs(a[np.isfinite(a)]).max(initial=1.0)
        if not np.allclose(a, b, rtol=0, atol=tolerance * scale, equal_nan=True):
            return False
        if not tolerance and (np.signbit(a) != np.signbit(b))[a == 0].any():
            return False
    return True


def check(seed):
    """Raises `AssertionError` if the two modes differ. Otherwise, counts what happened."""
    rng = random.Random(seed)
    ms.set_context(mode=ms.PYNATIVE_MODE, device_target=rng.choice(["CPU"] * 5 + ["Ascend"]))
    trial = World(seed, compiles=False)
    with contextlib.redirect_stdout(io.StringIO()):
        ms.set_seed(seed)
        source = Writer(rng, trial.names, trial.next_arguments(is_plain=True)).program()
    (driver,) = rng.choices([*DRIVERS], [8, 3, 2, 1, 1])
    eager, graph = World(seed, compiles=False), World(seed, compiles=True)
    eager.prepare(source, driver)
    graph.prepare(source, driver)
    # A gradient may add its terms up in another order. Everything else must agree to the bit.
    is_exact = driver == "call" and "grad" not in source
    tolerance = 0 if is_exact else 1e-9 if eager.dtype is np.float64 else 1e-3
    tolerance = 1e-2 if tolerance and "float16" in source else tolerance
    counts = Counter(programs=1, calls=CALLS)
    for call in range(CALLS):
        expected = eager.call(seed + call)
        found = graph.call(seed + call, eager.broadcast)
        where = f"seed {seed}, {driver}, call {call}, with {eager.arguments}:\n{source}"
        for name in expected:
            is_same = name in found and agree(expected[name], found[name], tolerance)
            assert is_same, f"{name} differs in {where}\n{expected[name]}\n{found.get(name, found)}"
        if "error" in found:
            counts["errors"] += 1
            may_be_eager = any(word in source for word in ("tolist", "asnumpy", "hook"))
            if driver in ("call", "gradient inside") and not may_be_eager:
                assert agree(graph.before, values(graph.watched), 0), f"a write stayed in {where}"
            eager.undo()
            graph.undo()
    history = ms.compilations(graph.compiled[0])
    is_whole = bool(history) and not any(entry.eager for entry in history)
    counts.update(whole=is_whole, traces=len(history), guarded=any(e.guards for e in history))
    return counts


def main(first, stop):
    counts, failures = Counter(), []
    for seed in range(first, stop):
        try:
            with contextlib.redirect_stderr(io.StringIO()), np.errstate(all="ignore"):
                counts += check(seed)
        except AssertionError as failure:
            failures.append(seed)
            print(failure, end="\n\n", flush=True)
    print(dict(counts), "failed:", failures)
    return bool(failures)


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]), int(sys.argv[2])))
