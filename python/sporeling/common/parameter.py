"""Parameters: named tensors that cells own and optimizers update in place."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import count
from typing import Any, NamedTuple, Self

from sporeling import _checks, _glue, _native, _processes, _state
from sporeling._native import Function, Tensor
from sporeling.common.initializer import initializer

__all__ = ["Parameter", "ParameterTuple"]

_new_parameter = Function("new_parameter")
_set_data = Function("set_data")
_materialize = Function("materialize")
_move_to = Function("move_to")

_FLAGS = ("requires_grad", "layerwise_parallel", "parallel_optimizer")
_PLACEHOLDER = "Parameter#"
_placeholders = count()


class _Layout(NamedTuple):
    device_matrix: list[int]
    tensor_map: list[int]
    slice_shape: list[int]


class Parameter(Tensor):
    """A tensor with a name and storage of its own.

    Without a name, it takes that of the cell attribute it is assigned to. With
    `requires_grad=False`, it is left out of `trainable_params` and its gradient is zero.
    """

    comm_fusion: int | None = None
    """Gradients with one number share an all-reduce. 0 shares none, and `None` asks the context."""

    def __new__(
        cls, default_input: object, *args: object, device: str | None = None, **kwargs: object
    ) -> Self:
        if isinstance(default_input, bool):
            raise ValueError("For 'Parameter', the data cannot be a bool.")
        if default_input is None:
            raise _checks.wrong_type("Parameter", "default_input", "a Tensor or numbers", None)
        if not isinstance(default_input, Tensor):
            dtype = _native.dtype("int32") if isinstance(default_input, int) else None
            default_input = Tensor(default_input, dtype)
        if device is not None:
            default_input = _move_to(default_input, device)
        return super().__new__(cls, _new_parameter(default_input))

    def __init__(
        self,
        default_input: object,
        name: str | None = None,
        requires_grad: bool = True,
        layerwise_parallel: bool = False,
        parallel_optimizer: bool = True,
        storage_format: str = "",
        *,
        device: str | None = None,
    ) -> None:
        self.name = f"{_PLACEHOLDER}{next(_placeholders)}" if name in (None, "") else name
        self.requires_grad = requires_grad
        self.layerwise_parallel = layerwise_parallel
        self.parallel_optimizer = parallel_optimizer

    def __setattr__(self, name: str, value: Any) -> None:
        if name == "name":
            if not isinstance(value, str):
                raise ValueError(f"For 'Parameter', 'name' must be a str, but got {value!r}.")
            _native.set_name(self, value)
        elif name in _FLAGS:
            _checks.instance("Parameter", name, value, bool)
        elif name == "comm_fusion" and value is not None:
            _checks.integer("Parameter", name, value, 0, 2**31)
        super().__setattr__(name, value)
        _state.touch()

    def __repr__(self) -> str:
        return (
            f"Parameter (name={self.name}, shape={self.shape}, dtype={self.dtype}, "
            f"requires_grad={self.requires_grad})"
        )

    __str__ = __repr__

    def __format__(self, spec: str) -> str:
        return super().__format__(spec) if spec else repr(self)

    def __copy__(self) -> Self:
        return self.clone()

    def __deepcopy__(self, memo: dict[int, object]) -> Self:
        return self.clone()

    def __reduce__(self) -> tuple[Any, ...]:
        return _restore, (type(self), self.value(), vars(self))

    @property
    def data(self) -> Self:
        return self

    @property
    def layout(self) -> _Layout | None:
        """How the parameter is cut over ranks, once a sharded program has run with it."""
        layout = _native.describe_layout(self)
        return None if layout is None else _Layout(*layout)

    @property
    def sliced(self) -> bool:
        """Whether ranks hold it in the layout of a sharded program."""
        return self.layout is not None

    def slices(self) -> list[Tensor]:
        """A copy of what each rank of this process holds, or of a parameter that is not sharded."""
        return _native.slices(self)

    def set_data(self, data: Tensor | float, slice_shape: bool = False) -> Self:
        """Replaces the value, cast to this parameter's dtype. The shape may change."""
        if slice_shape and self.layout is not None and _processes.job is None:
            raise _checks.unsupported("set_data", "slice_shape", slice_shape)
        if isinstance(data, int | float) or _glue.plain_number(data) is not None:
            data = Tensor(data, self.dtype)
        elif not isinstance(data, Tensor):
            raise _checks.wrong_type("set_data", "data", "a Tensor or a number", data)
        if data.shape != self.shape:
            _state.touch()
        _set_data(self, data)
        return self

    def init_data(self) -> Self:
        """Draws the value from its initializer now, if that has not happened yet."""
        _materialize(self)
        return self

    def clone(self, init: Any = "same") -> Self:
        """A separate parameter with the same name and flags. `init` may give it another value."""
        if self.size == 0 or (isinstance(init, str) and init == "same"):
            return _restore(type(self), self, vars(self))  # type: ignore[no-any-return]
        value = initializer(init, _processes.whole_shape(self), self.dtype)
        return _restore(type(self), value, vars(self))  # type: ignore[no-any-return]

    def copy(self) -> Self:
        return self.clone()

    def add_pipeline_stage(self, stage: int) -> None:
        """Has no effect: the compiler finds the stages that use a parameter."""
        _checks.integer("add_pipeline_stage", "stage", stage, 0)

    def _is_named(self) -> bool:
        return not self.name.startswith(_PLACEHOLDER)

    def _traced_state(self) -> tuple[object, ...]:
        attributes = [value for name, value in vars(self).items() if name[0] != "_"]
        return _processes.whole_shape(self), *attributes


# `__new__` takes whatever a subclass does, so `help` is shown those of `__init__`.
vars(Parameter.__new__)["__wrapped__"] = Parameter.__init__


class ParameterTuple(tuple[Parameter, ...]):
    """Parameters with distinct names. A cell that holds the tuple owns them."""

    __slots__ = ()

    def __new__(cls, iterable: Iterable[Parameter]) -> Self:
        parameters = super().__new__(cls, iterable)
        by_name: dict[str, Parameter] = {}
        for parameter in parameters:
            _checks.instance("ParameterTuple", "each element", parameter, Parameter)
            if by_name.setdefault(parameter.name, parameter) is not parameter:
                raise ValueError(
                    f"Two parameters are named {parameter.name!r}. Give them different names, or "
                    "make their cells attributes of one cell, which names them by their paths."
                )
        return parameters

    def clone(self, prefix: str, init: Any = "same") -> ParameterTuple:
        """A clone of each parameter, named `prefix.name`."""
        clones = [parameter.clone(init) for parameter in self]
        for clone in clones:
            clone.name = f"{prefix}.{clone.name}"
        return ParameterTuple(clones)


def _restore(kind: type[Parameter], value: Tensor, attributes: dict[str, object]) -> Any:
    parameter = Parameter.__new__(kind, value)
    for name, attribute in attributes.items():
        setattr(parameter, name, attribute)
    return parameter
