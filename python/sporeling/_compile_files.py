"""Writes the stages of a compiled program for `save_graphs`."""

from __future__ import annotations

import os
from contextlib import suppress
from itertools import count

from sporeling import _services, context
from sporeling._native import Program

_graph_numbers = count()


def save_graphs(program: Program) -> None:
    if not context.get_context("save_graphs"):
        return
    folder = context.get_context("save_graphs_path")
    os.makedirs(folder, exist_ok=True)
    graph = next(_graph_numbers)
    for position, (stage, text) in enumerate(_services.ask(program, "stages")):
        name = f"{position:02}_{stage.replace(' ', '_')}_{graph:04}.ir"
        write_atomically(os.path.join(folder, name), text.encode())


def write_atomically(path: str, contents: bytes) -> None:
    partial = f"{path}.{os.getpid()}.partial"
    try:
        with open(partial, "wb") as file:
            file.write(contents)
        os.replace(partial, path)
    finally:
        with suppress(FileNotFoundError):
            os.remove(partial)
