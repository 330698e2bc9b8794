"""Seeded random programs with random valid strategies, compared with one device.

To run a range of seeds: `sporeling run tests/sharding/random_programs.py FIRST STOP`.
"""

import sys
from math import prod

import numpy as np
from numpy.testing import assert_allclose
from random_draft import Draft
from random_stages import STAGES

import sporeling as ms
from sporeling import nn, ops

RANKS = (2, 3, 4, 6, 8)
MOST_ELEMENTS = 4096
SEMI_AUTO = {"parallel_mode": "semi_auto_parallel"}
ZERO = {**SEMI_AUTO, "enable_parallel_optimizer": True}
SEARCHES = "dynamic_programming", "recursive_programming", "sharding_propagation"
# Their count shares no factor with that of `RANKS`, so seeds reach every pair.
CONTEXTS = [
    *[SEMI_AUTO] * 11,
    *({**ZERO, "parallel_optimizer_config": {"optimizer_level": f"level{n}"}} for n in (1, 2, 3)),
    *({"parallel_mode": "auto_parallel", "search_mode": search} for search in SEARCHES),
]


class Program(nn.Cell):
    """Gives a loss that every element of every loose end weighs on, and the last value."""

    def __init__(self, seed, ranks, stages, dtype):
        super().__init__()
        d = Draft(seed, ranks, dtype)
        x = d.call(ops.Mul(), f"{d.letters(0)} " * 2, 0, d.weight(*d.shape(0)))
        chain = [x]
        for _ in range(d.choose([3, 4, 5, 6])):
            x = d.choose(stages)(d, chain[-1] if d.flip(0.8) else d.choose(chain))
            x = d.tamed(x)
            if 1 < prod(d.shape(x)) <= MOST_ELEMENTS:
                chain.append(x)
        loose = [at for at in range(len(d.values)) if at not in d.operands]
        self.ends = [(at, d.normal(d.shape(at))) for at in loose]
        self.steps, self.x = d.steps, d.values[0]
        self.weights, self.state = ms.ParameterTuple(d.weights), ms.ParameterTuple(d.state)

    def construct(self, x):
        values = [x]
        for function, operands in self.steps:
            values.append(function(*(values[at] for at in operands)))
        return sum((values[at] * weights).mean() for at, weights in self.ends), values[-1]


class Step(nn.Cell):
    def __init__(self, program):
        super().__init__(auto_prefix=False)
        self.program, self.update = program, nn.Momentum(program.weights, 0.01, 0.9)
        self.differentiate = ms.value_and_grad(program, 0, program.weights, has_aux=True)

    def construct(self, x):
        results, (of_input, of_weights) = self.differentiate(x)
        self.update(of_weights)
        return *results, of_input, *of_weights


def train(seed, stages, dtype, **context):
    """The values and gradients of two steps, then the weights and the running statistics."""
    ms.reset_auto_parallel_context()
    ms.set_seed(seed)
    ranks = RANKS[seed % len(RANKS)]
    program = Program(seed, ranks, stages, dtype)
    step = Step(program)
    if context:
        ms.set_auto_parallel_context(device_num=ranks, full_batch=True, **context)
    results = [*step(program.x), *step(program.x), *program.weights, *program.state]
    return [result.asnumpy() for result in results]


def check(seed, stages=STAGES, dtype=ms.float64, tolerance=1e-9):
    context = CONTEXTS[seed % len(CONTEXTS)]
    expected = train(seed, stages, dtype)
    for found, wanted in zip(train(seed, stages, dtype, **context), expected, strict=True):
        assert np.isfinite(wanted).all()
        scale = max(1, np.abs(wanted).max(initial=0))
        assert_allclose(found, wanted, rtol=0, atol=tolerance * scale, strict=True)


if __name__ == "__main__":
    seeds, failed = range(*map(int, sys.argv[1:])), 0
    for seed in seeds:
        try:
            check(seed)
        except Exception as error:
            failed += 1
            print(
                f"seed {seed}: {type(error).__name__}: {' '.join(str(error).split())[:400]}",
                flush=True,
            )
    print(f"{len(seeds) - failed} of {len(seeds)} programs agree with one device")
    sys.exit(failed > 0)
