"""Runs cells one after another, and turns their events into output, tensors and errors."""

import os
import signal
import sys
import time
from contextlib import suppress
from dataclasses import dataclass, field

from IPython.display import display

from sporeling import _native
from sporeling._native import Tensor
from sporeling._rust_cells.build import Build
from sporeling._rust_cells.errors import RustError
from sporeling._rust_cells.helper import Event, Helper
from sporeling._rust_cells.memory import SharedMemory

# After an interrupt: how long a cell has to stop by itself, and then the helper to answer.
_CELL_PATIENCE_SECONDS = 1.5
_HELPER_PATIENCE_SECONDS = 15
_VARIABLES_LOST = "Rust variables are lost, but functions and dependencies are kept"


@dataclass
class _Outcome:
    """The events of one request, by kind."""

    events: dict[str, list[Event]] = field(default_factory=dict)

    def last(self, kind: str) -> Event | None:
        return self.events[kind][-1] if kind in self.events else None


class Session:
    def __init__(self, build: Build) -> None:
        print("Starting the Rust session, which may take a minute.", file=sys.stderr, flush=True)
        self._build = build
        self._memory = SharedMemory()
        self._helper = Helper(build.helper, self._memory.file.fileno())
        try:
            self._helper.request(engine=str(build.engine), flags=build.flags())
            outcome = _Outcome()
            while not (done := outcome.last("done")):
                self._listen(outcome)
            if done["error"]:
                raise RustError(f"the Rust session does not start: {done['error']}")
        except BaseException:
            self.close()
            raise

    def is_alive(self) -> bool:
        return self._helper.is_alive()

    def close(self) -> None:
        self._helper.close()
        self._memory.file.close()

    def run(self, code: str, inputs: dict[str, Tensor], outputs: list[str]) -> dict[str, Tensor]:
        self._build.mark_used()
        outcome = _Outcome()
        try:
            before = "".join(self._declare(name, tensor) for name, tensor in inputs.items())
            self._ask(outcome, code=code, before=before, outputs=outputs, directory=_directory())
            self._raise_failure(outcome, code)
            return {
                sent["name"]: self._memory.take(
                    sent["offset"], _native.dtype(sent["dtype"]), sent["shape"]
                )
                for sent in outcome.events.get("tensor", [])
            }
        finally:
            self._memory.clear()

    def _declare(self, name: str, tensor: Tensor) -> str:
        place = f"{self._memory.put(tensor)}, ::engine::DType::{tensor.dtype}"
        value = f"::engine::cell::receive({place}, &{list(tensor.shape)})?"
        return f"let {name}: ::engine::Tensor = {value};"

    def _ask(self, outcome: _Outcome, **request: object) -> None:
        try:
            self._helper.request(**request)
            while not outcome.last("done"):
                self._listen(outcome)
        except KeyboardInterrupt:
            self._stop(outcome)
            raise
        finally:
            # An answer that came later would be taken for the next cell's.
            if not outcome.last("done"):
                self._helper.close()

    def _listen(self, outcome: _Outcome) -> None:
        events = self._helper.listen()
        for event in events:
            outcome.events.setdefault(event["event"], []).append(event)
        for event in events:
            if event["event"] == "value":
                _show({"text/plain": event["text"]})
            elif event["event"] == "display":
                _show(event["data"])

    def _stop(self, outcome: _Outcome) -> None:
        """Stops a cell as gently as it allows."""
        start, is_killed = time.monotonic(), False
        with suppress(KeyboardInterrupt):
            while not outcome.last("done") and time.monotonic() - start < _HELPER_PATIENCE_SECONDS:
                self._helper.interrupt()
                self._listen(outcome)
                if not (began := outcome.last("began")) or is_killed:
                    continue
                has_stopped = outcome.last("stopped") or outcome.last("done")
                if not has_stopped and time.monotonic() - start > _CELL_PATIENCE_SECONDS:
                    is_killed = True
                    with suppress(ProcessLookupError):
                        os.kill(began["process"], signal.SIGKILL)
        if not outcome.last("done"):
            print("The Rust session is ended; the next cell starts a new one.", file=sys.stderr)
        elif outcome.last("ended"):
            print(f"The cell was ended by force. {_VARIABLES_LOST}.", file=sys.stderr)

    def _raise_failure(self, outcome: _Outcome, code: str) -> None:
        panics = [self._describe_panic(panic, code) for panic in outcome.events.get("panic", [])]
        stopped, ended, done = (outcome.last(kind) for kind in ("stopped", "ended", "done"))
        assert done
        failure = done["error"]
        if ended:
            failure = f"the cell's process ended ({ended['cause']}). {_VARIABLES_LOST}"
        elif stopped and not stopped["panicked"]:
            failure = "the cell stopped at a `?`, with the error above"
        elif stopped:
            failure = f"the cell {panics.pop() if panics else 'panicked'}"
        for panic in panics:
            print(f"A thread {panic}", file=sys.stderr)
        if failure:
            raise RustError(failure)

    def _describe_panic(self, panic: Event, code: str) -> str:
        text = f"panicked: {panic['message']}"
        file, number = panic["place"] or ("", 0)
        if file != "src/lib.rs":
            return f"{text}\n  at {file}:{number}" if file else text
        # evcxr keeps no map from its file to the cell, but it copies statements as they are.
        with suppress(OSError, IndexError):
            source = (self._helper.folder / file).read_text().splitlines()[number - 1].strip()
            found = [(at, line) for at, line in enumerate(code.splitlines(), 2) if source in line]
            at, line = found[0] if len(found) == 1 else ("", source)
            text += f"\n{at:>4} | {line}"
        return text


def _show(data: dict[str, str]) -> None:
    display(data, raw=True)  # type: ignore[no-untyped-call]


def _directory() -> str:
    try:
        return os.getcwd()
    except FileNotFoundError:
        return ""
