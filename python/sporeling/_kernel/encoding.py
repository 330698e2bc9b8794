"""Python values as the JSON that a notebook reads."""

import base64
import datetime
import json
import math
import numbers
from collections.abc import Iterable, Mapping
from contextlib import suppress


def texts(data: object, metadata: object = None) -> tuple[str, str]:
    return _text(data or {}), _text(metadata or {})


def readable(text: str) -> str:
    """Lone surrogates, as in an undecodable file name, have no UTF-8 and become escapes."""
    return text.encode(errors="backslashreplace").decode()


def _text(value: object) -> str:
    with suppress(TypeError, ValueError):
        return json.dumps(value, allow_nan=False, separators=(",", ":"))
    return json.dumps(_plain(value), separators=(",", ":"))


def _plain(value: object) -> object:
    match value:
        case None | bool() | str():
            return value
        case numbers.Integral():
            return int(value)
        case numbers.Real():
            # A browser refuses the whole message if it holds a bare NaN.
            return float(value) if math.isfinite(value) else repr(float(value))
        case bytes() | bytearray():
            return base64.b64encode(value).decode()
        case datetime.date():
            return value.isoformat()
        case Mapping():
            return {str(key): _plain(item) for key, item in value.items()}
        case _ if hasattr(value, "tolist"):
            return _plain(value.tolist())
        case Iterable():
            return [_plain(item) for item in value]
    raise TypeError(f"a value of type '{type(value).__name__}' cannot be sent as JSON")
