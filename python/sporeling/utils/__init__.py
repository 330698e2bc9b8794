"""Exchange with other libraries."""

from sporeling.utils import dlpack

__all__ = ["dlpack"]
