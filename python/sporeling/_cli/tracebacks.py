"""Takes out of tracebacks the frames that are not the user's business.

Python's development mode (`PYTHONDEVMODE=1`) keeps them all.
"""

import os
import sys
from types import FrameType, TracebackType

_INTERNAL_PACKAGES = ("sporeling", "IPython", "runpy")


def report(error: BaseException, colour: bool) -> str:
    """Shortens the traceback of `error`, and gives it as Python would print it."""
    # Loading these would make Python forget that `sporeling run` is ending by Ctrl-C.
    import re
    from traceback import format_exception

    hide_internals(error)
    text = "".join(format_exception(error))
    if not colour:
        return text
    heading = rf"^[\w.<>]*{re.escape(type(error).__name__)}(?=:|$)"
    return re.sub(heading, "\x1b[1;31m\\g<0>\x1b[0m", text, flags=re.MULTILINE)


def hide_internals(error: BaseException) -> None:
    """Shortens the traceback of `error`, and of every exception that is reported with it."""
    if sys.flags.dev_mode:
        return
    waiting: list[BaseException | None] = [error]
    seen = set()
    while waiting:
        if (current := waiting.pop()) is None or id(current) in seen:
            continue
        seen.add(id(current))
        is_bare = getattr(type(current), "_hides_frames", False)
        current.__traceback__ = None if is_bare else _users_frames(current.__traceback__)
        waiting += [current.__cause__, current.__context__]
        if isinstance(current, BaseExceptionGroup):
            waiting += current.exceptions


def _users_frames(traceback: TracebackType | None) -> TracebackType | None:
    kept = []
    while traceback is not None:
        if not _is_internal(traceback.tb_frame):
            kept.append(traceback)
        traceback = traceback.tb_next
    for entry in reversed(kept):
        traceback = TracebackType(traceback, entry.tb_frame, entry.tb_lasti, entry.tb_lineno)
    return traceback


def _is_internal(frame: FrameType) -> bool:
    package = str(frame.f_globals.get("__package__") or frame.f_globals.get("__name__"))
    if package.partition(".")[0] in _INTERNAL_PACKAGES:
        return True
    file = frame.f_code.co_filename
    # An installer writes a launcher that bears the command's name.
    return file.startswith("<frozen importlib") or os.path.basename(file) == "sporeling"
