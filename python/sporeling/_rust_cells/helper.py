"""The helper's process: requests to it, and its events and output as they come.

It leads a process group with all that it starts, so that one signal reaches or ends them all.
"""

import atexit
import codecs
import json
import os
import select
import shutil
import signal
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any

from sporeling._rust_cells import toolchain
from sporeling._rust_cells.errors import RustError

Event = dict[str, Any]

_POLL_SECONDS = 0.1
# More than a pipe holds, so that one read takes all that was written before it.
_READ_BYTES = 1 << 21


class Helper:
    def __init__(self, program: Path, memory: int) -> None:
        # evcxr compiles the cells here.
        self.folder = Path(tempfile.mkdtemp(prefix="sporeling-rust-"))
        self._owner = os.getpid()
        self._unread = b""
        (self._events, events), (stdout, stdout_end), (stderr, stderr_end) = (
            os.pipe() for _ in range(3)
        )
        decoder = codecs.getincrementaldecoder("utf-8")
        self._streams = {
            stdout: ("stdout", decoder("replace")),
            stderr: ("stderr", decoder("replace")),
        }
        passed = {"EVENTS": events, "STDOUT": stdout_end, "STDERR": stderr_end, "MEMORY": memory}
        variables = {f"SPORELING_CELL_{name}": str(number) for name, number in passed.items()}
        for name in ("SPORELING_CELL_FOLDER", "EVCXR_TMPDIR", "EVCXR_CONFIG_DIR"):
            variables[name] = str(self.folder)
        try:
            self._process = subprocess.Popen(
                [program],
                cwd=self.folder,
                env=toolchain.environment() | variables,
                stdin=subprocess.PIPE,
                stdout=stdout_end,
                stderr=stderr_end,
                pass_fds=list(passed.values()),
                start_new_session=True,
            )
        except OSError as error:
            self._release()
            raise RustError(f"{program} does not start: {error}. Delete its folder") from None
        finally:
            for descriptor in (events, stdout_end, stderr_end):
                os.close(descriptor)
        self._is_closed = False
        atexit.register(self.close)

    def is_alive(self) -> bool:
        if self._process.poll() is not None:
            self.close()
        return not self._is_closed and self._owner == os.getpid()

    def request(self, **fields: object) -> None:
        assert self._process.stdin
        # If the helper has ended, `listen` says so.
        with suppress(BrokenPipeError):
            self._process.stdin.write(json.dumps(fields).encode() + b"\n")
            self._process.stdin.flush()

    def listen(self) -> list[Event]:
        """Waits a moment, passes on what was printed, and gives the events that came."""
        status = self._process.poll()
        if self._events in _readable([self._events, *self._streams], _POLL_SECONDS):
            self._unread += os.read(self._events, _READ_BYTES)
        # Read after the events, so that what was printed before one is shown before it.
        for descriptor in _readable(list(self._streams), 0):
            name, decoder = self._streams[descriptor]
            print(decoder.decode(os.read(descriptor, _READ_BYTES)), end="", file=getattr(sys, name))
            getattr(sys, name).flush()
        if status is not None:
            self.close()
            raise RustError(
                f"the Rust session ended with status {status}; the next cell starts a new one"
            )
        *lines, self._unread = self._unread.split(b"\n")
        return [json.loads(line) for line in lines]

    def interrupt(self) -> None:
        """Stops the compiler, and makes the cell's next operator fail."""
        with suppress(ProcessLookupError):
            os.killpg(self._process.pid, signal.SIGINT)

    def close(self) -> None:
        if self._is_closed or self._owner != os.getpid():
            return
        self._is_closed = True
        atexit.unregister(self.close)
        toolchain.end_group(self._process)
        assert self._process.stdin
        with suppress(BrokenPipeError):
            self._process.stdin.close()
        self._release()

    def _release(self) -> None:
        for descriptor in (self._events, *self._streams):
            os.close(descriptor)
        shutil.rmtree(self.folder, ignore_errors=True)


def _readable(descriptors: list[int], seconds: float) -> list[int]:
    poll = select.poll()
    for descriptor in descriptors:
        poll.register(descriptor, select.POLLIN)
    return [descriptor for descriptor, _ in poll.poll(seconds * 1000)]
