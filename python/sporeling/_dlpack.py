"""DLPack, through which tensors share memory with PyTorch, JAX and NumPy."""

from __future__ import annotations

from typing import Any

from sporeling import _native
from sporeling._native import Tensor
from sporeling._operators import engine

_CPU = (1, 0)


def to_dlpack(tensor: Tensor) -> object:
    """A capsule that lends the tensor's memory to one consumer."""
    return _native.to_capsule(tensor, False)


def from_dlpack(dlpack: Any) -> Tensor:
    """A tensor on the memory of another library's tensor, or of a capsule. Writes show both ways.

    Memory that is read-only, or whose elements overlap, is copied.
    """
    if isinstance(dlpack, Tensor):
        return Tensor(dlpack)
    if not hasattr(dlpack, "__dlpack__"):
        return _native.from_capsule(dlpack)
    try:
        capsule = dlpack.__dlpack__(max_version=(1, 0))
    except TypeError:  # A producer from before version 1 takes no such argument.
        capsule = dlpack.__dlpack__()
    return _native.from_capsule(capsule)


def offer(
    self: Tensor,
    /,
    *,
    stream: object = None,
    max_version: tuple[int, int] | None = None,
    dl_device: tuple[int, int] | None = None,
    copy: bool | None = None,
) -> object:
    """A capsule, as the array API's `__dlpack__` gives."""
    if stream not in (None, -1) or (dl_device is not None and tuple(dl_device) != _CPU):
        raise BufferError("A tensor is offered only on the CPU, which has no streams.")
    if copy is False and not shares_memory(self):
        raise BufferError("A tensor that is on a device or on several ranks must be copied.")
    is_versioned = max_version is not None and max_version[0] >= 1
    return _native.to_capsule(engine.copy(self) if copy else self, is_versioned)


def device_of(self: Tensor) -> tuple[int, int]:
    """The CPU, to which a tensor on another device is copied."""
    return _CPU


def shares_memory(tensor: Tensor) -> bool:
    is_spread = _native.describe_layout(tensor) is not None or _native.differs_by_rank(tensor)
    return tensor.device == "CPU" and not is_spread
