"""The loss of a training run as a curve. Its memory and its picture do not grow with the run."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from sporeling._display import Picture, heat, show_replaceably, words
from sporeling._display.markup import (
    BLUE,
    BOLD,
    GREY,
    MONO,
    MUTED,
    NOTE,
    Html,
    badge,
    card,
    div,
    drawing,
    grid,
    span,
    swatch,
    tint,
)

_WIDTH, _HEIGHT, _MARGIN = 520, 160, 6
_MOST_POINTS = 200
# Positive losses that span more than this ratio get a logarithmic axis.
_WIDEST_LINEAR = 100
_SPARKS = "▁▂▃▄▅▆▇█"
_MOST_SPARKS = 50


@dataclass
class _Point:
    """The finite losses of neighbouring steps."""

    step: int
    least: float
    most: float
    mean: float
    count: int = 1

    def absorb(self, later: _Point) -> None:
        self.step, self.count = later.step, self.count + later.count
        self.least, self.most = min(self.least, later.least), max(self.most, later.most)
        share = later.count / self.count
        self.mean = (1 - share) * self.mean + share * later.mean


class LossCurve:
    """The line is the mean of neighbouring steps, and the band around it their range."""

    def __init__(self, steps: int) -> None:
        self._planned_steps = steps
        self._steps_a_point = 1
        self._points: dict[int, _Point] = {}
        self._first_not_finite: int | None = None

    def add(self, step: int, loss: float) -> None:
        """Takes the loss of a step, counted from 1."""
        while step > self._steps_a_point * _MOST_POINTS:
            self._steps_a_point *= 2
            finer, self._points = self._points, {}
            for point in finer.values():
                self._pool(point)
        if math.isfinite(loss):
            self._pool(_Point(step, loss, loss, loss))
        elif self._first_not_finite is None:
            self._first_not_finite = step

    def _pool(self, point: _Point) -> None:
        pooled = self._points.setdefault((point.step - 1) // self._steps_a_point, point)
        if pooled is not point:
            pooled.absorb(point)

    @property
    def _steps(self) -> int:
        """The axis grows with the run, so the start of a long one is no mere dot."""
        return min(self._planned_steps, self._steps_a_point * _MOST_POINTS)

    def draw(self, summary: str) -> Picture:
        heading: list[str] = [span(BOLD, "Training"), span("", summary)]
        lines = [summary]
        if self._first_not_finite is not None:
            lines.append(f"the loss is first not finite at step {self._first_not_finite:,}")
            heading.append(badge(heat.NAN, swatch(heat.NAN), lines[-1]))
        if not self._points:
            return Picture("\n".join(lines), card(heading))
        points = list(self._points.values())
        axis = _Axis(min(point.least for point in points), max(point.most for point in points))
        sparks = points[:: math.ceil(len(points) / _MOST_SPARKS)]
        lines.append("".join(_SPARKS[round(7 * axis.share(point.mean))] for point in sparks))
        return Picture("\n".join(lines), card(heading, self._chart(points, axis)))

    def _chart(self, points: list[_Point], axis: _Axis) -> Html:
        def y(loss: float) -> float:
            return _HEIGHT - _MARGIN - axis.share(loss) * (_HEIGHT - 2 * _MARGIN)

        def path(chosen: list[_Point], loss: Callable[[_Point], float]) -> str:
            return " ".join(f"{self._x(point.step):.1f},{y(loss(point)):.1f}" for point in chosen)

        blue, last = tint(BLUE, 1), points[-1]
        rules = "".join(f"M0 {round(y(tick)) + 0.5}H{_WIDTH}" for tick in axis.ticks)
        band = f"{path(points, lambda p: p.most)} {path(points[::-1], lambda p: p.least)}"
        shapes = [
            f'<path d="{rules}" stroke="{tint(GREY, 0.25)}"/>',
            f'<polygon points="{band}" fill="{tint(BLUE, 0.22)}"/>',
            f'<polyline points="{path(points, lambda p: p.mean)}" stroke="{blue}" '
            'stroke-width="1.8" stroke-linejoin="round"/>',
            f'<circle cx="{self._x(last.step):.1f}" cy="{y(last.mean):.1f}" r="3" fill="{blue}"/>',
        ]
        if self._first_not_finite is not None:
            mark = f"M{self._x(self._first_not_finite):.1f} 0V{_HEIGHT}"
            shapes.append(f'<path d="{mark}" stroke="{tint(heat.NAN, 1)}" stroke-dasharray="4 3"/>')
        # Labels are text of the page, since an image cannot take the theme's colour.
        labels = [words.number(tick) for tick in axis.ticks]
        placed = [
            span(f"position:absolute;right:0;top:{round(y(tick)) - 10}px", label)
            for tick, label in zip(axis.ticks, labels, strict=True)
        ]
        margin = f"position:relative;height:{_HEIGHT}px;width:{7 * max(map(len, labels)) + 2}px"
        caption = "loss by step" + (", log scale" if axis.is_logarithmic else "")
        steps = span(MONO, "1"), span("", caption), span(MONO, f"{self._steps:,}")
        return grid(
            "max-content auto",
            div(f"{margin};{MONO};font-size:11px;{MUTED}", *placed),
            drawing(shapes, (_WIDTH, _HEIGHT), "loss curve"),
            div(""),
            div(f"display:flex;justify-content:space-between;{NOTE}", *steps),
            style="column-gap:8px",
        )

    def _x(self, step: int) -> float:
        return _MARGIN + (step - 1) / max(self._steps - 1, 1) * (_WIDTH - 2 * _MARGIN)


class _Axis:
    """The range of the losses, with round numbers to label. A linear one is widened to them."""

    def __init__(self, least: float, most: float) -> None:
        self.is_logarithmic = least > 0 and most > _WIDEST_LINEAR * least
        self._place: Callable[[float], float] = math.log10 if self.is_logarithmic else float
        # Beyond these bounds a float64 has no room for the round numbers.
        low, high = (min(max(self._place(end), -1e300), 1e300) for end in (least, most))
        rough = max(high - low, 1e-3 * abs(high), 1e-300 if high else 1) / 5
        unit = 10.0 ** math.floor(math.log10(max(rough, 1) if self.is_logarithmic else rough))
        step = next(unit * times for times in (1, 2, 5, 10) if unit * times >= rough)
        first = math.floor(low / step)
        places = [at * step for at in range(first, max(math.ceil(high / step), first + 1) + 1)]
        if self.is_logarithmic:
            self._low, self._high = low, high
            self.ticks = [10.0**at for at in places if low <= at <= high]
        else:
            self._low, self._high, self.ticks = places[0], places[-1], places

    def share(self, loss: float) -> float:
        return min(max((self._place(loss) - self._low) / (self._high - self._low), 0), 1)


class LiveCurve(LossCurve):
    """A curve in one output of a notebook, which each `show` replaces."""

    _handle: Any = None

    def show(self, summary: str) -> None:
        bundle = self.draw(summary).bundle()
        if self._handle is None:
            self._handle = show_replaceably(bundle)
        else:
            self._handle.update(bundle, raw=True)
