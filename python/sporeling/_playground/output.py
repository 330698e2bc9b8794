"""Hands text and pictures to the page. The page bounds them, and cleans the HTML."""

from __future__ import annotations

import io
from base64 import b64encode
from itertools import count
from typing import Any, Protocol

# Text crosses to JavaScript in pieces, so that a huge string is never copied whole.
_PIECE = 1 << 16
_IMAGES = {"image/svg+xml": "_repr_svg_", "image/png": "_repr_png_", "image/jpeg": "_repr_jpeg_"}
_METHODS = {"text/html": "_repr_html_", **_IMAGES}


class Host(Protocol):
    def write(self, stream: str, text: str) -> None: ...

    def show(self, number: int, html: str, text: str) -> None:
        """Adds a picture, or replaces the one with that number."""


class Stream(io.TextIOBase):
    """It holds nothing back, since nothing could flush it while Python computes."""

    encoding = "utf-8"

    def __init__(self, host: Host, name: str) -> None:
        self._write, self._name = host.write, name

    @property
    def buffer(self) -> io.FileIO:
        """Bytes reach the page by way of the process's own stream."""
        return io.FileIO(1 if self._name == "stdout" else 2, "w", closefd=False)

    def writable(self) -> bool:
        return True

    def write(self, text: str) -> int:
        if not isinstance(text, str):
            raise TypeError(f"write() argument must be str, not {type(text).__name__}")
        for start in range(0, len(text), _PIECE):
            self._write(self._name, text[start : start + _PIECE])
        return len(text)

    def close(self) -> None:
        """The next run needs it too."""


class Screen:
    def __init__(self, host: Host) -> None:
        self._host, self._text, self._numbers = host, Stream(host, "stdout"), count()

    def display(
        self, *objects: object, raw: bool = False, display_id: bool = False
    ) -> Handle | None:
        """Shows each object, as a picture if it has one.

        With `display_id=True` it returns a handle, whose `update(object)` replaces the picture.
        With `raw=True` each object is a dict from MIME types to data.
        """
        handle = None
        for subject in objects:
            html, text = _forms(subject, raw)
            if html or display_id:
                handle = Handle(self._host, next(self._numbers))
                self._host.show(handle.number, html, text)
            else:
                self._text.write(text + "\n")
        return handle if display_id else None


class Handle:
    def __init__(self, host: Host, number: int) -> None:
        self._host, self.number = host, number

    def update(self, subject: object, *, raw: bool = False) -> None:
        self._host.show(self.number, *_forms(subject, raw))


def _forms(subject: Any, raw: bool) -> tuple[str, str]:
    """The HTML, which may be empty, and the text."""
    bundle = subject if raw else _bundle(subject)
    text = str(bundle["text/plain"]) if "text/plain" in bundle else repr(subject)
    if "text/html" in bundle:
        return str(bundle["text/html"]), text
    for kind in _IMAGES:
        if data := bundle.get(kind):
            # Jupyter's convention: a bitmap that is given as text is in base64 already.
            data = data.encode() if kind == "image/svg+xml" and isinstance(data, str) else data
            encoded = data if isinstance(data, str) else b64encode(data).decode()
            return f'<img alt="" src="data:{kind};base64,{encoded}">', text
    return "", text


def _bundle(subject: object) -> dict[str, Any]:
    if bundle := _call(subject, "_repr_mimebundle_", include=None, exclude=None):
        return dict(bundle)
    for kind, method in _METHODS.items():
        if data := _call(subject, method):
            return {kind: data}
    return {}


def _call(subject: object, method: str, **options: None) -> Any:
    """Asks the type, since a class has its instances' methods and a mock has every name."""
    if not hasattr(type(subject), method):
        return None
    answer = getattr(subject, method)(**options)
    return answer[0] if isinstance(answer, tuple) else answer  # The rest is metadata.
