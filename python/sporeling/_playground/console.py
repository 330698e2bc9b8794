"""Runs the playground's programs and console entries in one namespace, without IPython."""

from __future__ import annotations

import ast
import builtins
import io
import json
import linecache
import os
import re
import sys
import time
from collections.abc import Callable
from importlib import invalidate_caches
from itertools import count
from traceback import walk_tb
from types import ModuleType
from typing import Any, NoReturn

from sporeling import _display, _dump, context
from sporeling._cli import alias, tracebacks
from sporeling._playground.files import Folder
from sporeling._playground.output import Host, Screen, Stream

_PROGRAM = "main.py"
_MOST_ERROR_CHARACTERS = 20_000
_NAP_SECONDS = 0.02
_nap = time.sleep


class Console:
    """Takes over the process: its streams and its `__main__`. Answers are JSON text."""

    def __init__(self, host: Host) -> None:
        self.files = Folder(os.getcwd())
        self._screen = Screen(host)
        self._streams = _NoInput(), Stream(host, "stdout"), Stream(host, "stderr")
        self._environment = dict(os.environ)
        self._numbers = count(1)
        self._program = ""  # The file name of the editor's last run.

        main = sys.modules["__main__"] = ModuleType("__main__")
        self._namespace = vars(main)
        self._namespace["__file__"] = _PROGRAM
        alias.install()
        sys.argv = [_PROGRAM]
        sys.path.insert(0, self.files.path)
        sys.dont_write_bytecode = True
        vars(time)["sleep"] = _sleep
        vars(builtins)["display"] = _display.front_end = self._screen.display

    def run_program(self, source: str) -> str:
        """Runs the editor's text. Variables stay, but no earlier setting changes its meaning."""
        # Functions of earlier runs live on, and keep their own lines under their own name.
        self._program = f"run-{next(self._numbers)}/{_PROGRAM}"
        return self._execute(source, self._program, self._restore_settings)

    def run_entry(self, source: str) -> str:
        return self._execute(source, f"<console {next(self._numbers)}>", invalidate_caches)

    def complete(self, line: str, program: str) -> str:
        from sporeling._playground import completion

        return json.dumps(completion.complete(line, program, self._namespace))

    def describe(self, name: str, program: str) -> str:
        from sporeling._playground import completion

        return json.dumps(completion.describe(name, program, self._namespace))

    def _execute(self, source: str, file: str, prepare: Callable[[], None]) -> str:
        sys.stdin, sys.stdout, sys.stderr = self._streams
        lines = [line + "\n" for line in source.split("\n")]
        linecache.cache[file] = (len(source), None, lines, file)
        try:
            prepare()
            self._evaluate(source, file)
        except BaseException as error:
            if not (isinstance(error, SystemExit) and error.code in (None, 0)):
                return json.dumps(self._failure(error))
        return "null"

    def _evaluate(self, source: str, file: str) -> None:
        """As in a notebook, a last expression shows unless a semicolon follows it."""
        tree = compile(source, file, "exec", ast.PyCF_ONLY_AST, dont_inherit=True)
        assert isinstance(tree, ast.Module)
        last = tree.body.pop() if tree.body and isinstance(tree.body[-1], ast.Expr) else None
        statements = compile(tree, file, "exec", dont_inherit=True)
        if not isinstance(last, ast.Expr):
            exec(statements, self._namespace)
            return
        expression = compile(ast.Expression(last.value), file, "eval", dont_inherit=True)
        exec(statements, self._namespace)
        if (value := eval(expression, self._namespace)) is not None:
            vars(builtins)["_"] = value
            rest = source.split("\n")[(last.end_lineno or 1) - 1].encode()[last.end_col_offset :]
            if not rest.lstrip().startswith(b";"):
                self._screen.display(value)

    def _restore_settings(self) -> None:
        context.reset_auto_parallel_context()
        context._reset()
        if communication := sys.modules.get("sporeling.communication"):
            communication.release()
        os.environ.clear()
        os.environ.update(self._environment)
        _dump.is_due()  # It ends the last dump, so that the next one counts from 0 again.
        self.files.enter()

    def _failure(self, error: BaseException) -> dict[str, Any]:
        text = tracebacks.report(error, colour=False)
        message = _message(error)
        line = self._line_of(error, message)
        if self._program:
            text, message = (part.replace(self._program, _PROGRAM) for part in (text, message))
        name = type(error).__name__
        return {
            "kind": "interrupt" if isinstance(error, KeyboardInterrupt) else "error",
            "summary": _shorten(f"{name}: {message}" if message else name),
            "traceback": _shorten(text.rstrip() + _advice(error)),
            "line": line,
        }

    def _line_of(self, error: BaseException, message: str) -> int | None:
        """The editor's line that is nearest to the fault."""
        if not self._program:
            return None
        if isinstance(error, SyntaxError) and error.filename == self._program:
            return error.lineno
        # A compiled step fails at its call, and the engine names the operator's line.
        if named := re.search(rf"{re.escape(self._program)}:(\d{{1,9}})", message):
            return int(named[1])
        frames = walk_tb(error.__traceback__)
        lines = [line for frame, line in frames if frame.f_code.co_filename == self._program]
        return lines[-1] if lines else None


class _NoInput(io.TextIOBase):
    def read(self, size: int | None = -1) -> NoReturn:
        raise EOFError("the playground has no standard input; drop a file on the page instead")

    readline = read


def _sleep(seconds: float, /) -> None:
    """Sleeps in naps, since nothing can interrupt the browser's own `time.sleep`."""
    end = time.monotonic() + seconds
    _nap(min(seconds, _NAP_SECONDS))
    while (rest := end - time.monotonic()) > 0:
        _nap(min(rest, _NAP_SECONDS))


def _message(error: BaseException) -> str:
    try:
        return str(error.msg if isinstance(error, SyntaxError) else error)
    except Exception:
        return ""


def _advice(error: BaseException) -> str:
    if isinstance(error, MemoryError):
        return "\nThat is too large for this tab. Use smaller tensors, or `del` some."
    if isinstance(error, ModuleNotFoundError) and "." not in (error.name or "."):
        return "\nThe playground has Sporeling, NumPy, the standard library and the files you add."
    return ""


def _shorten(text: str) -> str:
    half = _MOST_ERROR_CHARACTERS // 2
    return text if len(text) <= 2 * half else f"{text[:half]}\n…\n{text[-half:]}"
