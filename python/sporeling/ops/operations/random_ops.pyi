# Written by scripts/describe_api.py. Do not edit.
# ruff: noqa
# mypy: disable-error-code="override"
"""Primitives that draw random numbers."""

from collections.abc import Sequence
from sporeling._native import Tensor
from sporeling.ops.primitive import Primitive

class Multinomial(Primitive):
    """`multinomial` with replacement.

    Call it as `Multinomial(...)(x, num_samples)`.
    """

    seed: int
    seed2: int
    dtype: object
    def __init__(self, seed: int = 0, seed2: int = 0, dtype: object = ...) -> None: ...
    def __call__(self, x: Tensor, num_samples: int) -> Tensor: ...

class RandomCategorical(Primitive):
    """Draws indices of each row, with the row's softmax as their probabilities.

    Call it as `RandomCategorical(...)(logits, num_sample)`.
    """

    dtype: object
    def __init__(self, dtype: object = ...) -> None: ...
    def __call__(self, logits: Tensor, num_sample: int, seed: int = 0) -> Tensor: ...

class StandardNormal(Primitive):
    """Normal float32 draws with mean 0 and standard deviation 1.

    Call it as `StandardNormal(...)(shape)`.
    """

    seed: int
    seed2: int
    def __init__(self, seed: int = 0, seed2: int = 0) -> None: ...
    def __call__(self, shape: int | Sequence[int]) -> Tensor: ...

class TruncatedNormal(Primitive):
    """Standard normal draws that lie within 2 of zero.

    Call it as `TruncatedNormal(...)(shape)`.
    """

    dtype: object
    seed: int
    seed2: int
    def __init__(self, dtype: object = ..., seed: int = 0, seed2: int = 0) -> None: ...
    def __call__(self, shape: Tensor | int | Sequence[int]) -> Tensor: ...

class UniformInt(Primitive):
    """Uniform int32 draws from [`minval`, `maxval`).

    Call it as `UniformInt(...)(shape, minval, maxval)`.
    """

    seed: int
    seed2: int
    def __init__(self, seed: int = 0, seed2: int = 0) -> None: ...
    def __call__(
        self, shape: int | Sequence[int], minval: Tensor | int, maxval: Tensor | int
    ) -> Tensor: ...

class UniformReal(Primitive):
    """Uniform float32 draws from [0, 1).

    Call it as `UniformReal(...)(shape)`.
    """

    seed: int
    seed2: int
    def __init__(self, seed: int = 0, seed2: int = 0) -> None: ...
    def __call__(self, shape: int | Sequence[int]) -> Tensor: ...

__all__ = [
    "Multinomial", "RandomCategorical", "StandardNormal", "TruncatedNormal", "UniformInt",
    "UniformReal"
]  # fmt: skip
