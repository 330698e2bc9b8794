"""Layers that pad. Their `padding` is one amount, or pairs from the last axis, as for `ops.pad`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, ClassVar

from sporeling import _checks
from sporeling._native import Tensor
from sporeling._operators.padding import pad
from sporeling._operators.table import Shape
from sporeling.nn.cell import Cell
from sporeling.ops import operations as P

__all__ = [
    "ConstantPad1d",
    "ConstantPad2d",
    "ConstantPad3d",
    "Pad",
    "ReflectionPad1d",
    "ReflectionPad2d",
    "ReflectionPad3d",
    "ReplicationPad1d",
    "ReplicationPad2d",
    "ReplicationPad3d",
    "ZeroPad2d",
]


class Pad(Cell):
    """Pads every axis, from the first, by its (before, after) in `paddings`.

    `mode` is `'CONSTANT'` for zeros, `'REFLECT'`, or `'SYMMETRIC'`, which repeats the edge.
    """

    def __init__(self, paddings: Sequence[Sequence[int]], mode: str = "CONSTANT") -> None:
        super().__init__()
        self.mode = _checks.choice("Pad", "mode", mode, ("CONSTANT", "REFLECT", "SYMMETRIC"))
        self.paddings = _checks.instance("Pad", "paddings", paddings, tuple)
        if any(not isinstance(pair, tuple | list) or len(pair) != 2 for pair in paddings):
            raise ValueError(f"For 'Pad', 'paddings' must hold pairs, but is {paddings}.")
        self.pad: Any = P.Pad(paddings) if mode == "CONSTANT" else P.MirrorPad(mode)

    def construct(self, x: Tensor) -> Any:
        return self.pad(x) if self.mode == "CONSTANT" else self.pad(x, self.paddings)


class _LastAxesPad(Cell):
    _axes: ClassVar[int]
    _mode: ClassVar[str]
    value: float | None = None

    def __init__(self, padding: Shape) -> None:
        super().__init__()
        owner, most = self.cls_name, 2 * self._axes
        amounts = padding if isinstance(padding, tuple | list) else [padding] * most
        if len(amounts) % 2 or len(amounts) > most:
            raise ValueError(
                f"For '{owner}', 'padding' must be an int or up to {self._axes} pairs in a row, "
                f"but is {padding}."
            )
        self.padding = tuple(_checks.integer(owner, "padding", amount) for amount in amounts)

    def construct(self, x: Tensor) -> Any:
        return pad(x, self.padding, self._mode, self.value)

    def extend_repr(self) -> str:
        return f"padding={self.padding}"


class _ConstantPad(_LastAxesPad):
    _mode = "constant"

    def __init__(self, padding: Shape, value: float) -> None:
        super().__init__(padding)
        _checks.number(self.cls_name, "value", value)
        self.value = value


class ConstantPad1d(_ConstantPad):
    """Pads the last axis with `value`."""

    _axes = 1


class ConstantPad2d(_ConstantPad):
    """Pads with `value`: (left, right, top, bottom)."""

    _axes = 2


class ConstantPad3d(_ConstantPad):
    """Pads with `value`: (left, right, top, bottom, front, back)."""

    _axes = 3


class ZeroPad2d(_LastAxesPad):
    """Pads with zeros: (left, right, top, bottom)."""

    _axes, _mode = 2, "constant"


class ReflectionPad1d(_LastAxesPad):
    """Pads the last axis with the mirror image, without repeating the edge."""

    _axes, _mode = 1, "reflect"


class ReflectionPad2d(_LastAxesPad):
    """Pads the last two axes with the mirror image, without repeating the edge."""

    _axes, _mode = 2, "reflect"


class ReflectionPad3d(_LastAxesPad):
    """Pads the last three axes with the mirror image, without repeating the edge."""

    _axes, _mode = 3, "reflect"


class ReplicationPad1d(_LastAxesPad):
    """Pads the last axis by repeating the edge."""

    _axes, _mode = 1, "replicate"


class ReplicationPad2d(_LastAxesPad):
    """Pads the last two axes by repeating the edge."""

    _axes, _mode = 2, "replicate"


class ReplicationPad3d(_LastAxesPad):
    """Pads the last three axes by repeating the edge."""

    _axes, _mode = 3, "replicate"
