"""The primitives with which a program writes an optimizer of its own, and their formulas.

Each writes its first inputs in place, and returns the first.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypeAlias

from sporeling._native import Tensor
from sporeling._operators import engine
from sporeling._operators.arguments import require_alike
from sporeling._operators.table import Table

table = Table()

Number: TypeAlias = Tensor | float


def averaged(old: Tensor, new: Tensor, kept: Number) -> Tensor:
    return old * kept + new * (1 - kept)


def own_rate(rate: Number, squares: Tensor) -> Tensor:
    """An element whose squares still sum to 0 has no gradient, so any finite rate will do."""
    return rate * engine.rsqrt(engine.select(squares == 0, 1, squares))


def ftrl(
    held: Sequence[Tensor], gradient: Tensor, rate: Number, l1: Number, l2: Number, power: Number
) -> tuple[Tensor, Tensor, Tensor]:
    """The next weight, sum of squares and linear term."""
    weight, squares = held[0], held[1] + engine.square(gradient)
    before, after = held[1] ** -power, squares**-power
    linear = held[2] + gradient - (after - before) / rate * weight
    solution = (engine.sign(linear) * l1 - linear) / (after / rate + 2 * l2)
    return engine.select(abs(linear) <= l1, 0, solution), squares, linear


def adadelta(
    held: Sequence[Tensor], gradient: Tensor, rate: Number, rho: float, epsilon: float
) -> tuple[Tensor, Tensor, Tensor]:
    """The next weight, mean squared gradient and mean squared step."""
    squares = averaged(held[1], engine.square(gradient), rho)
    step = engine.sqrt((held[2] + epsilon) / (squares + epsilon)) * gradient
    return held[0] - rate * step, squares, averaged(held[2], engine.square(step), rho)


def _write(owner: str, gradient: Tensor, *pairs: tuple[Tensor, Tensor]) -> tuple[Tensor, ...]:
    for target, _ in pairs:
        require_alike(owner, target, gradient)
    # A scalar of shape (1,) has given a value of no axes one.
    return tuple(engine.assign(target, engine.reshape(x, target.shape)) for target, x in pairs)


@table.row("ApplyGradientDescent")
def apply_gradient_descent(var: Tensor, alpha: Number, delta: Tensor) -> Tensor:
    """`var -= alpha * delta`."""
    return _write("ApplyGradientDescent", delta, (var, var - alpha * delta))[0]


@table.row("ApplyAdagrad", attributes="update_slots")
def apply_adagrad(
    var: Tensor, accum: Tensor, lr: Number, grad: Tensor, *, update_slots: bool = True
) -> tuple[Tensor, ...]:
    """One step of `nn.Adagrad`. Returns `var` and `accum`."""
    total = accum + engine.square(grad) if update_slots else accum
    return _write("ApplyAdagrad", grad, (var, var - own_rate(lr, total) * grad), (accum, total))


@table.row("ApplyRMSProp", attributes="use_locking")
def apply_rms_prop(
    var: Tensor,
    mean_square: Tensor,
    moment: Tensor,
    learning_rate: Number,
    grad: Tensor,
    decay: float,
    momentum: float,
    epsilon: float,
    *,
    use_locking: bool = False,
) -> Tensor:
    """One step of `nn.RMSProp`."""
    squares = averaged(mean_square, engine.square(grad), decay)
    step = moment * momentum + learning_rate * grad * engine.rsqrt(squares + epsilon)
    return _write("ApplyRMSProp", grad, (var, var - step), (mean_square, squares), (moment, step))[
        0
    ]


@table.row("ApplyFtrl", attributes="use_locking")
def apply_ftrl(
    var: Tensor,
    accum: Tensor,
    linear: Tensor,
    grad: Tensor,
    lr: Number,
    l1: Number,
    l2: Number,
    lr_power: Number,
    *,
    use_locking: bool = False,
) -> Tensor:
    """One step of `nn.FTRL`."""
    held = var, accum, linear
    return _write(
        "ApplyFtrl", grad, *zip(held, ftrl(held, grad, lr, l1, l2, lr_power), strict=True)
    )[0]


@table.row("Adam", attributes="use_locking use_nesterov")
def adam(
    var: Tensor,
    m: Tensor,
    v: Tensor,
    beta1_power: Number,
    beta2_power: Number,
    lr: Number,
    beta1: Number,
    beta2: Number,
    epsilon: Number,
    gradient: Tensor,
    *,
    use_locking: bool = False,
    use_nesterov: bool = False,
) -> tuple[Tensor, ...]:
    """One step of `nn.Adam`, given the powers of the betas. Returns `var`, `m` and `v`."""
    mean, square = averaged(m, gradient, beta1), averaged(v, engine.square(gradient), beta2)
    ahead = averaged(mean, gradient, beta1) if use_nesterov else mean
    rate = lr * (1 - beta2_power) ** 0.5 / (1 - beta1_power)
    moved = var - rate * ahead / (engine.sqrt(square) + epsilon)
    return _write("Adam", gradient, (var, moved), (m, mean), (v, square))


@table.row("AdamWeightDecay", attributes="use_locking")
def adam_weight_decay(
    var: Tensor,
    m: Tensor,
    v: Tensor,
    lr: Number,
    beta1: Number,
    beta2: Number,
    epsilon: Number,
    decay: Number,
    gradient: Tensor,
    *,
    use_locking: bool = False,
) -> tuple[Tensor, ...]:
    """One step of `nn.AdamWeightDecay`. Returns `var`, `m` and `v`."""
    mean, square = averaged(m, gradient, beta1), averaged(v, engine.square(gradient), beta2)
    moved = var - lr * (mean / (engine.sqrt(square) + epsilon) + decay * var)
    return _write("AdamWeightDecay", gradient, (var, moved), (m, mean), (v, square))


@table.row("SGD", attributes="dampening weight_decay nesterov")
def sgd(
    parameters: Tensor,
    gradient: Tensor,
    learning_rate: Number,
    accum: Tensor,
    momentum: Number,
    stat: Tensor,
    *,
    dampening: float = 0.0,
    weight_decay: float = 0.0,
    nesterov: bool = False,
) -> Tensor:
    """One step of `nn.SGD`. `stat` starts as ones, which mark the first step."""
    options = momentum, nesterov, dampening, weight_decay
    engine.apply_sgd(parameters, accum, stat, learning_rate, gradient, *options)
    return parameters
