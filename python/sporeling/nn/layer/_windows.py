"""Layers over sliding windows, other than convolution and the largest or mean element."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, ClassVar

from sporeling import _checks
from sporeling._native import Tensor
from sporeling._operators import engine, images, patches, pools
from sporeling._operators.arguments import require_rank
from sporeling._operators.table import Shape
from sporeling.nn.cell import Cell

__all__ = ["LPPool1d", "LPPool2d", "MaxUnpool1d", "MaxUnpool2d", "MaxUnpool3d", "Unfold"]


class _LPPool(Cell):
    _pool: ClassVar[Callable[..., Any]]

    def __init__(
        self,
        norm_type: float,
        kernel_size: Shape,
        stride: Shape | None = None,
        ceil_mode: bool = False,
    ) -> None:
        super().__init__()
        self.norm_type, self.kernel_size = norm_type, kernel_size
        self.stride, self.ceil_mode = stride, ceil_mode

    def construct(self, x: Tensor) -> Any:
        return type(self)._pool(x, self.norm_type, self.kernel_size, self.stride, self.ceil_mode)


class LPPool1d(_LPPool):
    """The `norm_type`-norm of each window along the last axis, as `ops.lp_pool1d`."""

    _pool = pools.lp_pool1d


class LPPool2d(_LPPool):
    """The `norm_type`-norm of each window of the last two axes, as `ops.lp_pool2d`."""

    _pool = pools.lp_pool2d


class _MaxUnpool(Cell):
    _unpool: ClassVar[Callable[..., Any]]

    def __init__(self, kernel_size: Shape, stride: Shape | None = None, padding: Shape = 0) -> None:
        super().__init__()
        self.kernel_size, self.stride, self.padding = kernel_size, stride, padding

    def construct(
        self, x: Tensor, indices: Tensor, output_size: Sequence[int] | None = None
    ) -> Any:
        window = self.kernel_size, self.stride, self.padding
        return type(self)._unpool(x, indices, *window, output_size)


class MaxUnpool1d(_MaxUnpool):
    """Takes the results and the indices of `MaxPool1d`, and puts each back among zeros."""

    _unpool = pools.max_unpool1d


class MaxUnpool2d(_MaxUnpool):
    """Takes the results and the indices of `MaxPool2d`, and puts each back among zeros."""

    _unpool = pools.max_unpool2d


class MaxUnpool3d(_MaxUnpool):
    """Takes the results and the indices of `MaxPool3d`, and puts each back among zeros."""

    _unpool = pools.max_unpool3d


class Unfold(Cell):
    """Lays each window out along the channels, by row, then column, then channel.

    `ksizes`, `strides` and `rates` are (1, rows, columns, 1). `padding` is `'valid'` or `'same'`.
    """

    def __init__(
        self,
        ksizes: Sequence[int],
        strides: Sequence[int],
        rates: Sequence[int],
        padding: str = "valid",
    ) -> None:
        super().__init__()
        named = {"ksizes": ksizes, "strides": strides, "rates": rates}
        for name, sizes in named.items():
            if not isinstance(sizes, tuple | list):
                raise _checks.wrong_type("Unfold", name, "a tuple", sizes)
            if len(sizes) != 4 or (sizes[0], sizes[3]) != (1, 1):
                raise ValueError(f"For 'Unfold', '{name}' must be (1, rows, columns, 1): {sizes}.")
        self._window = tuple(images.pair("Unfold", name, n[1:3]) for name, n in named.items())
        self.padding = images.checked_mode("Unfold", padding, ("valid", "same"))

    def construct(self, input_x: Tensor) -> Any:
        require_rank("Unfold", input_x, (4,))
        (batch, channels, *planes), (sizes, steps, gaps) = input_x.shape, self._window
        axes = [*zip(planes, sizes, steps, gaps, strict=True)]
        sides = [patches.same_padding(*axis) if self.padding == "same" else (0, 0) for axis in axes]
        columns = patches.unfold(input_x, sizes, gaps, sides[0] + sides[1], steps)
        counts = [
            (length + sum(ends) - gap * (size - 1) - 1) // step + 1
            for (length, size, step, gap), ends in zip(axes, sides, strict=True)
        ]
        split = engine.reshape(columns, (batch, channels, sizes[0] * sizes[1], *counts))
        return engine.flatten(engine.swapaxes(split, 1, 2), 1, 2)
