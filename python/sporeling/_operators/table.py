"""What a row of the operator table is.

A row is one Python function and the names under which it is a primitive class, a function of `ops`
and a method of `Tensor`. That function's signature and docstring are the ones that users see. Where
MindSpore gives an operator's forms different signatures, each signature is a row.
"""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias, TypeVar

from sporeling._native import Function, Tensor

Operand: TypeAlias = Tensor | float | Sequence[Any]
Axes: TypeAlias = int | Sequence[int] | None
Shape: TypeAlias = int | Sequence[int]
Trailing: TypeAlias = Callable[..., tuple[object, ...] | None]

_Body = TypeVar("_Body", bound=Callable[..., Any])


class Row:
    """See `Table.row`."""

    __slots__ = ("attributes", "body", "functions", "methods", "native", "primitives", "trailing")

    def __init__(
        self,
        body: Any,
        primitives: list[str],
        functions: list[str],
        methods: list[str],
        attributes: list[str],
        native: Any,
        trailing: Trailing | None,
    ) -> None:
        self.body, self.native, self.trailing = body, native, trailing
        self.primitives, self.functions, self.methods = primitives, functions, methods
        self.attributes = attributes
        # Help, argument errors and pickle all go by these names.
        body.__name__ = (functions or methods or primitives)[0]
        if functions:
            body.__module__, body.__qualname__ = "sporeling.ops", body.__name__
        else:
            body.__qualname__ = f"Tensor.{body.__name__}" if methods else body.__name__


class Table:
    """The rows of one family of operators."""

    def __init__(self) -> None:
        self.rows: list[Row] = []

    def row(
        self,
        primitive: str = "",
        function: str = "",
        method: str | bool = "",
        *,
        attributes: str = "",
        native: object = None,
        trailing: Trailing | None = None,
    ) -> Callable[[_Body], _Body]:
        """Adds the decorated function. Several names are separated by spaces, the main one first.

        Args:
            primitive: names of the primitive class.
            function: names in `ops`.
            method: names on `Tensor`, or True for the same ones as `function`.
            attributes: the parameters that the class takes when it is made, not when it is called.
            native: the engine function that the primitive calls with no Python in between. It gets
                the call's arguments, then the attributes.
            trailing: maps the attributes to the last arguments of `native`, where the two differ.
                It returns None for attributes that need the decorated function.
        """
        methods = function if method is True else method or ""

        def add(body: _Body) -> _Body:
            names = primitive.split(), function.split(), methods.split(), attributes.split()
            self.rows.append(Row(body, *names, native, trailing))
            return body

        return add

    def direct(
        self,
        native: Callable[..., Tensor],
        primitive: str,
        function: str,
        doc: str,
        *,
        method: str | bool = True,
        parameters: str = "input",
    ) -> None:
        """Adds a function of one or two operands. One of the engine's then runs with no Python."""

        def unary(first: Operand) -> Tensor:
            return native(first)

        def binary(first: Operand, second: Operand) -> Tensor:
            return native(first, second)

        names = tuple(parameters.split())
        body: Any = unary if len(names) == 1 else binary
        body.__code__ = body.__code__.replace(co_varnames=names)
        body.__annotations__ = {**dict.fromkeys(names, "Operand"), "return": "Tensor"}
        body.__doc__ = doc
        is_native = isinstance(native, Function)
        self.row(primitive, function, method, native=native if is_native else None)(body)
