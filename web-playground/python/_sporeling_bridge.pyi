"""What `page/src/engine/bridge.ts` offers to Python."""

from collections.abc import Callable

def call(address: int, length: int, capacity: int) -> int | None:
    """The function of this name in `src/lib.rs`. It gives None once the engine has crashed."""

def address_of(buffer: bytes | bytearray) -> int: ...
def attach(serve: Callable[[], None]) -> None:
    """Names the function that the engine calls when it has a question for Python."""

def crash_message() -> str: ...
def put_off_interrupt() -> None:
    """Makes the interrupt arrive again in a moment."""

def memory_sizes() -> tuple[int, int]:
    """The bytes in Python's memory and in the engine's, which never shrink."""
