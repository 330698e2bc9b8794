"""First values for parameters. A random or constant value takes no memory until it is used."""

from __future__ import annotations

import math
from collections.abc import Sequence
from numbers import Integral, Real
from typing import Any

from sporeling import _checks, _native
from sporeling._native import DType, Function, Tensor

__all__ = [
    "Constant",
    "Dirac",
    "HeNormal",
    "HeUniform",
    "Identity",
    "Initializer",
    "Normal",
    "One",
    "Orthogonal",
    "Sparse",
    "TruncatedNormal",
    "Uniform",
    "VarianceScaling",
    "XavierNormal",
    "XavierUniform",
    "Zero",
    "initializer",
]

_Shape = tuple[int, ...]

_full = Function("lazy_full")
_uniform = Function("lazy_uniform")
_normal = Function("lazy_normal")
_truncated_normal = Function("lazy_truncated_normal")

_FLOAT32 = _native.dtype("float32")
_FLOAT64 = _native.dtype("float64")
# The standard deviation of a unit normal distribution that is cut at -2 and 2.
_TRUNCATED_DEVIATION = 0.8796256610342398


class Initializer:
    """The base class. A subclass fills the NumPy array given to `_initialize(arr)` in place."""

    def __init__(self, **kwargs: object) -> None:
        self._kwargs = kwargs

    def __call__(self, arr: Any) -> None:
        self._initialize(arr)

    def _initialize(self, arr: Any) -> None:
        arr[...] = self._draw(arr.shape, _FLOAT64).asnumpy()

    def _draw(self, shape: _Shape, dtype: DType) -> Any:
        raise NotImplementedError(f"{type(self).__name__} must define '_initialize(self, arr)'.")

    def _tensor(self, shape: Sequence[int], dtype: DType | None) -> Any:
        dtype = _FLOAT32 if dtype is None else _native.dtype(dtype)
        if type(self)._initialize is Initializer._initialize:
            return self._draw(tuple(shape), dtype)
        # NumPy has no bfloat16.
        held = _FLOAT32 if dtype is _native.dtype("bfloat16") else dtype
        array = _full(tuple(shape), 0, held).asnumpy()
        self._initialize(array)
        return Tensor(array, dtype)


class Constant(Initializer):
    """Every element is `value`."""

    def __init__(self, value: float) -> None:
        super().__init__(value=value)
        self.value = value

    def _draw(self, shape: _Shape, dtype: DType) -> Any:
        return _full(shape, self.value, dtype)


class Zero(Constant):
    """Every element is 0."""

    def __init__(self) -> None:
        super().__init__(0)


class One(Constant):
    """Every element is 1."""

    def __init__(self) -> None:
        super().__init__(1)


class Uniform(Initializer):
    """Uniform between `-scale` and `scale`."""

    def __init__(self, scale: float = 0.07) -> None:
        super().__init__(scale=scale)
        self.scale = _checks.number("Uniform", "scale", scale, 0)

    def _draw(self, shape: _Shape, dtype: DType) -> Any:
        return _uniform(shape, -self.scale, self.scale, dtype)


class Normal(Initializer):
    """Normal, with the standard deviation as the first argument."""

    def __init__(self, sigma: float = 0.01, mean: float = 0.0) -> None:
        super().__init__(sigma=sigma, mean=mean)
        self.sigma = _checks.number("Normal", "sigma", sigma, 0)
        self.mean = _checks.number("Normal", "mean", mean)

    def _draw(self, shape: _Shape, dtype: DType) -> Any:
        return _normal(shape, self.mean, self.sigma, dtype)


class TruncatedNormal(Initializer):
    """Normal, kept between the values `a` and `b`. They are not multiples of `sigma`."""

    def __init__(
        self, sigma: float = 0.01, mean: float = 0.0, a: float = -2.0, b: float = 2.0
    ) -> None:
        super().__init__(sigma=sigma, mean=mean, a=a, b=b)
        self.sigma = _checks.number("TruncatedNormal", "sigma", sigma, 0, exclusive=True)
        self.mean = _checks.number("TruncatedNormal", "mean", mean)
        self.a = _checks.number("TruncatedNormal", "a", a)
        self.b = _checks.number("TruncatedNormal", "b", b, self.a, exclusive=True)

    def _draw(self, shape: _Shape, dtype: DType) -> Any:
        low, high = ((bound - self.mean) / self.sigma for bound in (self.a, self.b))
        return _truncated_normal(shape, self.mean, self.sigma, low, high, dtype)


