"""The Python side of the `Interpreter` trait, which python/src/session.rs calls by name.

Positions count characters.
"""

import re
import sys
import warnings
from contextlib import suppress

from IPython.core.completer import provisionalcompleter, rectify_completions
from IPython.utils.tokenutil import token_at_cursor

from sporeling._cli import magics, status
from sporeling._cli.shell import Shell


class Session:
    def __init__(self, shell: Shell) -> None:
        self.shell = shell
        # IPython would stay after a `SystemExit`, and explain how to leave.
        warnings.filterwarnings("ignore", "To exit: use", module="IPython")

    def execute(self, code: str, remembered: bool = True, silent: bool = False) -> tuple[str, int]:
        """How it ended (`finished`, `failed`, `interrupted` or `exit`), and the exit status."""
        result = self.shell.run_cell(code, store_history=remembered, silent=silent)
        for stream in (sys.stdout, sys.stderr):
            with suppress(AttributeError, OSError, ValueError):
                stream.flush()
        match result.error_in_exec:
            case SystemExit() as error if not self._leaves(error):
                return "failed", 1
            case SystemExit(code=int() | None as exit_status):
                return "exit", (exit_status or 0) % 256
            case SystemExit():
                return "exit", 1
            case KeyboardInterrupt():
                return "interrupted", 1
        return ("finished", 0) if result.success else ("failed", 1)

    def _leaves(self, error: SystemExit) -> bool:
        return True

    def is_complete(self, code: str) -> tuple[str, int]:
        """`complete`, `incomplete` or `invalid`, and the indentation of a further line."""
        if code.lstrip().startswith("%%") and re.search(r"\n[ \t]*\Z", code):
            return "complete", 0
        with warnings.catch_warnings(action="ignore"):
            verdict, indent = self.shell.check_complete(code)
        # IPython calls a mere warning invalid, and half a block must not run because of one.
        in_block = re.search(r"\n([ \t]+)\S.*\Z", code)
        if verdict == "invalid" and in_block:
            return "incomplete", len(in_block[1])
        return verdict, len(indent)

    def complete(self, code: str, cursor: int) -> tuple[int, list[str]]:
        """Where the text to replace starts, and what could stand from there to the cursor."""
        before = code[:cursor]
        if magic := re.search(r"^\s*%(mode|device) +(\w*)\Z", before, re.MULTILINE):
            choices, typed = magics.CHOICES[magic[1]], magic[2].lower()
            return magic.start(2), [word for word in choices if word.lower().startswith(typed)]

        with provisionalcompleter(), self.shell.builtin_trap:
            completions = self.shell.Completer.completions(before, cursor)
            found = list(rectify_completions(before, completions))
        texts = [completion.text for completion in found]
        # IPython looks for packages on disk, where the alias is not.
        module = re.search(r"^\s*(?:import|from) +(\w*)\Z", before, re.MULTILINE)
        if module and "mindspore".startswith(module[1]):
            return module.start(1), [*texts, "mindspore"]
        start = found[0].start if found else cursor
        if before[start:].startswith(".") and all(text.startswith(".") for text in texts):
            return start + 1, [text[1:] for text in texts]
        return start, texts

    def inspect(self, code: str, cursor: int, with_source: bool) -> str | None:
        name = token_at_cursor(code, cursor)
        try:
            return str(self.shell.object_inspect_text(name, detail_level=int(with_source)))
        except KeyError:
            return None

    def status(self) -> tuple[str, str, int]:
        return status.mode(), status.device(), status.ranks()
