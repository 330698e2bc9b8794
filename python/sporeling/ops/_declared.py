"""Primitives that users define: by the types of their outputs, and perhaps by Python code."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial, wraps
from types import MethodType
from typing import Any, TypeVar

from sporeling import _glue, _native, _state
from sporeling._native import Tensor
from sporeling._operators import engine
from sporeling._snapshot import snapshot
from sporeling._structure import map_tensors, tensors_in
from sporeling.common.dtype import get_py_obj_dtype
from sporeling.ops.primitive import Primitive

_Function = TypeVar("_Function", bound=Callable[..., Any])

# MindSpore's sharding pass knows these names, and leaves their inputs as they are cut.
_STAND_IN_LOSSES = ("VirtualLoss", "VirtualLossGrad")


class Registry(dict[object, Callable[..., Any]]):
    """For a primitive's class or name, a function that takes an instance and gives a function."""

    def register(self, prim: type | str) -> Callable[[_Function], _Function]:
        from sporeling.ops import operations

        kind = getattr(operations, prim, PrimitiveWithInfer) if isinstance(prim, str) else prim
        if not (isinstance(kind, type) and issubclass(kind, PrimitiveWithInfer)):
            raise NotImplementedError(
                f"Only a subclass of PrimitiveWithInfer or PrimitiveWithCheck can be registered, "
                f"not {prim!r}. To replace a gradient, give a Cell a 'bprop'."
            )

        def add(getter: _Function) -> _Function:
            self[prim] = getter
            _state.touch()
            return getter

        return add

    def find(self, primitive: Primitive) -> Callable[..., Any] | None:
        keys = (key for key in (*type(primitive).__mro__, primitive.name) if key in self)
        return next((self[key](primitive) for key in keys), None)


bprop_getters = Registry()
vm_impl_registry = Registry()


def prim_attr_register(fn: _Function) -> _Function:
    """Decorates `__init__`. It names the primitive, and makes each argument an attribute."""

    @wraps(fn)
    def initialize(self: Any, *args: Any, **kwargs: Any) -> None:
        from inspect import signature

        if hasattr(self, "get_bprop") and not isinstance(self, PrimitiveWithInfer):
            raise NotImplementedError(
                f"'get_bprop' of {type(self).__name__} needs the base class PrimitiveWithInfer."
            )
        bound = signature(fn).bind(self, *args, **kwargs)
        bound.apply_defaults()
        given = dict([*bound.arguments.items()][1:])
        earlier = vars(self).get("_attrs", {})  # A subclass's, if this is its base's `__init__`.
        self._restore(type(self).__name__, earlier | given)
        self.init_attrs = given
        fn(self, *args, **kwargs)

    return initialize  # type: ignore[return-value]


def constexpr(fn: Any = None, *args: object, **options: object) -> Any:
    """Gives `fn` back: all Python code in a compiled function runs when it is compiled."""
    return constexpr if fn is None else fn


