"""`%%rust`: cells that run in a program of their own, which is built on first use.

Nothing imports this package until such a cell runs.
"""

import getopt
import re
import shlex
from typing import Any

from IPython.core.error import UsageError

from sporeling._native import Tensor
from sporeling._rust_cells import build
from sporeling._rust_cells.session import Session

_USAGE = "use %%rust [-i NAME]... [-o NAME]..."
_KEYWORDS = """_ Self abstract as async await become box break const continue crate do dyn else enum
    extern false final fn for gen if impl in let loop macro match mod move mut override priv pub ref
    return self static struct super trait true try type typeof unsafe unsized use virtual where
    while yield"""

_session: Session | None = None


def run(line: str, code: str, variables: dict[str, Any]) -> None:
    """Runs a cell whose first line ends in `line`. `variables` change only if it succeeds."""
    global _session
    input_names, outputs = parse_options(line)
    inputs = {name: _input(name, variables) for name in input_names}
    if _session is None or not _session.is_alive():
        _session = Session(build.ensure_built())
    variables.update(_session.run(code, inputs, outputs))


def parse_options(line: str) -> tuple[list[str], list[str]]:
    """The names after `-i`, and those after `-o`."""
    try:
        options, rest = getopt.gnu_getopt(shlex.split(line, comments=True), "i:o:")
    except (getopt.GetoptError, ValueError) as error:
        raise UsageError(f"{error}; {_USAGE}") from None
    if rest:
        raise UsageError(f"'{rest[0]}' follows no option, and code starts on line 2; {_USAGE}")
    names: dict[str, dict[str, None]] = {"-i": {}, "-o": {}}
    for option, listed in options:
        for name in listed.split(","):
            if not name.isidentifier() or name in re.findall(r"\w+", _KEYWORDS):
                raise UsageError(f"{option} {name}: '{name}' cannot name a Rust variable")
            names[option][name] = None
    return list(names["-i"]), list(names["-o"])


def _input(name: str, variables: dict[str, Any]) -> Tensor:
    if name not in variables:
        raise UsageError(f"-i {name}: there is no Python variable '{name}'")
    value = variables[name]
    try:
        return value if isinstance(value, Tensor) else Tensor(value)
    except (TypeError, ValueError) as error:
        raise UsageError(f"-i {name}: it cannot become a tensor. {error}") from None
