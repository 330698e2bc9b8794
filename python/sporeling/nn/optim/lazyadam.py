"""Adam for embedding tables."""

from __future__ import annotations

from sporeling.nn.optim.adam import Adam

__all__ = ["LazyAdam"]


class LazyAdam(Adam):
    """`Adam`. MindSpore's differs from it only for sparse gradients, and here all are dense."""

    _power_shape = (1,)
