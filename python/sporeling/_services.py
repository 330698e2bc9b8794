"""The engine's settings and answers, which cross the binding as JSON."""

from __future__ import annotations

from typing import Any

from sporeling._native import Compiled, Function, Program


def call(service: str, *arguments: object) -> Any:
    return Function(service)(*arguments)


def tell(service: str, record: object) -> None:
    import json

    call(service, json.dumps(record))


def ask(subject: Program | Compiled, topic: str, **options: object) -> Any:
    import json

    return json.loads(subject.ask(topic, json.dumps(options)), object_hook=_with_tuples)


def _with_tuples(record: dict[str, Any]) -> dict[str, Any]:
    """Shapes are tuples in Python."""
    for key, value in record.items():
        if key.endswith("shape") and isinstance(value, list) and int in map(type, value or [0]):
            record[key] = tuple(value)
        elif key.endswith("_shapes"):
            record[key] = [tuple(shape) for shape in value]
    return record
