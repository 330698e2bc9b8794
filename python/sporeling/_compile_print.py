"""Makes `print` inside a compiled function print on every call.

While a trace is taken, the builtin is a function that writes down what it was given. The tensors
among that become further results of the graph, and each replay prints them once it has ended.
"""

from __future__ import annotations

import builtins
import sys
from _thread import allocate_lock
from collections.abc import Callable, Iterator
from functools import lru_cache
from types import CodeType
from typing import Any, NamedTuple

from sporeling import _glue, _native, _services, _state
from sporeling._native import Function, Tensor
from sporeling._structure import Structure, flatten, rebuild

_abandon = Function("abandon_trace")
_snapshot = Function("stop_gradient")

# Stands around the number of a tensor in an f-string, on its way to `print`.
_MARK = "\ue000"
_plain_print: Callable[..., None] = builtins.print
_printers = 0
_lock = allocate_lock()


class Line(NamedTuple):
    """One call of `print`. Each value is made of texts, and of tensors with their formats."""

    values: list[list[str | tuple[Structure, str]]]
    options: dict[str, Any]
    is_error: bool

    def show(self, tensors: Iterator[Tensor]) -> None:
        texts = [
            "".join(
                p if isinstance(p, str) else format(rebuild(p[0], tensors), p[1]) for p in parts
            )
            for parts in self.values
        ]
        _plain_print(*texts, **{"file": sys.stderr if self.is_error else None, **self.options})


class Printer:
    """The calls of `print` in one trace. If `at_once`, they also print while it is taken."""

    def __init__(self, at_once: bool) -> None:
        self.lines: list[Line] = []
        self.tensors: list[Tensor] = []
        self.at_once = at_once
        self.formatted: list[tuple[Tensor, str]] = []
        self._streams = sys.stdout, sys.stderr

    def __enter__(self) -> None:
        global _plain_print, _printers
        with _lock:
            _printers += 1
            if builtins.print is not print_:
                _plain_print, builtins.print = builtins.print, print_

    def __exit__(self, *_: object) -> None:
        global _printers
        with _lock:
            _printers -= 1
            if not _printers and builtins.print is print_:
                builtins.print = _plain_print

    def add(self, values: tuple[object, ...], options: dict[str, Any]) -> None:
        file = options.pop("file", None)
        file = sys.stdout if file is None else file
        if file is not self._streams[0] and file is not self._streams[1]:
            _abandon("prints to a file")
        if not _native.is_tracing():
            options["file"] = file
        tensors: list[Tensor] = []
        parts = [[*self._parts(value, tensors)] for value in values]
        line = Line(parts, options, file is not self._streams[0])
        tensors = [*map(_snapshot, tensors)]
        if self.at_once:
            line.show(_services.call("glimpse", tensor) for tensor in tensors)
        self.lines.append(line)
        self.tensors += tensors

    def show_texts(self) -> None:
        """Prints what needs no graph, after the function has failed."""
        for line in self.lines:
            if all(isinstance(part, str) for parts in line.values for part in parts):
                line.show(iter(()))

    def _parts(self, value: object, tensors: list[Tensor]) -> Iterator[str | tuple[Structure, str]]:
        if self.formatted and type(value) is str:
            for position, piece in enumerate(value.split(_MARK)):
                if position % 2:
                    tensor, spec = self.formatted[int(piece)]
                    yield flatten(tensor, tensors), spec
                else:
                    yield piece
            return
        from sporeling.common.parameter import Parameter

        before = len(tensors)
        structure = flatten(value, tensors, kept=Parameter)
        yield (structure, "") if len(tensors) > before else str(value)


def _printer() -> Printer | None:
    recording = _state.thread.recording
    return None if recording is None else recording.printer


def print_(*values: object, **options: Any) -> None:
    """The builtin `print`, which a trace that is being taken writes down."""
    if (printer := _printer()) is None or _glue.is_ours(sys._getframe(1)):
        _plain_print(*values, **options)
    else:
        printer.add(values, options)


def print_lines(values: tuple[object, ...]) -> None:
    if (printer := _printer()) is None:
        print(*values, sep="\n")
    else:
        printer.add(values, {"sep": "\n"})


def format_tensor(self: Tensor, spec: str) -> str:
    """As `str`. With a format such as `.3f`, the one element in that format."""
    if (printer := _printer()) is not None and builtins.print is print_:
        frame = sys._getframe(1)
        if "print" not in frame.f_globals and _feeds_print(frame.f_code, frame.f_lasti):
            printer.formatted.append((_snapshot(self), spec))
            return f"{_MARK}{len(printer.formatted) - 1}{_MARK}"
    return format(self.item(), spec) if spec else str(self)


@lru_cache(maxsize=256)
def _feeds_print(code: CodeType, offset: int) -> bool:
    """Whether the instruction formats a part of an f-string that goes straight into `print`."""
    from dis import get_instructions, stack_effect

    steps = [*get_instructions(code)]
    first, *later = (step for step in steps if step.offset >= offset)
    above = 0  # How many values lie on top of the text.
    for step in later if first.opname.startswith("FORMAT_") else ():
        if "JUMP" in step.opname:
            break
        above += stack_effect(step.opcode, step.arg)
        if step.opname == "BUILD_STRING":
            above = max(above, 0)
        elif above <= 0 and step.opname not in ("KW_NAMES", "NOP", "EXTENDED_ARG"):
            loads = (s for s in steps if s.opname in ("LOAD_GLOBAL", "LOAD_NAME"))
            starts = [s.positions[::2] for s in loads if s.argval == "print" and s.positions]
            return "CALL" in step.opname and bool(step.positions and step.positions[::2] in starts)
    return False
