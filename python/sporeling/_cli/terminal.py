"""Starts the shell, for a person at a terminal or for piped input that uses its magics."""

import platform
import sys

from IPython.core.inputtransformer2 import TransformerManager

from sporeling import _native
from sporeling._cli import alias, run, shell
from sporeling._cli.session import Session

_BANNER = """\
Sporeling {version} on Python {python}. Start with: import mindspore as ms
Tab completes, name? explains, %mode and %device switch, Ctrl-D leaves."""


def interact() -> int:
    banner = _BANNER.format(version=_native.__version__, python=platform.python_version())
    print(banner, file=sys.stderr)
    session = Session(_start_shell(colour=_native.terminal_wants_colour()))
    try:
        return _native.run_terminal(session)
    except OSError as error:
        sys.exit(f"sporeling: the terminal failed: {error}")


def uses_magics(code: str) -> bool:
    translated = TransformerManager().transform_cell(code)
    return bool(translated.count("get_ipython()") > code.count("get_ipython()"))


def run_script(code: str) -> int:
    """Like a script, it shows no values and stops at its first error."""
    script_shell = _start_shell(colour=False)
    script_shell.ast_node_interactivity = "none"
    ending, status = Session(script_shell).execute(code)
    return 130 if ending == "interrupted" else status


def _start_shell(colour: bool) -> shell.Shell:
    alias.install()
    started = shell.create(colour)
    # Last, so that a user's `random.py` cannot stand in for a module that the shell imports.
    run.set_search_folder("")
    return started
