"""Shows how far training is: a curve in a notebook, a bar on a terminal, and plain lines elsewhere.

The bar and the lines go to standard error.

Invariant: while the bar is on the screen, whatever Python prints to the terminal erases it first.
"""

from __future__ import annotations

import os
import sys
import threading
from collections.abc import Iterable
from contextlib import suppress
from time import monotonic
from typing import Any, Self, TextIO

from sporeling._display import shell_shows_html
from sporeling.train.callback._callback import mean_loss

# Seconds until the first report, and between later ones.
_CURVE_TIMES = (0.2, 0.25)
_BAR_TIMES = (1.0, 0.1)
_LINE_TIMES = (10.0, 30.0)
_BAR_CELLS = 24
_ERASE_LINE = "\r\x1b[K"


class Progress:
    """A context manager, told of each step.

    Outside a notebook, a run that ends before the first report is silent.
    """

    def __init__(self, steps: int, last_epoch: int) -> None:
        self._steps, self._last_epoch = steps, last_epoch
        self._curve = self._screen = None
        if shell_shows_html():
            from sporeling._display.curve import LiveCurve

            self._curve, times = LiveCurve(steps), _CURVE_TIMES
        elif _is_terminal(sys.stderr):
            self._screen, times = _Screen(), _BAR_TIMES
        else:
            times = _LINE_TIMES
        delay, self._interval = times
        self._start = self._first_step_end = monotonic()
        self._next_report = self._start + delay
        self._has_reported = False
        self._done = self._epoch = 0
        self._outputs: object = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if self._screen:
            self._screen.close()
        time = _duration(monotonic() - self._start)
        if self._curve and self._done > 1:
            self._curve.show(self._summary(f"stopped after {time}" if kind else f"took {time}"))
        elif self._has_reported and kind is None:
            _say(self._summary(f"took {time}"))

    def step(self, epoch: int, outputs: object) -> None:
        self._done += 1
        self._epoch, self._outputs = epoch, outputs
        if self._curve and (loss := mean_loss(outputs)) is not None:
            self._curve.add(self._done, loss)
        now = monotonic()
        if self._done == 1:
            self._first_step_end = now  # It compiles, so it says little about the others.
        elif now >= self._next_report and self._done < self._steps:
            self._next_report, self._has_reported = now + self._interval, True
            pace = (now - self._first_step_end) / (self._done - 1)
            summary = self._summary(f"{_duration(pace * (self._steps - self._done))} left")
            if self._curve:
                self._curve.show(summary)
            elif self._screen:
                self._screen.show(self._done / self._steps, summary)
            else:
                _say(summary)
        elif self._screen:
            self._screen.restore()

    def _summary(self, time: str) -> str:
        parts = [f"epoch {self._epoch}/{self._last_epoch}", f"step {self._done}/{self._steps}"]
        if (loss := mean_loss(self._outputs)) is not None:
            parts.append(f"loss {loss:.4g}")
        return ", ".join([*parts, time])


class _Screen:
    """The terminal's last line."""

    def __init__(self) -> None:
        self._terminal = sys.stderr
        self._lock = threading.RLock()  # A dataset's callbacks print from another thread.
        self._guards: dict[str, _Guard] = {}
        self._line = ""
        self._is_drawn = self._is_mid_line = False

    def show(self, share: float, summary: str) -> None:
        if not self._guards:
            for name in ("stdout", "stderr"):
                if _is_terminal(stream := getattr(sys, name)):
                    self._guards[name] = _Guard(stream, self)
                    setattr(sys, name, self._guards[name])
        width = self._columns() - 1  # A line that wraps could not be erased.
        cells = min(_BAR_CELLS, width - len(summary) - 3)
        bar = f"[{'#' * int(share * cells):-<{cells}}] " if cells >= 5 else ""
        self._line = (bar + summary)[-width:]
        self._draw()

    def restore(self) -> None:
        if self._line and not self._is_drawn:
            self._draw()

    def write(self, stream: TextIO, text: str) -> int:
        with self._lock:
            if text:
                self._erase()
                self._is_mid_line = not text.endswith("\n")
            return stream.write(text)

    def close(self) -> None:
        with self._lock:
            self._erase()
        for name, guard in self._guards.items():
            if getattr(sys, name) is guard:
                setattr(sys, name, guard.stream)

    def _draw(self) -> None:
        with self._lock:
            if not self._is_mid_line:
                self._is_drawn = True
                self._send(f"\r{self._line}\x1b[K")

    def _erase(self) -> None:
        if self._is_drawn:
            self._is_drawn = False
            self._send(_ERASE_LINE)

    def _send(self, text: str) -> None:
        with suppress(OSError):  # Training outlives its terminal.
            self._terminal.write(text)
            self._terminal.flush()

    def _columns(self) -> int:
        try:
            return max(2, os.get_terminal_size(self._terminal.fileno()).columns or 80)
        except (OSError, ValueError):
            return 80


class _Guard:
    """Stands in for a stream that shares the terminal with the bar."""

    def __init__(self, stream: TextIO, screen: _Screen) -> None:
        self.stream, self._screen = stream, screen

    def write(self, text: str) -> int:
        return self._screen.write(self.stream, text)

    def writelines(self, lines: Iterable[str]) -> None:
        self.write("".join(lines))

    def __getattr__(self, name: str) -> Any:
        return getattr(self.stream, name)


def _is_terminal(stream: Any) -> bool:
    return hasattr(stream, "isatty") and stream.isatty() and os.environ.get("TERM") != "dumb"


def _say(text: str) -> None:
    if sys.stderr is not None:
        with suppress(OSError):
            print(text, file=sys.stderr, flush=True)


def _duration(seconds: float) -> str:
    minutes, seconds = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    return f"{hours}:{minutes:02}:{seconds:02}" if hours else f"{minutes}:{seconds:02}"
