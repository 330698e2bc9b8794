"""A tensor: its type, its range, its numbers or a heat map, and its blocks if it is sharded.

Invariant: elements are read only through a `Glance`, so showing a tensor changes nothing.
"""

from __future__ import annotations

import math

import numpy as np

from sporeling import _native
from sporeling._display import Picture, heat, layout, words
from sporeling._display.markup import (
    BOLD,
    GREY,
    MONO,
    MUTED,
    NOTE,
    Colour,
    Html,
    badge,
    card,
    div,
    grid,
    row,
    span,
    swatch,
)
from sporeling._display.planes import Planes, index_of
from sporeling._native import Glance, Tensor
from sporeling.common.parameter import Parameter

# The range and the counts cover so many elements; a broadcast view can have trillions.
_MOST_SURVEYED = 1 << 28
# `repr` prints up to six items of each axis, which is too many for a tensor of many axes.
_MOST_PRINTED = 6**4
_WRAPPED = "flex-wrap:wrap;align-items:flex-start"


def draw(tensor: Tensor) -> Picture:
    heading, glance = _heading(tensor), Glance.of(tensor)
    if glance is None or tensor.size == 0:
        note = _why_no_values(tensor)
        return Picture(f"{_headline(tensor)}\n{note}", card(heading, div(NOTE, note)))
    values, lines = _Values(tensor, glance), [_headline(tensor)]
    spread = _spread(tensor, glance)
    if _repr_is_free(tensor, glance):
        lines = [repr(tensor)]
    else:
        lines += values.lines()
    if tensor.ndim == 0:
        heading += [span(MUTED, "="), span(f"{MONO};font-size:14px;{BOLD}", values.only())]
    parts: list[str] = [values.html()] if tensor.ndim else []
    if spread is not None:
        lines.append(spread.text)
        parts.append(spread.html)
    body = row(28, *parts, style=f"{_WRAPPED};row-gap:12px") if parts else ""
    return Picture("\n".join(lines), card(heading, body))


class _Values:
    """The elements that are drawn, and what is known of all the others."""

    def __init__(self, tensor: Tensor, glance: Glance) -> None:
        self._tensor, self._planes = tensor, Planes(tensor.shape)
        self._range, self._nans, self._infinities, self._odd = glance.survey(_MOST_SURVEYED)
        self._scale = heat.Scale(*(self._range or (0, 0)))
        positions = self._planes.positions()
        self._exact = np.array(glance.take(positions.ravel().tolist()), object)
        self._exact = self._exact.reshape(positions.shape)
        self._samples = self._exact.astype(np.float64)
        # A sample would miss a few NaNs among millions, and those are what people look for.
        if len(self._odd) == self._nans + self._infinities:
            for position, value in zip(self._odd, glance.take(self._odd), strict=True):
                if (place := self._planes.place_of(position)) is not None:
                    self._samples[place] = value

    def only(self) -> str:
        return words.number(self._exact.flat[0], {4: 7, 8: 15}.get(self._tensor.itemsize, 4))

    def lines(self) -> list[str]:
        if self._tensor.ndim == 0:
            return [self.only()]
        if self._planes.is_tiny:
            texts = [words.number(value) for value in self._exact.flat]
            numbers = np.array([text.rjust(max(map(len, texts))) for text in texts])
            return [np.array2string(numbers.reshape(self._tensor.shape), formatter={"all": str})]
        extent = " to ".join(map(words.number, self._range))
        facts = [extent and f"from {extent}", *self._odd_counts().values(), *self._caveats()]
        return [", ".join(filter(None, facts))]

    def html(self) -> Html:
        if len(set(self._range)) == 1 and not (self._planes.is_tiny or self._odd):
            return div(NOTE, " · ".join([f"all are {self.only()}", *self._caveats()]))
        figures = [
            div("", div(f"{MONO};{MUTED}", label) if label else "", self._plane(at))
            for at, label in enumerate(self._planes.labels())
        ]
        pictures = row(10, *figures, style=f"{_WRAPPED};max-width:760px;row-gap:4px")
        key: list[str] = [
            badge(colour, swatch(colour), text) for colour, text in self._odd_counts().items()
        ]
        if len(set(self._range)) == 2:
            key.insert(0, self._scale.legend())
        elif self._range and not self._planes.is_tiny:
            key.append(span(NOTE, f"the others are {words.number(self._range[0])}"))
        notes = self._caveats()
        if (shown := len(figures)) < self._planes.total:
            notes.append(f"the first {shown} of {self._planes.total:,} matrices")
        if self._planes.is_sampled:
            notes.append("sampled")
        key.append(span(NOTE, " · ".join(notes)) if notes else "")
        style = "align-items:center;flex-wrap:wrap;margin-top:6px;row-gap:2px"
        return div("", pictures, row(12, *key, style=style) if any(key) else "")

    def _plane(self, at: int) -> Html:
        if not self._planes.is_tiny:
            return self._scale.heat_map(self._samples[at], self._planes.cell)
        cells = [
            span(f"padding:1px 8px;background-color:{self._scale.fill(value)}", words.number(value))
            for value in self._exact[at].flat
        ]
        columns = " ".join(["max-content"] * self._exact.shape[2])
        return grid(columns, *cells, style=f"gap:2px;text-align:right;{MONO}")

    def _odd_counts(self) -> dict[Colour, str]:
        counts = [(heat.NAN, self._nans, "NaN"), (heat.INFINITY, self._infinities, "inf")]
        return {colour: f"{count:,} {kind}" for colour, count, kind in counts if count}

    def _caveats(self) -> list[str]:
        notes = []
        if self._odd and not self._planes.is_tiny:
            notes.append(f"first at {list(index_of(self._odd[0], self._tensor.shape))}")
        if self._tensor.size > _MOST_SURVEYED:
            notes.append(f"only the first {_MOST_SURVEYED:,} elements are counted")
        return notes


