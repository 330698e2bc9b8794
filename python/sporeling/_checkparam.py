"""The argument checks that models and primitives written for MindSpore borrow from it.

Release 1.x has them as `Validator.check_...` with `Rel.GE`, and 2.x as this module's own names.
Each returns the value that it has checked.
"""

from __future__ import annotations

import operator
import sys
from collections.abc import Callable, Collection, Iterable, Mapping
from enum import IntEnum
from math import isfinite
from typing import Any, TypeVar

from sporeling import _checks

_T = TypeVar("_T")


class Rel(IntEnum):
    """A relation to a value, a collection, or a range whose ends the `INC_` ones include."""

    EQ, NE, LT, LE, GT, GE = range(1, 7)
    INC_NEITHER, INC_LEFT, INC_RIGHT, INC_BOTH = range(7, 11)
    IN, NOT_IN = 11, 12


EQ, NE, LT, LE, GT, GE, INC_NEITHER, INC_LEFT, INC_RIGHT, INC_BOTH, IN, NOT_IN = Rel

_RELATIONS: dict[int, tuple[Callable[[Any, Any], Any], str]] = {
    EQ: (operator.eq, "equal to {0}"),
    NE: (operator.ne, "other than {0}"),
    LT: (operator.lt, "below {0}"),
    LE: (operator.le, "at most {0}"),
    GT: (operator.gt, "above {0}"),
    GE: (operator.ge, "at least {0}"),
    INC_NEITHER: (lambda x, ends: ends[0] < x < ends[1], "in ({0[0]}, {0[1]})"),
    INC_LEFT: (lambda x, ends: ends[0] <= x < ends[1], "in [{0[0]}, {0[1]})"),
    INC_RIGHT: (lambda x, ends: ends[0] < x <= ends[1], "in ({0[0]}, {0[1]}]"),
    INC_BOTH: (lambda x, ends: ends[0] <= x <= ends[1], "in [{0[0]}, {0[1]}]"),
    IN: (lambda x, among: x in among, "one of {0}"),
    NOT_IN: (lambda x, among: x not in among, "none of {0}"),
}


def _complaint(owner: str | None, name: str | None, expected: str, got: object) -> str:
    subject = f"'{name}'" if name else "the value"
    text = f"{subject} must be {expected}, but got {got}."
    return f"For '{owner}', {text}" if owner else text[0].upper() + text[1:]


def _listed(given: Any) -> tuple[Any, ...]:
    return tuple(given) if isinstance(given, list | tuple | set | frozenset) else (given,)


def check(
    arg_name: str | None,
    arg_value: _T,
    value_name: str,
    value: object,
    rel: int = EQ,
    prim_name: str | None = None,
    excp_cls: type[Exception] = ValueError,
) -> _T:
    """Requires the relation `rel` between `arg_value` and `value`."""
    holds, wording = _RELATIONS[_checks.choice("check", "rel", rel, _RELATIONS)]
    if not holds(arg_value, value):
        expected = wording.format(value) + (f" ({value_name})" if value_name else "")
        raise excp_cls(_complaint(prim_name, arg_name, expected, repr(arg_value)))
    return arg_value


def check_value_type(
    arg_name: str | None, arg_value: _T, valid_types: Any, prim_name: str | None = None
) -> _T:
    """Requires one of `valid_types`. A bool does not count as an int."""
    kinds = _listed(valid_types)
    if not isinstance(arg_value, kinds) or (isinstance(arg_value, bool) and bool not in kinds):
        expected = "of type " + " or ".join(kind.__name__ for kind in kinds)
        raise TypeError(_complaint(prim_name, arg_name, expected, type(arg_value).__name__))
    return arg_value


def check_isinstance(arg_name: str, arg_value: _T, classes: Any) -> _T:
    """Requires an instance of `classes`, and raises `ValueError` otherwise."""
    if not isinstance(arg_value, classes):
        raise ValueError(_complaint(None, arg_name, f"a {classes}", type(arg_value).__name__))
    return arg_value


def check_bool(arg_value: _T, arg_name: str | None = None, prim_name: str | None = None) -> _T:
    """Requires a bool."""
    return check_value_type(arg_name, arg_value, bool, prim_name)


def check_string(
    arg_value: _T,
    valid_values: Collection[str],
    arg_name: str | None = None,
    prim_name: str | None = None,
) -> _T:
    """Requires one of `valid_values`."""
    return check(arg_name, arg_value, "", [*valid_values], IN, prim_name)


def check_is_number(
    arg_value: Any, arg_type: Any, arg_name: str | None = None, prim_name: str | None = None
) -> Any:
    """Requires a finite number of `arg_type`."""
    if not isfinite(check_value_type(arg_name, arg_value, arg_type, prim_name)):
        raise ValueError(_complaint(prim_name, arg_name, "finite", arg_value))
    return arg_value


