"""Activation functions as cells."""

from __future__ import annotations

from typing import Any

from sporeling import _checks
from sporeling._native import Function, Tensor
from sporeling.common.dtype import float32
from sporeling.common.parameter import Parameter
from sporeling.nn.cell import Cell
from sporeling.ops import operations as P

__all__ = [
    "ELU",
    "GELU",
    "HSigmoid",
    "HSwish",
    "LeakyReLU",
    "LogSigmoid",
    "LogSoftmax",
    "Mish",
    "PReLU",
    "ReLU",
    "ReLU6",
    "SiLU",
    "Sigmoid",
    "Softmax",
    "Softsign",
    "Tanh",
    "get_activation",
]

_elu = Function("elu")
_gelu = Function("gelu")
_leaky_relu = Function("leaky_relu")


class ReLU(Cell):
    """`max(x, 0)`."""

    def __init__(self) -> None:
        super().__init__()
        self.relu = P.ReLU()

    def construct(self, x: Tensor) -> Any:
        return self.relu(x)


class Sigmoid(Cell):
    """`1 / (1 + exp(-x))`."""

    def __init__(self) -> None:
        super().__init__()
        self.sigmoid = P.Sigmoid()

    def construct(self, x: Tensor) -> Any:
        return self.sigmoid(x)


class Tanh(Cell):
    """The hyperbolic tangent."""

    def __init__(self) -> None:
        super().__init__()
        self.tanh = P.Tanh()

    def construct(self, x: Tensor) -> Any:
        return self.tanh(x)


class PReLU(Cell):
    """`x` where it is positive, and else `x` times its channel's slope, which starts as `w`."""

    def __init__(self, channel: int = 1, w: float | list[float] | Tensor = 0.25) -> None:
        super().__init__()
        _checks.integer("PReLU", "channel", channel, 1)
        if not isinstance(w, list | Tensor):
            w = [_checks.number("PReLU", "w", w)] * channel
        slopes = w if isinstance(w, Tensor) else Tensor(w, float32)
        if slopes.shape != (channel,):
            raise ValueError(f"For 'PReLU', 'w' must have shape ({channel},), not {slopes.shape}.")
        self.w = Parameter(slopes, "a")
        self.prelu = P.PReLU()

    def construct(self, x: Tensor) -> Any:
        return self.prelu(x, self.w.type_as(x))


class Softmax(Cell):
    """`exp(x)`, divided by its sum over `axis`."""

    def __init__(self, axis: int = -1) -> None:
        super().__init__()
        self.softmax = P.Softmax(axis)

    def construct(self, x: Tensor) -> Any:
        return self.softmax(x)


class LogSoftmax(Cell):
    """The logarithm of the softmax over `axis`."""

    def __init__(self, axis: int = -1) -> None:
        super().__init__()
        self.log_softmax = P.LogSoftmax(axis)

    def construct(self, x: Tensor) -> Any:
        return self.log_softmax(x)


class GELU(Cell):
    """`x` times the normal distribution function of `x`; by default in its tanh approximation."""

    def __init__(self, approximate: bool = True) -> None:
        super().__init__()
        self.approximate = _checks.instance("GELU", "approximate", approximate, bool)
        self.gelu = P.GeLU()

    def construct(self, x: Tensor) -> Any:
        return self.gelu(x) if self.approximate else _gelu(x, False)


class LeakyReLU(Cell):
    """`x` where it is positive, and `alpha * x` elsewhere."""

    def __init__(self, alpha: float = 0.2) -> None:
        super().__init__()
        self.alpha = _checks.number("LeakyReLU", "alpha", alpha)

    def construct(self, x: Tensor) -> Any:
        return _leaky_relu(x, self.alpha)


class ELU(Cell):
    """`x` where it is positive, and `alpha * (exp(x) - 1)` elsewhere."""

    def __init__(self, alpha: float = 1.0) -> None:
        super().__init__()
        self.alpha = _checks.number("ELU", "alpha", alpha)

    def construct(self, x: Tensor) -> Any:
        return _elu(x, self.alpha)


class _Fixed(Cell):
    """An activation without settings."""

    _function: Function

    def __init__(self) -> None:
        super().__init__()

    def construct(self, x: Tensor) -> Any:
        return self._function(x)


class ReLU6(_Fixed):
    """`x`, kept between 0 and 6."""

    _function = Function("relu6")


class SiLU(_Fixed):
    """`x * sigmoid(x)`."""

    _function = Function("silu")


class HSigmoid(_Fixed):
    """`relu6(x + 3) / 6`."""

    _function = Function("hsigmoid")


class HSwish(_Fixed):
    """`x * relu6(x + 3) / 6`."""

    _function = Function("hswish")


class Mish(_Fixed):
    """`x * tanh(log(1 + exp(x)))`."""

    _function = Function("mish")


class Softsign(_Fixed):
    """`x / (1 + abs(x))`."""

    _function = Function("softsign")


class LogSigmoid(_Fixed):
    """`log(sigmoid(x))`."""

    _function = Function("logsigmoid")


_BY_NAME = {name.lower(): globals()[name] for name in __all__ if name != "get_activation"}


def get_activation(name: str | None, prim_name: str | None = None) -> Cell | None:
    """A new activation cell for its lower-case name, such as `"relu"`. `None` gives `None`."""
    if name is None:
        return None
    if name not in _BY_NAME:
        raise KeyError(
            f"For '{prim_name or 'get_activation'}', the activation must be one of "
            f"{list(_BY_NAME)}, but got {name!r}.{_checks.suggestion(name, _BY_NAME)}"
        )
    activation: Cell = _BY_NAME[name]()
    return activation
