"""DLPack, through which tensors share memory with PyTorch, JAX and NumPy."""

from sporeling._dlpack import from_dlpack, to_dlpack

__all__ = ["from_dlpack", "to_dlpack"]
