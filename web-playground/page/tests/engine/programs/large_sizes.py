"""Puts sizes near the edge of 32 bits in place of each int in the operator table's calls."""

import numpy as np
from operator_cases import CASES, DRAWS, WRITES
from operator_harness import Case, tensors

import sporeling as ms

EDGES = [(1 << 31) - 1, 1 << 31, (1 << 32) - 1, (1 << 32) + 2, -(1 << 31)]


def variants(value):
    """`value` with one of its ints replaced by each edge in turn."""
    if type(value) is int:
        yield from EDGES
    elif isinstance(value, tuple | list):
        for at, item in enumerate(value):
            yield from (type(value)([*value[:at], v, *value[at + 1 :]]) for v in variants(item))


def calls():
    for case in CASES + WRITES + DRAWS:
        for args, values in variants((case.args, tuple(case.kwargs.values()))):
            yield Case(case.name, None, *args, **dict(zip(case.kwargs, values, strict=True)))


def run(start=0):
    """Gives the number of calls. Any may be refused, but none may stop the engine."""
    for number, case in list(enumerate(calls()))[start:]:
        try:
            case.operator()(*tensors(case.arrays(np.random.default_rng(0))))
        except (ValueError, TypeError, IndexError, OverflowError, RuntimeError, MemoryError):
            try:
                ms.Tensor(0)
            except RuntimeError as error:
                raise AssertionError(f"call {number}, {case} {case.args} {case.kwargs}") from error
    return number + 1
