"""Runs saves in the order they were asked for, in the foreground or behind the program.

At most one save is pending, so a slow disk cannot pile up snapshots. Its error is raised by the
next save or wait, or else printed at exit.
"""

from __future__ import annotations

import atexit
import os
from collections.abc import Callable
from threading import Event, RLock, Thread, main_thread

from sporeling._glue import note


class _Writer:
    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._turn = RLock()
        self._finished: Event | None = None
        self._errors: list[BaseException] = []

    def run(self, save: Callable[[], None], *, in_background: bool) -> None:
        """An earlier save's error is raised last, so that it does not cost this save too."""
        with self._turn:
            self._join()
            has_failed = bool(self._errors)
            if not (in_background and self._start(save)):
                save()
            if has_failed:
                raise self._errors.pop(0)

    def wait(self) -> None:
        with self._turn:
            self._join()
            if self._errors:
                raise self._errors.pop(0)

    def is_busy(self) -> bool:
        return self._finished is not None and not self._finished.is_set()

    def close(self) -> None:
        self._join()
        while self._errors:
            note(f"an asynchronous save failed: {self._errors.pop(0)}")

    def _start(self, save: Callable[[], None]) -> bool:
        finished = Event()

        def work() -> None:
            try:
                save()
            except BaseException as error:
                error.add_note("This error comes from an earlier, asynchronous save.")
                self._errors.append(error)
            finally:
                finished.set()

        # No one would wait for a thread that starts while the interpreter shuts down.
        if not main_thread().is_alive():
            return False
        try:
            # Python waits at exit for a thread that is no daemon.
            Thread(target=work, name="sporeling-checkpoint", daemon=False).start()
        except RuntimeError:  # There are no threads to be had.
            return False
        self._finished = finished
        return True

    def _join(self) -> None:
        if self._finished is not None:
            self._finished.wait()


writer = _Writer()
atexit.register(writer.close)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=writer.reset)
