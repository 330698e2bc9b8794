"""Names and help from live objects. It reads attributes, and runs none of the editor's code."""

from __future__ import annotations

import builtins
import inspect
import re
import sys
from contextlib import suppress
from importlib import import_module
from types import ModuleType
from typing import Any

# A program's imports of these count before it has run. Other modules count once they are loaded.
_SAFE_PACKAGES = ("mindspore", "sporeling", "numpy", "math")
_IMPORT = re.compile(r"^ *(?:from +([\w.]+) +)?import +(\([^)]*\)|[^#\n]+)", re.MULTILINE)
_IMPORTED = re.compile(r"([\w.]+)(?:\s+as\s+(\w+))?")
_FROM_IMPORT = re.compile(r"\s*from +([\w.]+) +import +[\w, (]*")
_OWNER = re.compile(r"(?<![\w.)\]'\"])((?:[^\W\d]\w*(?:\[-?\d+\])*\.)*)\w*$")
_STEP = re.compile(r"\[(-?\d+)\]|(\w+)")
_UNDERLINE = re.compile(r"^[-=]{3,}$", re.MULTILINE)
_MOST_HELP_CHARACTERS = 1500
_MISSING = object()


def complete(line: str, program: str, namespace: dict[str, Any]) -> list[dict[str, str]]:
    """All names that could stand at the end of `line`. The editor narrows them down."""
    if imported := _FROM_IMPORT.fullmatch(line):
        return _attributes(_module(imported[1]))
    if not (found := _OWNER.search(line)):
        return []
    scope = _scope(program, namespace)
    if found[1]:
        return _attributes(_find(found[1], scope))
    return [_option(name, value) for name, value in scope.items() if not name.startswith("__")]


def describe(name: str, program: str, namespace: dict[str, Any]) -> dict[str, str] | None:
    """The signature and help of a dotted name, or the type of a value."""
    subject: Any = _find(name, _scope(program, namespace))
    if subject is _MISSING:
        return None
    heading, text = name.rpartition(".")[2], ""
    with suppress(Exception):
        if _kind(subject) == "variable":
            heading += f": {type(subject).__name__}"
            heading += f", {subject.dtype}, {tuple(subject.shape)}"
        else:
            text = _reflowed(inspect.getdoc(subject) or "")
            heading += _signature(subject)
    return {"heading": heading[:_MOST_HELP_CHARACTERS], "text": text[:_MOST_HELP_CHARACTERS]}


def _reflowed(text: str) -> str:
    """The first paragraphs, without underlined headings or the breaks that only wrap a line."""
    paragraphs = [part for part in text.split("\n\n") if not _UNDERLINE.search(part)]
    return "\n\n".join(re.sub(r"\n(?=[\w`(])", " ", part) for part in paragraphs[:2])


def _signature(function: Any) -> str:
    signature = inspect.signature(function)
    bare = [p.replace(annotation=p.empty) for p in signature.parameters.values()]
    return str(signature.replace(parameters=bare, return_annotation=signature.empty))


def _scope(program: str, namespace: dict[str, Any]) -> dict[str, Any]:
    scope = vars(builtins) | namespace
    for package, names in _IMPORT.findall(program):
        for name, alias in _IMPORTED.findall(names):
            if package:
                value = _attribute(_module(package), name)
            else:
                name = name if alias else name.partition(".")[0]
                value = _module(name)
            if value is not _MISSING:
                scope[alias or name] = value
    return scope


def _module(name: str) -> object:
    if name.partition(".")[0] in _SAFE_PACKAGES and "._" not in name:
        with suppress(Exception):
            return import_module(name)
    return sys.modules.get(name, _MISSING)


def _find(path: str, scope: dict[str, Any]) -> object:
    first, *steps = _STEP.findall(path) or [("", "")]
    subject = scope.get(first[1], _MISSING)
    for index, name in steps:
        try:
            subject = _attribute(subject, name) if name else subject[int(index)]
        except Exception:
            return _MISSING
    return subject


def _attribute(subject: object, name: str) -> Any:
    with suppress(Exception):
        return _MISSING if subject is _MISSING else getattr(subject, name)
    return _MISSING


def _attributes(subject: object) -> list[dict[str, str]]:
    with suppress(Exception):
        names = [] if subject is _MISSING else dir(subject)
        # Static look-up, since a property may be costly and a lazy module would be imported.
        return [
            _option(name, inspect.getattr_static(subject, name, None))
            for name in names
            if not name.startswith("_")
        ]
    return []


def _option(name: str, value: object) -> dict[str, str]:
    return {"label": name, "type": _kind(value)}


def _kind(value: object) -> str:
    if isinstance(value, ModuleType):
        return "namespace"
    if isinstance(value, type):
        return "class"
    return "function" if callable(value) and not inspect.isdatadescriptor(value) else "variable"
