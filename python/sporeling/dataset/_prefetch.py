"""Runs a generator on a thread of its own, a few items ahead of its reader."""

from __future__ import annotations

from collections.abc import Iterator
from queue import SimpleQueue
from threading import Event, Semaphore, Thread, current_thread
from typing import Generic, TypeVar

_T = TypeVar("_T")

# A user's function may be stuck, and must not hold up Ctrl-C. Its thread ends when it returns.
_SECONDS_TO_STOP = 1.0


class Prefetcher(Generic[_T]):
    """The thread ends with the items, with an error, or at `stop`, which sets `cancelled`."""

    def __init__(self, items: Iterator[_T], depth: int, cancelled: Event) -> None:
        self._items, self._cancelled = items, cancelled
        self._ready: SimpleQueue[_T | BaseException | None] = SimpleQueue()
        self._room = Semaphore(depth)
        self._thread = Thread(target=self._work, name="sporeling-dataset", daemon=True)
        try:
            self._thread.start()
        except RuntimeError:  # There are no threads to be had, so the reader does the work.
            self._is_threaded = False
        else:
            self._is_threaded = True

    def next(self) -> _T | None:
        """The next item, or `None` after the last. It raises the generator's error in its turn."""
        if not self._is_threaded:
            return next(self._items, None)
        item = self._ready.get()
        if isinstance(item, BaseException):
            raise item
        self._room.release()
        return item

    def stop(self) -> None:
        self._cancelled.set()
        # The collector may call this on the thread itself, even while it holds the semaphore.
        if self._is_threaded and self._thread is not current_thread():
            self._room.release()
            self._thread.join(_SECONDS_TO_STOP)

    def _work(self) -> None:
        try:
            for item in self._items:
                self._ready.put(item)
                self._room.acquire()
                if self._cancelled.is_set():
                    break
        except BaseException as error:
            self._ready.put(error)
        else:
            self._ready.put(None)
        finally:
            self._items = iter(())
