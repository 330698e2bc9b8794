"""Where programs from before MindSpore 1.0 find `ParallelMode`."""

from sporeling.context import ParallelMode as ParallelMode
