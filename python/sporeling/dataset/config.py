"""Settings of all pipelines. An iterator reads them when it is made."""

from sporeling import _checks
from sporeling.common import seed as _seeds

__all__ = [
    "get_enable_shared_mem",
    "get_num_parallel_workers",
    "get_prefetch_size",
    "get_seed",
    "set_enable_shared_mem",
    "set_num_parallel_workers",
    "set_prefetch_size",
    "set_seed",
]

_DEFAULT_SEED = 5489

_prefetch_size = 4
_workers = 8
_shared_memory = True


def set_seed(seed: int) -> None:
    """Makes shuffling and random transforms the same in every iterator."""
    _seeds._dataset_seed = _checks.integer("set_seed", "seed", seed, 0, 2**32 - 1)


def get_seed() -> int:
    """The seed that was set last, here or by the top-level `set_seed`, or else MindSpore's 5489."""
    return _DEFAULT_SEED if _seeds._dataset_seed is None else _seeds._dataset_seed


def _is_seeded() -> bool:
    return _seeds._dataset_seed is not None


def set_prefetch_size(size: int) -> None:
    """Sets how many chunks of rows an iterator may prepare ahead."""
    global _prefetch_size
    _prefetch_size = _checks.integer("set_prefetch_size", "size", size, 1, 2**31 - 1)


def get_prefetch_size() -> int:
    """How many chunks of rows an iterator may prepare ahead."""
    return _prefetch_size


def set_num_parallel_workers(num: int) -> None:
    """Has no effect: one thread runs a pipeline."""
    global _workers
    _workers = _checks.integer("set_num_parallel_workers", "num", num, 1)


def get_num_parallel_workers() -> int:
    """What `set_num_parallel_workers` was last given."""
    return _workers


def set_enable_shared_mem(enable: bool) -> None:
    """Has no effect: a pipeline starts no processes."""
    global _shared_memory
    _shared_memory = _checks.instance("set_enable_shared_mem", "enable", enable, bool)


def get_enable_shared_mem() -> bool:
    """What `set_enable_shared_mem` was last given."""
    return _shared_memory
