"""Writes the files that the context asks for when a program is compiled."""

from __future__ import annotations

import os
from contextlib import suppress
from itertools import count

from sporeling import _services, context
from sporeling._native import Program

_graph_numbers = count()
_described = 0  # The `id` of the program that the strategy file describes.


def save_graphs(program: Program) -> None:
    if not context.get_context("save_graphs"):
        return
    folder = context.get_context("save_graphs_path")
    os.makedirs(folder, exist_ok=True)
    graph = next(_graph_numbers)
    for position, (stage, text) in enumerate(_services.ask(program, "stages")):
        name = f"{position:02}_{stage.replace(' ', '_')}_{graph:04}.ir"
        write_atomically(os.path.join(folder, name), text.encode())


def save_strategies(program: Program) -> None:
    global _described
    _services.ask(program, "save_files")
    _described = id(program)


def restore_strategies(program: Program) -> None:
    """Makes the strategy file describe `program` again, if a later compilation has replaced it."""
    if id(program) != _described and context.get_auto_parallel_context("strategy_ckpt_save_file"):
        save_strategies(program)


def write_atomically(path: str, contents: bytes) -> None:
    partial = f"{path}.{os.getpid()}.partial"
    try:
        with open(partial, "wb") as file:
            file.write(contents)
        os.replace(partial, path)
    finally:
        with suppress(FileNotFoundError):
            os.remove(partial)
