"""Sporeling's own magics."""

import linecache
import shlex
from collections.abc import Collection
from itertools import count

from IPython.core.error import UsageError
from IPython.core.interactiveshell import InteractiveShell

from sporeling import _profile, context
from sporeling._cli import status

_profiled_cells = count(1)


def mode(line: str) -> None:
    """Show or set the execution mode.

    %mode eager    operators run at once (PYNATIVE_MODE)
    %mode graph    calling a cell compiles it, and replays the graph (GRAPH_MODE)
    """
    if line.strip():
        context.set_context(mode=status.MODES[_choose("mode", line)])
    else:
        print(status.mode())


def device(line: str) -> None:
    """Show or set the device on which operators run: %device CPU, GPU or Ascend."""
    if line.strip():
        context.set_context(device_target=_choose("device", line))
    else:
        print(status.device())


def profile(line: str, cell: str) -> _profile.Profile:
    """Run the cell, and show what its operators cost by operator, cell and line.

    %%profile [--trace FILE]

    --trace FILE    also saves the timeline, which Perfetto opens

    The result is the profile, so `_.table("line", rows=None)` shows more.
    """
    match shlex.split(line):
        case []:
            path = None
        case ["--trace", path]:
            pass
        case _:
            raise UsageError("use %%profile, or %%profile --trace FILE")
    shell = InteractiveShell.instance()
    # The first line stays, so that lines have the numbers that the user sees.
    source = "\n" + shell.transform_cell(cell)
    name = f"<profiled cell {next(_profiled_cells)}>"
    linecache.cache[name] = (len(source), None, source.splitlines(keepends=True), name)
    code = compile(source, name, "exec")
    with _profile.profile() as result:
        exec(code, shell.user_global_ns, shell.user_ns)
    if path is not None:
        result.save_trace(path)
    return result


def rust(line: str, cell: str) -> None:
    """Run the cell as Rust, with Sporeling's engine in scope.

    %%rust [-i NAME]... [-o NAME]...

    -i x    gives Rust a copy of the Python tensor `x`
    -o y    gives Python a copy of the Rust tensor `y`, after the cell has run

    Variables and functions last between cells, and `:dep rand = "0.9"` adds a crate.
    """
    from sporeling import _rust_cells

    _rust_cells.run(line, cell, InteractiveShell.instance().user_ns)


CHOICES: dict[str, Collection[str]] = {"mode": status.MODES, "device": status.DEVICES}


def _choose(magic: str, line: str) -> str:
    word = line.partition("#")[0].strip().strip("'\"")
    for choice in CHOICES[magic]:
        if choice.lower() == word.lower():
            return choice
    raise UsageError(f"there is no {magic} '{word}'; use %{magic} {'|'.join(CHOICES[magic])}")