def check_is_int(arg_value: Any, arg_name: str | None = None, prim_name: str | None = None) -> Any:
    """Requires an int."""
    return check_is_number(arg_value, int, arg_name, prim_name)


def check_is_float(
    arg_value: Any, arg_name: str | None = None, prim_name: str | None = None
) -> Any:
    """Requires a finite float."""
    return check_is_number(arg_value, float, arg_name, prim_name)


def check_number(
    arg_name: str, arg_value: _T, value: object, rel: int, prim_name: str | None = None
) -> _T:
    """Requires the relation `rel` to `value`, whatever the type."""
    return check(arg_name, arg_value, "", value, rel, prim_name)


def _compared(kind: type) -> Callable[..., Any]:
    def compare(
        arg_value: Any,
        value: float,
        rel: int,
        arg_name: str | None = None,
        prim_name: str | None = None,
    ) -> Any:
        """Requires a number of this type that stands in the relation `rel` to `value`."""
        number = check_is_number(arg_value, kind, arg_name, prim_name)
        return check(arg_name, number, "", value, rel, prim_name)

    return compare


def _within(kind: type) -> Callable[..., Any]:
    def within(
        arg_value: Any,
        lower_limit: float,
        upper_limit: float,
        rel: int,
        arg_name: str | None = None,
        prim_name: str | None = None,
    ) -> Any:
        """Requires a number of this type between the limits, which `rel` includes or not."""
        number = check_value_type(arg_name, arg_value, kind, prim_name)
        return check(arg_name, number, "", (lower_limit, upper_limit), rel, prim_name)

    return within


def _signed(kind: type, rel: Rel) -> Callable[..., Any]:
    def signed(arg_value: Any, arg_name: str | None = None, prim_name: str | None = None) -> Any:
        """Requires a number of this type and this sign."""
        return _compared(kind)(arg_value, 0, rel, arg_name, prim_name)

    return signed


check_int, check_float = _compared(int), _compared(float)
check_int_range, check_float_range = _within(int), _within(float)
check_positive_int, check_positive_float = _signed(int, GT), _signed(float, GT)
check_negative_int, check_negative_float = _signed(int, LT), _signed(float, LT)
check_non_negative_int, check_non_negative_float = _signed(int, GE), _signed(float, GE)
check_non_positive_int, check_non_positive_float = _signed(int, LE), _signed(float, LE)


def check_equal_int(
    arg_value: Any, value: int, arg_name: str | None = None, prim_name: str | None = None
) -> Any:
    """Requires the int `value`."""
    return check_int(arg_value, value, EQ, arg_name, prim_name)


def check_integer(
    arg_name: str, arg_value: Any, value: int, rel: int, prim_name: str | None = None
) -> Any:
    """`check_int`, with the name first as in release 0.x."""
    return check_int(arg_value, value, rel, arg_name, prim_name)


def check_type_name(
    arg_name: str, arg_type: _T, valid_types: Iterable[object], prim_name: str | None = None
) -> _T:
    """Requires one of the dtypes `valid_types`."""
    return check(arg_name, arg_type, "", [*_listed(valid_types)], IN, prim_name, TypeError)


check_tensor_dtype_valid = check_type_name


def check_tensors_dtypes_same_and_valid(
    args: Mapping[str, object], valid_dtypes: Iterable[object], prim_name: str | None = None
) -> None:
    """Requires all the dtypes in `args` to be the same one of `valid_dtypes`."""
    for name, dtype in args.items():
        check_type_name(name, dtype, valid_dtypes, prim_name)
        first = next(iter(args))
        check(name, dtype, f"the type of '{first}'", args[first], EQ, prim_name, TypeError)


check_types_same_and_valid = check_tensor_type_same = check_tensors_dtypes_same_and_valid


def _repeated(m: Any, count: int) -> tuple[int, ...]:
    values = tuple(m) if isinstance(m, list | tuple) else (m,) * count
    if len(values) != count:
        raise TypeError(_complaint(None, None, f"an int or {count} ints", m))
    return tuple(map(check_is_int, values))


def twice(m: int | Iterable[int]) -> tuple[int, ...]:
    """An int or a pair of ints, as a pair."""
    return _repeated(m, 2)


def triple(m: int | Iterable[int]) -> tuple[int, ...]:
    """An int or three ints, as three."""
    return _repeated(m, 3)


Validator: Any = sys.modules[__name__]

__all__ = ["Rel", "Validator", "triple", "twice", *Rel.__members__]
__all__ += [name for name in dir() if name.startswith("check")]
