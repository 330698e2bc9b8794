"""Runs rows of calls under whatever `import mindspore` gives, and records all that they show.

To cover another family of the API, add a file `NAME_rows.py` beside this one with a list `ROWS`.
`test_differential.py` runs every row here and on real MindSpore, and compares the records.

    python differential.py RESULTS.pickle [FAMILY ...]
"""

import faulthandler
import importlib
import inspect
import pickle
import sys
import zlib
from pathlib import Path

import numpy as np

SECONDS_FOR_A_ROW = 60


def real(*shape, low=-2.0, high=2.0, dtype=np.float32):
    return lambda rng: np.asarray(rng.uniform(low, high, shape), dtype)


def whole(*shape, low=0, high=3, dtype=np.int32):
    return lambda rng: np.asarray(rng.integers(low, high, shape), dtype)


def given(values, dtype=np.float32):
    return lambda rng: np.array(values, dtype)


class Row:
    """`source` is an expression that gives a cell, a primitive or a function.

    That is called on `inputs`, which `real`, `whole` and `given` describe. Recorded are its
    outputs, its parameters, and the gradients of those and of the float inputs. `differs` is the
    reason for a known difference, and makes the test require one.
    """

    def __init__(self, source, *inputs, gradients=True, tolerance=1e-4, differs=None):
        self.source, self.inputs, self.gradients = source, inputs, gradients
        self.tolerance, self.differs = tolerance, differs

    def __repr__(self):
        return self.source

    def record(self, ms):
        rng = np.random.default_rng(0)
        target = evaluated(self.source, ms)
        inputs = [ms.Tensor(draw(rng)) for draw in self.inputs]
        held = list(target.get_parameters()) if isinstance(target, ms.nn.Cell) else []
        weights = [parameter for parameter in held if parameter.requires_grad]
        for weight in weights:
            drawn = np.random.default_rng(zlib.crc32(weight.name.encode())).normal(
                size=weight.shape
            )
            weight.set_data(ms.Tensor(drawn / 2, weight.dtype))
        outputs = target(*inputs)
        found = {
            "outputs": plain(outputs),
            "parameters": [(p.name, p.requires_grad, plain(p)) for p in held],
        }
        positions = tuple(at for at, x in enumerate(inputs) if is_float(x))
        if self.gradients and (positions or weights):
            seeds = [ms.Tensor(rng.normal(size=y.shape), y.dtype) for y in floats(outputs)]

            def loss(*values):
                pairs = zip(floats(target(*values)), seeds, strict=True)
                return sum((y * seed).sum() for y, seed in pairs)

            found["gradients"] = plain(ms.grad(loss, positions or None, weights or None)(*inputs))
        return found


class Value(Row):
    """Records the value of an expression, or what a function of the module `ms` returns."""

    def __repr__(self):
        return self.source if isinstance(self.source, str) else self.label

    def __init__(self, source, *arguments, **options):
        super().__init__(source, **options)
        self.arguments = arguments
        if callable(source):
            self.label = f"{source.__name__}: {', '.join(map(str, arguments))}"

    def record(self, ms):
        if isinstance(self.source, str):
            return plain(evaluated(self.source, ms))
        return plain(self.source(ms, *self.arguments))


class Raises(Value):
    """Records the class of the error that a `Value` raises."""

    def record(self, ms):
        try:
            super().record(ms)
        except Exception as error:
            return type(error).__name__
        raise AssertionError("It raised nothing.")


def signature(ms, source):
    """The names and the plain defaults of a class's or a function's arguments."""
    target = evaluated(source, ms)
    is_class = isinstance(target, type)
    found = list(inspect.signature(target.__init__ if is_class else target).parameters.values())
    return [
        (each.name, each.default if isinstance(each.default, str | int | float | None) else "")
        for each in found[is_class:]
    ]


def evaluated(source, ms):
    """`source` may name `ms`, `np` and these members of `ms`."""
    members = [name for name in ("Tensor", "amp", "mint", "nn", "ops") if name in source]
    return eval(source, {"ms": ms, "np": np} | {name: getattr(ms, name, None) for name in members})


def plain(value):
    if isinstance(value, tuple | list):
        return [plain(each) for each in value]
    if isinstance(value, dict):
        return {key: plain(each) for key, each in value.items()}
    return np.array(value.asnumpy()) if hasattr(value, "asnumpy") else value


def is_float(value):
    return "Float" in str(getattr(value, "dtype", ""))


def floats(value):
    if isinstance(value, tuple | list):
        return [tensor for each in value for tensor in floats(each)]
    return [value] if is_float(value) else []


def rows(*families):
    """Every row, by a key that is the same in each process."""
    files = sorted(Path(__file__).parent.glob("*_rows.py"))
    return {
        f"{family}-{number}": row
        for family in families or [file.stem.removesuffix("_rows") for file in files]
        for number, row in enumerate(importlib.import_module(f"{family}_rows").ROWS)
    }


def main(results, *families):
    import mindspore as ms

    records = {}
    for key, row in rows(*families).items():
        # If a row hangs or crashes the process, the last lines of standard error name it.
        print(key, row, file=sys.stderr, flush=True)
        faulthandler.dump_traceback_later(SECONDS_FOR_A_ROW, exit=True)
        try:
            records[key] = row.record(ms)
        except Exception as error:
            records[key] = RuntimeError(f"{type(error).__name__}: {error}")
    Path(results).write_bytes(pickle.dumps(records))


if __name__ == "__main__":
    main(*sys.argv[1:])
