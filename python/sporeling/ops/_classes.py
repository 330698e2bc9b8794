"""Makes the primitive classes from the operator table."""

from __future__ import annotations

from functools import cache
from typing import TYPE_CHECKING, Any, ClassVar

from sporeling._operators import FAMILIES, engine
from sporeling._operators.table import Row
from sporeling.ops.primitive import _UNREACHABLE_COUNT, Primitive

if TYPE_CHECKING:
    from inspect import Signature

_REQUIRED = object()


class _RowSignature:
    """Shows a class's attributes, and an instance's inputs. `inspect` loads only when asked."""

    def __get__(self, instance: object, owner: type[TablePrimitive]) -> Signature | None:
        import inspect

        row = owner.__dict__.get("_row")
        if row is None:
            return None
        signature = inspect.signature(row.body)
        parameters = signature.parameters
        if instance is not None:
            inputs = [each for each in parameters.values() if each.name not in row.attributes]
            return signature.replace(parameters=inputs)
        kind = inspect.Parameter.POSITIONAL_OR_KEYWORD
        return inspect.Signature([parameters[name].replace(kind=kind) for name in row.attributes])


class TablePrimitive(Primitive):
    """A primitive that one row of the table describes."""

    _row: ClassVar[Row]
    _defaults: ClassVar[dict[str, Any]]
    __signature__ = _RowSignature()

    def __init__(self, *args: object, **kwargs: object) -> None:
        name, defaults = self._row.primitives[0], self._defaults
        attrs = dict(defaults)
        if args or kwargs:
            given = dict(zip(defaults, args, strict=False), **kwargs)
            if len(given) != len(args) + len(kwargs) or not given.keys() <= defaults.keys():
                passed = [*map(repr, args), *(f"{key}={value!r}" for key, value in kwargs.items())]
                raise TypeError(
                    f"{name}({', '.join(defaults)}) cannot be made from ({', '.join(passed)}). "
                    f"Inputs go in a second call, as in {name}()(x)."
                )
            attrs.update(given)
        self._restore(name, attrs)

    def _compute(self, *args: Any, **kwargs: Any) -> Any:
        return self._row.body(*args, **kwargs, **{key: self._attrs[key] for key in self._defaults})

    def _configure(self, attrs: dict[str, Any]) -> None:
        row = self._row
        values = []
        for key, default in self._defaults.items():
            value = attrs.setdefault(key, default)
            if value is _REQUIRED:
                raise TypeError(f"For '{row.primitives[0]}', '{key}' is required.")
            if isinstance(default, bool) and not isinstance(value, bool):
                raise TypeError(
                    f"For '{row.primitives[0]}', '{key}' must be a bool, not {value!r}."
                )
            values.append(value)
        if row.native is None:
            return
        trailing = row.trailing(*values) if row.trailing else tuple(values)
        if trailing is None:
            self._bind(row.native, _UNREACHABLE_COUNT, ())
        else:
            self._bind(row.native, engine.ARITY[row.native] - len(trailing), trailing)


def _make_class(row: Row, module: str) -> type[Primitive]:
    code = row.body.__code__
    positional = code.co_varnames[: code.co_argcount]
    defaults = dict(zip(positional[::-1], (row.body.__defaults__ or ())[::-1], strict=False))
    defaults.update(row.body.__kwdefaults__ or {})
    required = positional[: len(positional) - len(row.body.__defaults__ or ())]
    inputs = ", ".join(name for name in required if name not in row.attributes)
    name = row.primitives[0]
    namespace = {
        "__module__": module,
        "__doc__": f"{row.body.__doc__}\n\n    Call it as `{name}(...)({inputs})`.",
        "_row": row,
        "_defaults": {key: defaults.get(key, _REQUIRED) for key in row.attributes},
    }
    return type(name, (TablePrimitive,), namespace)


@cache
def classes(family: str) -> dict[str, type[Primitive]]:
    """The classes of one module of `ops.operations`, under every spelling."""
    found: dict[str, type[Primitive]] = {}
    for row in FAMILIES[family]:
        if row.primitives:
            made = _make_class(row, f"sporeling.ops.operations.{family}")
            found.update(dict.fromkeys(row.primitives, made))
    return found
