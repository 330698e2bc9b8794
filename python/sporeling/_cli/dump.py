"""`sporeling dump`, which lists a tensor dump or compares two."""

import argparse
import math
import os
from typing import NoReturn

from sporeling import _native
from sporeling._cli.usage import UsageError

_FOUND_SOMETHING = 1
_CANNOT_READ = 2
_FOLDER = "a dump's folder, or that of one of its ranks or iterations"


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(f"dump: {message}")


def run(arguments: list[str]) -> tuple[str, int]:
    """The command's output and its exit status."""
    given = _parser().parse_args(arguments)
    try:
        if given.command == "show":
            return _native.show_dump(given.folder), 0
        is_clean, text = _native.diff_dumps(given.a, given.b, given.rtol, given.atol)
    except (OSError, ValueError, MemoryError) as error:
        # The rest of the message is the line that called the engine, which is none of the user's.
        _Parser().exit(_CANNOT_READ, f"sporeling: {str(error).splitlines()[0]}\n")
    return text, 0 if is_clean else _FOUND_SOMETHING


def _parser() -> _Parser:
    parser = _Parser(prog="sporeling dump", description="Reads tensor dumps.")
    commands = parser.add_subparsers(dest="command", required=True, metavar="{show,diff}")
    show = commands.add_parser("show", help="list each kernel, its line and its tensors")
    show.add_argument("folder", metavar="DIR", type=os.path.abspath, help=_FOLDER)
    diff = commands.add_parser(
        "diff",
        help="name the first kernel at which two runs part, or where a NaN first appears",
        epilog="The exit status is 0 if the runs agree and hold no NaN, 1 if not, and 2 if they "
        "cannot be compared.",
    )
    diff.add_argument("a", metavar="A", type=os.path.abspath, help=_FOLDER)
    diff.add_argument("b", metavar="B", type=os.path.abspath, help="another")
    for name, kind, default in ("--rtol", "relative", 1e-5), ("--atol", "absolute", 1e-6):
        diff.add_argument(
            name, type=_tolerance, default=default, help=f"the {kind} tolerance ({default})"
        )
    return parser


def _tolerance(text: str) -> float:
    try:
        if 0 <= (tolerance := float(text)) < math.inf:
            return tolerance
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"'{text}' is not a number from 0 up")
