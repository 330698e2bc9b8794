"""Padding: with a constant, or with the tensor's own edges."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from sporeling import _checks
from sporeling._native import Tensor
from sporeling._operators import engine
from sporeling._operators.arguments import checked_tensor
from sporeling._operators.selection import narrow
from sporeling._operators.table import Table

table = Table()

Amounts = Sequence[Sequence[int]]


@table.row(function="pad")
def pad(
    input_x: Tensor,
    padding: Sequence[int] | Tensor,
    mode: str = "constant",
    value: Tensor | float | None = None,
) -> Tensor:
    """Pads the last axes. `padding` is (before, after) for the last one, then the one before it.

    `mode` is `'constant'`, `'reflect'`, `'replicate'` or `'circular'`. A negative amount crops.
    """
    _checks.choice("pad", "mode", mode, ("constant", "reflect", "replicate", "circular"))
    if mode != "constant" and value is not None and (isinstance(value, Tensor) or value != 0):
        raise ValueError(f"For 'pad', 'value' needs mode='constant', not {mode!r}.")
    flat = _listed("pad", padding)
    rank = checked_tensor("pad", input_x).ndim
    if len(flat) % 2 or len(flat) > 2 * rank:
        raise ValueError(
            f"For 'pad', 'padding' needs a pair for each of up to {rank} axes, but is {padding}."
        )
    pairs = [flat[at : at + 2] for at in range(0, len(flat), 2)]
    amounts = [(0, 0)] * (rank - len(pairs)) + pairs[::-1]
    return padded("pad", input_x, amounts, mode, 0 if value is None else value)


@table.row("Pad", attributes="paddings")
def pad_primitive(input_x: Tensor, *, paddings: Amounts) -> Tensor:
    """Adds zeros. `paddings` is (before, after) for each axis, from the first."""
    return padded("Pad", input_x, _for_each_axis("Pad", input_x, paddings), "constant")


@table.row("PadV3", attributes="mode paddings_contiguous")
def pad_v3(
    x: Tensor,
    paddings: Sequence[int] | Tensor,
    constant_value: Tensor | float | None = None,
    *,
    mode: str = "constant",
    paddings_contiguous: bool = True,
) -> Tensor:
    """`pad`, where `'edge'` replicates. Unless contiguous, all amounts before come first."""
    _checks.choice("PadV3", "mode", mode, ("constant", "reflect", "edge", "circular"))
    flat = _listed("PadV3", paddings)
    if not paddings_contiguous:
        flat = [flat[at // 2 + at % 2 * (len(flat) // 2)] for at in range(len(flat))]
    return pad(x, flat, "replicate" if mode == "edge" else mode, constant_value)


@table.row("MirrorPad", "mirror_pad", attributes="mode")
def mirror_pad(input_x: Tensor, paddings: Amounts | Tensor, mode: str = "REFLECT") -> Tensor:
    """Pads each axis with its mirror image. Only `'SYMMETRIC'` repeats the edge."""
    _checks.choice("MirrorPad", "mode", mode, ("REFLECT", "SYMMETRIC"))
    amounts = _for_each_axis("MirrorPad", input_x, paddings)
    return padded("MirrorPad", input_x, amounts, mode.lower())


def _listed(owner: str, amounts: Any) -> Any:
    if isinstance(amounts, Tensor):
        return amounts.tolist()
    if not isinstance(amounts, tuple | list):
        raise _checks.wrong_type(owner, "padding", "a tuple", amounts)
    return amounts


def _for_each_axis(owner: str, x: Tensor, paddings: object) -> Amounts:
    pairs = [_listed(owner, pair) for pair in _listed(owner, paddings)]
    if len(pairs) != checked_tensor(owner, x).ndim or any(len(pair) != 2 for pair in pairs):
        raise ValueError(
            f"For '{owner}', 'paddings' needs a pair for each axis of {x.shape}, but is {pairs}."
        )
    return [[_checks.integer(owner, "paddings", amount, 0) for amount in pair] for pair in pairs]


def padded(owner: str, x: Tensor, amounts: Amounts, mode: str, value: Any = 0) -> Tensor:
    result = x
    for axis, pair in enumerate(amounts):
        before, after = (_checks.integer(owner, "padding", amount) for amount in pair)
        size = x.shape[axis]
        kept = size + min(before, 0) + min(after, 0)
        limits = {"reflect": size - 1, "symmetric": size, "circular": kept}
        most = limits.get(mode) if size or mode == "constant" else 0
        if kept < 0 or (most is not None and max(before, after) > most):
            raise ValueError(
                f"For '{owner}', axis {axis} of shape {x.shape} is too short for the padding "
                f"{(before, after)} in mode {mode!r}."
            )
        pieces = [result if kept == size else narrow(result, axis, max(-before, 0), kept)]
        # A crop comes before wrapping around, but after mirroring.
        source = pieces[0] if mode == "circular" else result
        if before > 0:
            pieces.insert(0, _border(source, axis, before, mode, value, is_front=True))
        if after > 0:
            pieces.append(_border(source, axis, after, mode, value, is_front=False))
        if before or after:
            result = engine.concat(pieces, axis)
    return engine.copy(x) if result is x else result


def _border(x: Tensor, axis: int, width: int, mode: str, value: Any, is_front: bool) -> Tensor:
    size = x.shape[axis]
    shape = (*x.shape[:axis], width, *x.shape[axis + 1 :])
    if mode == "constant" and isinstance(value, Tensor):
        return engine.broadcast_to(engine.reshape(engine.cast(value, x.dtype), ()), shape)
    if mode == "constant":
        return engine.full(shape, value, x.dtype)
    if mode == "replicate":
        return engine.broadcast_to(narrow(x, axis, 0 if is_front else size - 1, 1), shape)
    if mode == "circular":
        return narrow(x, axis, size - width if is_front else 0, width)
    skipped = int(mode == "reflect")
    start = skipped if is_front else size - skipped - width
    return engine.flip(narrow(x, axis, start, width), (axis,))