def _heading(tensor: Tensor) -> list[str]:
    title: list[str] = [span(BOLD, "Tensor")]
    flags: list[str] = []
    if isinstance(tensor, Parameter):
        title = [span(MUTED, "Parameter"), span(BOLD, words.name(tensor.name))]
        flags = [] if tensor.requires_grad else [badge(GREY, "not trained")]
    size = span(NOTE, words.size(tensor.nbytes)) if tensor.nbytes >= 1024 else ""
    kind = [badge(GREY, str(tensor.dtype)), badge(GREY, tensor.device)]
    return [*title, span(MONO, str(tensor.shape)), *kind, *flags, size]


def _headline(tensor: Tensor) -> str:
    if isinstance(tensor, Parameter):
        return f"{words.name(repr(tensor), 240)} on {tensor.device}"
    return f"Tensor(shape={list(tensor.shape)}, dtype={tensor.dtype}, device={tensor.device})"


def _why_no_values(tensor: Tensor) -> str:
    if tensor.size == 0:
        return "no elements"
    if tensor.has_init:
        return "not initialized yet: it takes no memory until it is used"
    return "no value: it stands for one while a graph is compiled"


def _repr_is_free(tensor: Tensor, glance: Glance) -> bool:
    """Whether `repr` shows the values, is short, and neither copies nor joins a trace."""
    is_short = math.prod(min(size, 6) for size in tensor.shape) <= _MOST_PRINTED
    is_plain = glance.ranks is None and tensor.device == "CPU" and not _native.is_tracing()
    return is_short and is_plain and not isinstance(tensor, Parameter)


def _spread(tensor: Tensor, glance: Glance) -> Picture | None:
    if glance.ranks is None:
        return None
    if (blocks := _native.rank_blocks(tensor)) is not None:
        return layout.draw(tensor.shape, tensor.itemsize, blocks)
    if _native.differs_by_rank(tensor):
        from sporeling.context import get_auto_parallel_context

        rank = get_auto_parallel_context("global_rank")
        note = f"each of {glance.ranks:,} ranks has a value of its own; this is rank {rank}'s"
    else:
        note = f"a view of a tensor that {glance.ranks:,} ranks hold"
    return Picture(note, div(NOTE, note))
