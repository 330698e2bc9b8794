"""The way to the notebook, and Python's standard streams and prompts led along it.

A forked child has none of the kernel's threads. It writes to the descriptors, which the kernel
reads, and its other messages are dropped.
"""

import builtins
import getpass
import io
import os
import sys
from typing import Any

from IPython.core.error import StdinNotImplementedError

from sporeling import _native

# `None` in a forked child.
kernel: _native.Kernel | None = None


def connect(listening: _native.Kernel) -> None:
    global kernel
    kernel = listening
    os.register_at_fork(after_in_child=_disconnect)
    sys.stdout, sys.stderr = _Stream(sys.stdout), _Stream(sys.stderr)
    builtins.input = _input
    getpass.getpass = _getpass


def _disconnect() -> None:
    global kernel
    kernel = None


class _Stream(io.TextIOBase):
    encoding = "utf-8"
    errors = "replace"

    def __init__(self, standard: Any) -> None:
        standard.reconfigure(encoding="utf-8", errors="replace", line_buffering=True)
        self._standard = standard
        self._descriptor: int = standard.fileno()
        self.name = standard.name
        self.buffer = io.FileIO(self._descriptor, "w", closefd=False)

    def write(self, text: str) -> int:
        if not isinstance(text, str):
            raise TypeError(f"write() argument must be str, not {type(text).__name__}")
        if kernel:
            kernel.write(self._descriptor, text)
        else:
            self._standard.write(text)
        return len(text)

    def flush(self) -> None:
        """The kernel sends text within moments, and sending it sooner would undo its batches."""
        if not self._standard.closed:
            self._standard.flush()

    def close(self) -> None:
        """It stays open, for the cells that follow."""

    def fileno(self) -> int:
        return self._descriptor

    def writable(self) -> bool:
        return True


def _input(prompt: object = "", /) -> str:
    """Asks for a line of text in the notebook."""
    return _ask(str(prompt), secret=False)


def _getpass(prompt: str = "Password: ", stream: object = None) -> str:
    """Asks for a line of text in the notebook, which hides it."""
    return _ask(prompt, secret=True)


def _ask(prompt: str, secret: bool) -> str:
    line = kernel.read_line(prompt, secret) if kernel else None
    if line is None:
        raise StdinNotImplementedError("input was asked for, but no front end is there to give it")
    return line
