"""Sporeling's own magics."""

from collections.abc import Collection

from IPython.core.error import UsageError
from IPython.core.interactiveshell import InteractiveShell

from sporeling import context
from sporeling._cli import status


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