class PrimitiveWithInfer(Primitive):
    """The base of a user's operator.

    `infer_shape` and `infer_dtype`, or `__infer__`, give its outputs' types. That is enough to
    compile and explain it. To run, it needs a `__call__` or a `vm_impl`. `get_bprop` returns its
    gradient, a function of `(*inputs, out, dout)`.
    """

    def __init_subclass__(cls) -> None:
        # The call must still pass through the engine, which applies strategies and gradients.
        if "__call__" in vars(cls):
            cls.__call__ = _through_engine(vars(cls)["__call__"])  # type: ignore[method-assign]

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self._call(
            getattr(self, "vm_impl", None) or vm_impl_registry.find(self), args, kwargs
        )

    def __infer__(self, *inputs: dict[str, Any]) -> dict[str, Any]:
        """Takes and gives dicts of `shape`, `dtype` and `value`."""
        return {
            fact: getattr(self, f"infer_{fact}")(*(each[fact] for each in inputs))
            for fact in ("shape", "dtype", "value")
        }

    def infer_shape(self, *shapes: Any) -> Any:
        """The output's shape, or a tuple of several."""
        raise self._lacks("infer_shape")

    def infer_dtype(self, *dtypes: Any) -> Any:
        """The output's type, or a tuple of several."""
        raise self._lacks("infer_dtype")

    def infer_value(self, *values: Any) -> Any:
        """The result, if it follows from the arguments that are not tensors."""
        return None

    def _call(self, body: Callable[..., Any] | None, args: Any, kwargs: dict[str, Any]) -> Any:
        if "_attrs" not in vars(self):
            raise AttributeError(
                f"{type(self).__name__}.__init__ needs the decorator prim_attr_register."
            )
        if kwargs and body is None:
            raise TypeError(f"For '{self.name}', inputs go by position, not as {[*kwargs]}.")
        bound = partial(body, **kwargs) if body is not None and kwargs else body
        inputs = snapshot(args) if _native.is_recording() else ()  # The body may write to them.
        output = _native.Primitive.__call__(self, *args, body=bound)
        if not (sources := tensors_in(inputs)):
            return output
        backward = partial(self._backward, inputs, snapshot(output))
        return map_tensors(lambda made: _native.custom_gradient(sources, made, backward), output)

    def _compute(self, *args: Any, **kwargs: Any) -> Any:
        if (body := kwargs["body"]) is not None:
            is_sharded = _state.sharded and _native.is_tracing()
            try:
                return _as_tensors(body(*(map(_unreadable, args) if is_sharded else args)))
            except _NeedsValuesError:
                _glue.note(f"'{self.name}' has no kernel in this sharded step, as it needs NumPy")
            except NotImplementedError:
                pass  # MindSpore's own programs say so that there is no kernel.
        facts = self.__infer__(*map(_describe, args))
        if facts.get("value") is not None:
            return facts["value"]
        shapes, dtypes = facts["shape"], facts["dtype"]
        is_several = isinstance(dtypes, tuple | list)
        if not is_several:
            shapes, dtypes = [shapes], [dtypes]
        if not isinstance(shapes, tuple | list) or len(shapes) != len(dtypes):
            raise TypeError(f"For '{self.name}', shapes {shapes} do not match dtypes {dtypes}.")
        types = [(_native.dtype(dtype), shape) for dtype, shape in zip(dtypes, shapes, strict=True)]
        outputs = engine.opaque(self.name, tensors_in(args), types, self.name in _STAND_IN_LOSSES)
        return tuple(outputs) if is_several else outputs[0]

    def _backward(self, args: Any, output: Any, seeds: list[Tensor]) -> list[Tensor | None]:
        bprop = self.get_bprop() if hasattr(self, "get_bprop") else bprop_getters.find(self)
        if bprop is None:
            raise RuntimeError(
                f"For '{self.name}', there is no gradient. Define 'get_bprop', or register one "
                "with bprop_getters."
            )
        given = bprop(*args, output, map_tensors(lambda _: seeds, output))
        given = given if isinstance(given, tuple | list) else (given,)
        if len(given) != len(args):
            raise TypeError(
                f"For '{self.name}', the bprop must return one gradient for each of the "
                f"{len(args)} inputs, but returned {len(given)}."
            )
        gradients: list[Tensor | None] = []
        for argument, gradient in zip(args, given, strict=True):
            if wanted := tensors_in(argument):
                gradients += [None] * len(wanted) if gradient is None else tensors_in(gradient)
        return gradients

    def _traced_state(self) -> tuple[object, ...]:
        kind = type(self)
        registered = [
            r.get(key) for r in (bprop_getters, vm_impl_registry) for key in (kind, kind.__name__)
        ]
        return vars(self), kind, *registered

    def _lacks(self, method: str) -> Exception:
        return NotImplementedError(
            f"The primitive '{self.name}' has no implementation, and no '{method}'."
        )


class PrimitiveWithCheck(PrimitiveWithInfer):
    """As `PrimitiveWithInfer`, with `check_shape` and `check_dtype` called on the inputs.

    Unless a subclass says otherwise, its output is like its first input.
    """

    def __check__(self, *inputs: dict[str, Any]) -> None:
        self.check_shape(*(each["shape"] for each in inputs))
        self.check_dtype(*(each["dtype"] for each in inputs))

    def check_shape(self, *shapes: Any) -> None:
        """Raises if the inputs' shapes do not fit."""

    def check_dtype(self, *dtypes: Any) -> None:
        """Raises if the inputs' types do not fit."""

    def infer_shape(self, *shapes: Any) -> Any:
        return shapes[0] if shapes else super().infer_shape()

    def infer_dtype(self, *dtypes: Any) -> Any:
        return dtypes[0] if dtypes else super().infer_dtype()

    def _compute(self, *args: Any, **kwargs: Any) -> Any:
        self.__check__(*map(_describe, args))
        return super()._compute(*args, **kwargs)


class _NeedsValuesError(Exception):
    pass


class _Unreadable(Tensor):
    """Stops code that asks for its elements, before that would end the trace of a sharded step."""

    def asnumpy(self, *args: object, **kwargs: object) -> Any:
        raise _NeedsValuesError

    numpy = tolist = __array__ = asnumpy


def _unreadable(argument: Any) -> Any:
    return _Unreadable(argument) if type(argument) is Tensor else argument


def _through_engine(body: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(body)
    def call(self: PrimitiveWithInfer, *args: Any, **kwargs: Any) -> Any:
        return self._call(MethodType(body, self), args, kwargs)

    return call


def _describe(argument: Any) -> dict[str, Any]:
    if isinstance(argument, Tensor):
        return {"shape": list(argument.shape), "dtype": argument.dtype, "value": None}
    if isinstance(argument, tuple | list):
        parts = [*map(_describe, argument)]
        shape, dtype = (tuple(part[fact] for part in parts) for fact in ("shape", "dtype"))
        return {"shape": shape, "dtype": dtype, "value": None if tensors_in(argument) else argument}
    kind = get_py_obj_dtype(argument) if isinstance(argument, int | float) else type(argument)
    return {"shape": [], "dtype": kind, "value": argument}


def _as_tensors(result: Any) -> Any:
    if isinstance(result, tuple | list):
        return tuple(map(_as_tensors, result))
    return Tensor(result) if _glue.is_array(result) or type(result) is _Unreadable else result
