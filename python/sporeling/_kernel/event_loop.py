"""The one asyncio loop of the session, which turns between cells and while a cell awaits."""

import asyncio
from collections.abc import Coroutine, Iterator
from contextlib import contextmanager, suppress
from typing import Any


class EventLoop:
    def __init__(self) -> None:
        self._loop = asyncio.new_event_loop()
        # Whether the cell that awaits is being cancelled because of an interrupt.
        self.interrupted = False

    def run_cell(self, cell: Coroutine[Any, Any, Any]) -> Any:
        task = self._current().create_task(cell)
        try:
            while not task.done():
                try:
                    self._loop.run_until_complete(task)
                except KeyboardInterrupt:
                    self.interrupted = True
                    task.cancel()
                except SystemExit:
                    # It has ended a background task, and the cell goes on.
                    continue
            return task.result()
        finally:
            self.interrupted = False

    def run_until_readable(self, descriptor: int) -> None:
        loop = self._current()
        try:
            loop.add_reader(descriptor, loop.stop)
            with suppress(SystemExit):
                loop.run_forever()
        finally:
            loop.remove_reader(descriptor)

    @contextmanager
    def as_running(self) -> Iterator[None]:
        """Lets code that does not await start tasks, as it can in other kernels."""
        outer = asyncio._get_running_loop()
        asyncio._set_running_loop(outer or self._current())
        try:
            yield
        finally:
            asyncio._set_running_loop(outer)

    def _current(self) -> asyncio.AbstractEventLoop:
        """A cell may have closed the loop, or set another."""
        if self._loop.is_closed():
            self._loop = asyncio.new_event_loop()
        asyncio.set_event_loop(self._loop)
        return self._loop
