"""The REPL's session, with the methods of the `Interpreter` trait that only a notebook calls."""

import platform
from typing import Any

from sporeling import _native
from sporeling._cli.session import Session
from sporeling._kernel import encoding, frontend, shell

_BANNER = "Sporeling {version} on Python {python}. Start with: import mindspore as ms"


class NotebookSession(Session):
    shell: shell.ZMQInteractiveShell

    def __init__(self, kernel: _native.Kernel) -> None:
        frontend.connect(kernel)
        super().__init__(shell.create())

    def _leaves(self, error: SystemExit) -> bool:
        return isinstance(error, shell.Leave)

    def evaluate(self, expression: str) -> tuple[str, str] | tuple[str, str, list[str]]:
        """The JSON of the value's forms and metadata, or an error's name, message and traceback."""
        assert self.shell.display_formatter
        try:
            value = eval(expression, self.shell.user_global_ns, self.shell.user_ns)
            return encoding.texts(*self.shell.display_formatter.format(value))
        except BaseException as error:
            return shell.describe(error)

    def history(
        self, kind: str, form: tuple[bool, bool], selection: tuple[Any, ...]
    ) -> list[tuple[int, int, str, str | None]]:
        """The session, number, code and output of each selected entry."""
        manager = self.shell.history_manager
        assert manager
        raw, with_output = form
        if kind == "range":
            session, start, stop = selection
            rows: Any = manager.get_range(session, start, stop, raw, output=False)
        elif kind == "last":
            rows = manager.get_tail(*selection, raw=raw, include_latest=True)
        else:
            pattern, unique, limit = selection
            rows = manager.search(pattern, raw=raw, n=limit, unique=unique)
        # The history is in memory, so it holds only what this kernel has run.
        outputs = manager.output_hist_reprs if with_output else {}
        session = manager.session_number
        return [(session, number, code, outputs.get(number)) for _, number, code in rows]

    def deliver(self, *message: Any) -> None:
        with self.shell.builtin_trap, self.shell.event_loop.as_running():
            try:
                self.shell.kernel.deliver(*message)
            except (KeyboardInterrupt, SystemExit):
                self.shell.showtraceback()

    def idle(self, wake: int) -> None:
        self.shell.event_loop.run_until_readable(wake)

    def about(self) -> tuple[str, str]:
        """The banner, and Python's version."""
        python = platform.python_version()
        return _BANNER.format(version=_native.__version__, python=python), python