class VarianceScaling(Initializer):
    """Zero mean, and a variance of `scale` over the fan that `mode` names."""

    def __init__(
        self, scale: float = 1.0, mode: str = "fan_in", distribution: str = "truncated_normal"
    ) -> None:
        super().__init__(scale=scale, mode=mode, distribution=distribution)
        owner = type(self).__name__
        self.scale = _checks.number(owner, "scale", scale, 0)
        self.mode = _checks.choice(owner, "mode", mode, ("fan_in", "fan_out", "fan_avg"))
        self.distribution = _checks.choice(
            owner,
            "distribution",
            distribution,
            ("uniform", "truncated_normal", "untruncated_normal"),
        )

    def _draw(self, shape: _Shape, dtype: DType) -> Any:
        fan_in, fan_out = _calculate_fan_in_and_fan_out(shape)
        fan = {"fan_in": fan_in, "fan_out": fan_out, "fan_avg": (fan_in + fan_out) / 2}[self.mode]
        deviation = math.sqrt(self.scale / max(fan, 1))
        if self.distribution == "uniform":
            bound = math.sqrt(3) * deviation
            return _uniform(shape, -bound, bound, dtype)
        if self.distribution == "untruncated_normal":
            return _normal(shape, 0.0, deviation, dtype)
        return _truncated_normal(shape, 0.0, deviation / _TRUNCATED_DEVIATION, -2.0, 2.0, dtype)


class XavierUniform(VarianceScaling):
    """Uniform within `gain * sqrt(6 / (fan_in + fan_out))`."""

    def __init__(self, gain: float = 1) -> None:
        super().__init__(gain**2, "fan_avg", "uniform")


class XavierNormal(VarianceScaling):
    """Normal with a deviation of `gain * sqrt(2 / (fan_in + fan_out))`."""

    def __init__(self, gain: float = 1) -> None:
        super().__init__(gain**2, "fan_avg", "untruncated_normal")


class HeUniform(VarianceScaling):
    """Uniform within `gain * sqrt(3 / fan)`, with the gain that suits `nonlinearity`."""

    def __init__(
        self, negative_slope: float = 0, mode: str = "fan_in", nonlinearity: str = "leaky_relu"
    ) -> None:
        super().__init__(_calculate_gain(nonlinearity, negative_slope) ** 2, mode, "uniform")


class HeNormal(VarianceScaling):
    """Normal with a deviation of `gain / sqrt(fan)`, with the gain that suits `nonlinearity`."""

    def __init__(
        self, negative_slope: float = 0, mode: str = "fan_in", nonlinearity: str = "leaky_relu"
    ) -> None:
        gain = _calculate_gain(nonlinearity, negative_slope)
        super().__init__(gain**2, mode, "untruncated_normal")


class Identity(Initializer):
    """Ones on the diagonal of a matrix."""

    def _initialize(self, arr: Any) -> None:
        import numpy as np

        if arr.ndim != 2:
            raise ValueError(f"For 'Identity', the shape must have 2 axes, but got {arr.shape}.")
        arr[...] = np.eye(*arr.shape)


class Orthogonal(Initializer):
    """A random matrix with orthonormal rows or columns, times `gain`. Later axes are flattened."""

    def __init__(self, gain: float = 1.0) -> None:
        super().__init__(gain=gain)
        self.gain = _checks.number("Orthogonal", "gain", gain)

    def _initialize(self, arr: Any) -> None:
        import numpy as np

        if arr.ndim < 2:
            raise ValueError(f"For 'Orthogonal', the shape needs 2 axes or more: got {arr.shape}.")
        rows, columns = arr.shape[0], math.prod(arr.shape[1:])
        tall = _normal((max(rows, columns), min(rows, columns)), 0.0, 1.0, _FLOAT64).asnumpy()
        q, r = np.linalg.qr(tall)
        q *= self.gain * np.sign(np.diag(r))  # Without the signs, QR favours some matrices.
        arr[...] = (q if rows >= columns else q.T).reshape(arr.shape)


