"""Small top-level names. Most advise MindSpore's compiler, and tracing needs no such advice."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

from sporeling import _checks, _native
from sporeling._checks import NoEffect
from sporeling._native import Tensor

__all__ = [
    "JitConfig",
    "from_numpy",
    "is_tensor",
    "jit_class",
    "lazy_inline",
    "ms_class",
    "mutable",
    "no_inline",
    "run_check",
    "set_deterministic",
]

_T = TypeVar("_T")


class JitConfig:
    """Has no effect: it holds options of MindSpore's compiler, for `jit` and `set_jit_config`."""

    def __init__(self, jit_level: str = "", **options: object) -> None:
        level = _checks.choice("JitConfig", "jit_level", jit_level, ("", "O0", "O1", "O2"))
        self.jit_config_dict = {"jit_level": level, **options}


def jit_class(cls: type[_T]) -> type[_T]:
    """Has no effect: compiled code may use objects of any class."""
    _checks.instance("jit_class", "cls", cls, type)
    return cls


ms_class = jit_class


def lazy_inline(
    fn: Callable[..., Any] | None = None, attrs: object = None, policy: object = None
) -> Any:
    """Has no effect: every cell is traced into its caller's graph."""
    return lazy_inline if fn is None else fn


def no_inline(fn: Callable[..., Any] | None = None) -> Any:
    """Has no effect: every function is traced into its caller's graph."""
    return lazy_inline(fn)


def mutable(input_data: _T, dynamic_len: bool = False) -> _T:
    """Has no effect: tensors in containers are inputs anyway, and a new number traces again."""
    return input_data


def set_deterministic(deterministic: NoEffect[bool]) -> None:
    """Has no effect: results never depend on timing or on the number of threads."""
    _checks.instance("set_deterministic", "deterministic", deterministic, bool)


def is_tensor(obj: object) -> bool:
    """Whether `obj` is a `Tensor`, which a `Parameter` is too."""
    return isinstance(obj, Tensor)


def from_numpy(array: object) -> Tensor:
    """A tensor that shares the memory of `array`."""
    return Tensor.from_numpy(array)


def run_check() -> None:
    """Multiplies two tensors on the context's device, and prints that the installation works."""
    product = Tensor([2.0, 3.0]) * Tensor([4.0, 5.0])
    if product.tolist() != [8, 15]:
        raise RuntimeError(f"[2, 3] * [4, 5] gave {product} on {product.device}.")
    print(f"Sporeling {_native.__version__} works on {product.device}.")
