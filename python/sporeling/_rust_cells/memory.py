"""The memory through which tensors cross: a file with no name, which both processes hold open."""

import math
import os
import tempfile

import numpy as np

from sporeling import _native
from sporeling._native import DType, Tensor

# NumPy has no bfloat16, whose bits are the upper half of a float32's.
_BFLOAT16 = _native.dtype("BFloat16")


class SharedMemory:
    def __init__(self) -> None:
        # Unlike /dev/shm, which is tiny in a container, this is limited only by memory.
        if hasattr(os, "memfd_create"):
            self.file = open(os.memfd_create("sporeling-tensors"), "r+b")  # noqa: SIM115
        else:
            self.file = tempfile.TemporaryFile()  # noqa: SIM115

    def put(self, tensor: Tensor) -> int:
        """Adds the elements in row-major order, and gives their offset."""
        array = np.ascontiguousarray(tensor.asnumpy()).reshape(-1)
        if tensor.dtype is _BFLOAT16:
            array = (array.view(np.uint32) >> 16).astype(np.uint16)
        offset = self.file.seek(0, os.SEEK_END)
        self.file.write(array.data)
        self.file.flush()
        return offset

    def take(self, offset: int, dtype: DType, shape: list[int]) -> Tensor:
        stored = "uint16" if dtype is _BFLOAT16 else str(dtype).lower()
        if math.prod(shape) == 0:
            return Tensor(np.empty(shape), dtype)
        array = np.asarray(np.memmap(self.file, stored, "r", offset, (math.prod(shape),)))
        if dtype is _BFLOAT16:
            array = (array.astype(np.uint32) << 16).view(np.float32)
        return Tensor(array.reshape(shape), dtype)

    def clear(self) -> None:
        self.file.truncate(0)
