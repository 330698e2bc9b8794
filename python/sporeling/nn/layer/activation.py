"""Activation functions as cells."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from sporeling import _checks, _limits
from sporeling._native import Function, Tensor
from sporeling._operators import activation_formulas as formulas
from sporeling.common.dtype import float32
from sporeling.common.parameter import Parameter
from sporeling.nn.cell import Cell
from sporeling.ops import operations as P

__all__ = [
    "CELU",
    "ELU",
    "GELU",
    "GLU",
    "FastGelu",
    "HShrink",
    "HSigmoid",
    "HSwish",
    "Hardtanh",
    "LeakyReLU",
    "LogSigmoid",
    "LogSoftmax",
    "Mish",
    "PReLU",
    "RReLU",
    "ReLU",
    "ReLU6",
    "SeLU",
    "SiLU",
    "Sigmoid",
    "SoftShrink",
    "Softmax",
    "Softmax2d",
    "Softmin",
    "Softsign",
    "Tanh",
    "Tanhshrink",
    "Threshold",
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
        _limits.require_room("PReLU", _checks.integer("PReLU", "channel", channel, 1))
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

    _function: Callable[..., Any]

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


class CELU(Cell):
    """`x` where it is positive, and `alpha * (exp(x / alpha) - 1)` elsewhere."""

    def __init__(self, alpha: float = 1.0) -> None:
        super().__init__()
        self.alpha = _checks.number("CELU", "alpha", alpha)

    def construct(self, x: Tensor) -> Any:
        return formulas.celu(x, self.alpha)


class SeLU(_Fixed):
    """A scaled `ELU` that keeps a mean of 0 and a variance of 1."""

    _function = staticmethod(formulas.selu)


class FastGelu(_Fixed):
    """`x * sigmoid(1.702 * x)`."""

    _function = staticmethod(formulas.fast_gelu)


class Tanhshrink(_Fixed):
    """`x - tanh(x)`."""

    _function = staticmethod(formulas.tanhshrink)


class GLU(Cell):
    """The first half along `axis`, times the sigmoid of the second."""

    def __init__(self, axis: int = -1) -> None:
        super().__init__()
        self.axis = _checks.integer("GLU", "axis", axis)

    def construct(self, x: Tensor) -> Any:
        return formulas.glu(x, self.axis)


class Softmin(Cell):
    """The softmax of `-x` over `axis`."""

    def __init__(self, axis: int = -1) -> None:
        super().__init__()
        self.axis = _checks.integer("Softmin", "axis", axis)

    def construct(self, x: Tensor) -> Any:
        return formulas.softmin(x, self.axis)


class Hardtanh(Cell):
    """`x`, kept between `min_val` and `max_val`."""

    def __init__(self, min_val: float = -1.0, max_val: float = 1.0) -> None:
        super().__init__()
        self.min_val = _checks.number("Hardtanh", "min_val", min_val)
        self.max_val = _checks.number("Hardtanh", "max_val", max_val, min_val)

    def construct(self, x: Tensor) -> Any:
        return formulas.hardtanh(x, self.min_val, self.max_val)


class HShrink(Cell):
    """0 within `lambd` of 0, and `x` elsewhere."""

    def __init__(self, lambd: float = 0.5) -> None:
        super().__init__()
        self.lambd = _checks.number("HShrink", "lambd", lambd)

    def construct(self, x: Tensor) -> Any:
        return formulas.hardshrink(x, self.lambd)


class SoftShrink(Cell):
    """`x`, moved towards 0 by `lambd` but not past it."""

    def __init__(self, lambd: float = 0.5) -> None:
        super().__init__()
        self.lambd = _checks.number("SoftShrink", "lambd", lambd, 0)

    def construct(self, x: Tensor) -> Any:
        return formulas.softshrink(x, self.lambd)


class Threshold(Cell):
    """`x` where it is above `threshold`, and `value` elsewhere."""

    def __init__(self, threshold: float, value: float) -> None:
        super().__init__()
        self.threshold = _checks.number("Threshold", "threshold", threshold)
        self.value = _checks.number("Threshold", "value", value)

    def construct(self, x: Tensor) -> Any:
        return formulas.threshold(x, self.threshold, self.value)


class RReLU(Cell):
    """`LeakyReLU` with a random slope for each element, also outside training."""

    def __init__(self, lower: float = 1 / 8, upper: float = 1 / 3) -> None:
        super().__init__()
        self.lower = _checks.number("RReLU", "lower", lower)
        self.upper = _checks.number("RReLU", "upper", upper, lower)

    def construct(self, x: Tensor) -> Any:
        return formulas.rrelu(x, self.lower, self.upper)


class Softmax2d(Cell):
    """The softmax over the channels of an image, or of a batch of them."""

    def __init__(self) -> None:
        super().__init__()

    def construct(self, x: Tensor) -> Any:
        if _checks.instance("Softmax2d", "x", x, Tensor).ndim not in (3, 4):
            raise ValueError(f"For 'Softmax2d', the input needs 3 or 4 axes, not shape {x.shape}.")
        return x.softmax(-3)


_BY_NAME = {name.lower(): globals()[name] for name in __all__ if name != "get_activation"}
_BY_NAME["fast_gelu"] = FastGelu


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


def read_activation(owner: str, activation: Any) -> Any:
    """A layer's `activation` argument, which is a name, a cell or None."""
    if isinstance(activation, str | None):
        return get_activation(activation, owner)
    if isinstance(activation, type) or not callable(activation):
        raise _checks.wrong_type(owner, "activation", "a name or a Cell", activation)
    return activation
