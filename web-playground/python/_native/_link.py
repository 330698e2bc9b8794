"""Calls of the engine, its calls back, and interrupts.

A crossing into JavaScript is slow, and slower with objects, so a call makes one, with numbers.
"""

from __future__ import annotations

import os
import signal
from collections.abc import Callable
from functools import cache
from types import FrameType
from typing import Any, TypeVar

import _sporeling_bridge as bridge

from sporeling import _glue

from ._handles import Held, claim, lend, take_dropped
from ._wire import SIGNED, Reply, Request, text

_H = TypeVar("_H", bound=Held)

_FOLDER = os.path.dirname(__file__) + os.sep
_CAPACITY = 1 << 14
_ERROR, _ELSEWHERE = b"!>"
_cross = bridge.call
# A finalizer can call the engine while a reply waits to be read, so each call has its own mailbox.
_mailboxes: list[tuple[bytearray, int]] = []


class OutOfMemoryError(RuntimeError, MemoryError):
    __module__ = "sporeling._native"


_EXCEPTIONS: dict[str, type[Exception]] = {
    "Value": ValueError,
    "Type": TypeError,
    "Index": IndexError,
    "Io": OSError,
    "Memory": OutOfMemoryError,
}

head = cache(text)
"""The start of a request, by the call's name."""


def call(name: str, *args: object) -> Any:
    request = Request()
    for arg in args:
        request.add(arg, -1)
    return send(head(name) + b"".join(request.parts))


def send(request: bytes) -> Any:
    request = take_dropped() + request
    length = len(request)
    if _mailboxes and length <= _CAPACITY:
        mailbox, address = pair = _mailboxes.pop()
    else:
        mailbox = bytearray(max(length, _CAPACITY))
        pair = mailbox, (address := bridge.address_of(mailbox))
    mailbox[:length] = request
    result = _cross(address, length, _CAPACITY)
    if result is None:
        raise RuntimeError(bridge.crash_message())
    reply = mailbox[:-result] if result < 0 else None
    if length <= _CAPACITY:
        _mailboxes.append(pair)
    if reply is not None:
        return _read(reply)
    return Reply.make_tensor(result) if result else None


def held(kind: type[_H], handle: int) -> _H:
    instance = object.__new__(kind)
    instance._packed = SIGNED.pack(b"i", handle)
    claim(instance, handle)
    return instance


def call_around(name: str, function: Callable[[], Any], *args: object) -> Any:
    """Makes a call during which the engine runs `function`, whose result stays in Python."""
    results: list[Any] = []
    call(name, lend(lambda: results.append(function())), *args)
    return results.pop()


def _read(packed: bytearray) -> Any:
    if packed[0] == _ELSEWHERE:
        handle, length = Reply(packed, 1).read()
        packed = bytearray(length)
        call("unload", handle, bridge.address_of(packed))
    has_failed = packed[0] == _ERROR
    reply = Reply(packed, has_failed)
    value = reply.read()
    reply.release_lent()
    if not has_failed:
        return value
    try:
        raise value if isinstance(value, BaseException) else _exception(*value)
    finally:
        del value  # The traceback holds this frame, and a cycle would hold the caller's tensors.


def _exception(kind: str, headline: str, source: Any, advice: str | None) -> Exception:
    return _EXCEPTIONS.get(kind, RuntimeError)(_glue.describe_error(headline, source, advice))


def _serve() -> None:
    callee, args = call("question")
    try:
        call("answer", (_SERVICES[callee] if isinstance(callee, str) else callee)(*args))
    except BaseException as error:
        if isinstance(error, KeyboardInterrupt) and callee in ("note", "users_line"):
            bridge.put_off_interrupt()  # The engine goes on without these answers.
        call("fail", lend(error))


def _interrupt() -> None:
    if callable(handler := signal.getsignal(signal.SIGINT)):
        handler(signal.SIGINT, None)


def _on_signal(number: int, frame: FrameType | None) -> None:
    """Native code cannot be interrupted half-way. Here that would leave a tape or a scope open."""
    if frame is None or not frame.f_code.co_filename.startswith(_FOLDER):
        raise KeyboardInterrupt
    bridge.put_off_interrupt()


_SERVICES: dict[str, Callable[..., object]] = {
    "users_line": _glue.users_line,
    "note": _glue.note,
    "interrupt": _interrupt,
}

bridge.attach(_serve)
signal.signal(signal.SIGINT, _on_signal)
