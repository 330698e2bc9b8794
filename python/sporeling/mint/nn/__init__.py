"""Layers with PyTorch's names, arguments and defaults. They are cells, as those of `nn` are."""

from sporeling.mint.nn import _weighted, functional
from sporeling.mint.nn._settings import LAYERS as _LAYERS
from sporeling.mint.nn._weighted import *  # noqa: F403

globals().update({layer.__name__: layer for layer in _LAYERS})

__all__ = ["functional"]
__all__ += _weighted.__all__
__all__ += [layer.__name__ for layer in _LAYERS]
