"""Interfaces that MindSpore calls experimental."""

from sporeling.experimental import optim

__all__ = ["optim"]