class Dirac(Initializer):
    """Filters that pass each channel of a group through unchanged, by a 1 at their centre."""

    def __init__(self, groups: int = 1) -> None:
        super().__init__(groups=groups)
        self.groups = _checks.integer("Dirac", "groups", groups, 1)

    def _initialize(self, arr: Any) -> None:
        if not 3 <= arr.ndim <= 5 or len(arr) % self.groups:
            raise ValueError(
                f"For 'Dirac', the shape needs 3 to 5 axes, and {self.groups} groups must divide "
                f"the first, but got {arr.shape}."
            )
        arr[...], filters = 0, len(arr) // self.groups
        centre = [size // 2 for size in arr.shape[2:]]
        for first in range(0, len(arr), filters):
            for channel in range(min(filters, arr.shape[1])):
                arr[first + channel, channel, *centre] = 1


class Sparse(Initializer):
    """A normal matrix, with the share `sparsity` of each column, rounded up, set to 0."""

    def __init__(self, sparsity: float, sigma: float = 0.01) -> None:
        super().__init__(sparsity=sparsity, sigma=sigma)
        self.sparsity = _checks.number("Sparse", "sparsity", sparsity, 0, 1)
        self.sigma = _checks.number("Sparse", "sigma", sigma, 0)

    def _initialize(self, arr: Any) -> None:
        if arr.ndim != 2:
            raise ValueError(f"For 'Sparse', the shape must have 2 axes, but got {arr.shape}.")
        places = _uniform(arr.shape, 0.0, 1.0, _FLOAT64).asnumpy().argsort(0)
        arr[...] = _normal(arr.shape, 0.0, self.sigma, _FLOAT64).asnumpy()
        arr[places < math.ceil(self.sparsity * len(arr))] = 0


_BY_NAME: dict[str, type[Initializer]] = {
    "zeros": Zero,
    "ones": One,
    "uniform": Uniform,
    "normal": Normal,
    "truncated_normal": TruncatedNormal,
    "variance_scaling": VarianceScaling,
    "xavier_uniform": XavierUniform,
    "xavier_normal": XavierNormal,
    "he_uniform": HeUniform,
    "he_normal": HeNormal,
    "dirac": Dirac,
    "identity": Identity,
    "orthogonal": Orthogonal,
}


def initializer(
    init: Tensor | Initializer | str | float,
    shape: Sequence[int] | int | None = None,
    dtype: object = _FLOAT32,
) -> Tensor:
    """A tensor of `shape`, from an initializer, its name, or a number. A tensor passes through."""
    sizes = (shape,) if isinstance(shape, Integral) else shape
    if isinstance(init, Tensor):
        if isinstance(sizes, tuple | list) and tuple(sizes) != init.shape:
            raise ValueError(
                f"For 'initializer', 'init' has shape {init.shape}, but 'shape' is {shape}."
            )
        return init
    if not isinstance(sizes, tuple | list):
        raise _checks.wrong_type("initializer", "shape", "an int, a tuple or a list", shape)
    checked = tuple(_checks.integer("initializer", "shape", size, 1) for size in sizes)
    value: Tensor = _as_initializer(init)._tensor(checked, _native.dtype(dtype))
    return value


def _as_initializer(init: object) -> Initializer:
    if isinstance(init, Initializer):
        return init
    if isinstance(init, Real):
        return Constant(init)  # type: ignore[arg-type]
    if not isinstance(init, str):
        expected = "a Tensor, a number, a name or an Initializer"
        raise _checks.wrong_type("initializer", "init", expected, init)
    for name, kind in _BY_NAME.items():
        if init.lower() in (name, kind.__name__.lower()):
            return kind()
    raise ValueError(
        f"For 'initializer', no initializer is named {init!r}." + _checks.suggestion(init, _BY_NAME)
    )


def _calculate_fan_in_and_fan_out(shape: Sequence[int]) -> tuple[int, int]:
    if len(shape) < 2:
        raise ValueError(f"Fan-in and fan-out need 2 axes or more, but the shape is {shape}.")
    window = math.prod(shape[2:])
    return shape[1] * window, shape[0] * window


def _calculate_gain(nonlinearity: str, param: float | None = None) -> float:
    slope = 0.01 if param is None else param
    linear = ["linear", "sigmoid", "conv1d", "conv2d", "conv3d"]
    linear += ["conv_transpose1d", "conv_transpose2d", "conv_transpose3d"]
    gains = dict.fromkeys(linear, 1.0)
    gains |= {"tanh": 5 / 3, "relu": math.sqrt(2), "leaky_relu": math.sqrt(2 / (1 + slope**2))}
    return gains[_checks.choice("initializer", "nonlinearity", nonlinearity, gains)]
