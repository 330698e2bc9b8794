"""The seed of the global random stream."""

from sporeling import _checks, _native

__all__ = ["get_seed", "set_seed"]

_seed: int | None = None
_dataset_seed: int | None = None


def set_seed(seed: int) -> None:
    """Restarts the stream that initializers and random operators draw from.

    As in MindSpore, this also seeds `numpy.random` and datasets.
    """
    import numpy as np

    global _seed, _dataset_seed
    _seed = _dataset_seed = _checks.integer("set_seed", "seed", seed, 0, 2**64 - 1)
    _native.set_seed(_seed)
    np.random.seed(_seed % 2**32)


def get_seed() -> int | None:
    """The last seed that was set, if any."""
    return _seed
