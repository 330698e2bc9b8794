"""Samplers, which choose the rows of a source and their order."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any

import numpy as np

from sporeling import _checks
from sporeling.dataset._chunks import Array

__all__ = [
    "DistributedSampler",
    "RandomSampler",
    "Sampler",
    "SequentialSampler",
    "SubsetRandomSampler",
    "SubsetSampler",
    "WeightedRandomSampler",
]

_Random = np.random.Generator


class Sampler:
    """A subclass defines `__iter__`, which gives row numbers and may read `self.dataset_size`."""

    dataset_size = 0
    num_samples: int | None = None

    def __init__(self, num_samples: int | None = None) -> None:
        if num_samples is not None:
            self.num_samples = _checks.integer(type(self).__name__, "num_samples", num_samples, 0)

    def __iter__(self) -> Iterator[int]:
        raise NotImplementedError(f"{type(self).__name__} does not define '__iter__'.")

    def reset(self) -> None:
        """Called after each pass."""

    def get_num_samples(self) -> int | None:
        """The most rows that it chooses, if that was given."""
        return self.num_samples

    def _choose(self, total: int, random: _Random) -> Array:
        self.dataset_size = total
        chosen = np.array([*islice(self, self.num_samples or None)], np.int64)
        self.reset()
        return chosen

    def _checked(self, total: int, random: _Random) -> Array:
        chosen = self._choose(total, random)[: self.num_samples or None]
        if (outside := chosen[(chosen < 0) | (chosen >= total)]).size:
            raise RuntimeError(f"The sampler chose row {outside[0]}, but there are {total}.")
        return chosen


class _Listed(Sampler):
    def __init__(self, rows: Iterable[int]) -> None:
        self._rows = [*rows] if isinstance(rows, Iterator) else rows

    def __iter__(self) -> Iterator[int]:
        return iter(self._rows)


def _as_sampler(owner: str, sampler: Any) -> Sampler:
    if isinstance(sampler, Sampler):
        return sampler
    if isinstance(sampler, str) or not isinstance(sampler, Iterable | int):
        raise _checks.wrong_type(owner, "sampler", "a Sampler or row numbers", sampler)
    return _Listed([sampler] if isinstance(sampler, int) else sampler)


class SequentialSampler(Sampler):
    """The rows in order, from `start_index` on."""

    def __init__(self, start_index: int | None = None, num_samples: int | None = None) -> None:
        super().__init__(num_samples)
        self.start_index = _checks.integer("SequentialSampler", "start_index", start_index or 0, 0)

    def _choose(self, total: int, random: _Random) -> Array:
        if self.start_index >= max(total, 1):
            raise RuntimeError(
                f"The sampler starts at row {self.start_index}, but there are {total}."
            )
        return np.arange(self.start_index, total)


class RandomSampler(Sampler):
    """The rows in a random order. With `replacement`, a row may come several times."""

    def __init__(self, replacement: bool = False, num_samples: int | None = None) -> None:
        super().__init__(num_samples)
        self.replacement = _checks.instance("RandomSampler", "replacement", replacement, bool)

    def _choose(self, total: int, random: _Random) -> Array:
        count = min(total, self.num_samples or total)
        return random.integers(total, size=count) if self.replacement else random.permutation(total)


class SubsetSampler(Sampler):
    """The rows `indices`, in that order."""

    def __init__(self, indices: Iterable[int] | int, num_samples: int | None = None) -> None:
        super().__init__(num_samples)
        listed = indices if isinstance(indices, Iterable) else [indices]
        self.indices = [_checks.integer(type(self).__name__, "indices", at) for at in listed]

    def _choose(self, total: int, random: _Random) -> Array:
        return np.array(self.indices, np.int64)


class SubsetRandomSampler(SubsetSampler):
    """The rows `indices`, in a random order."""

    def _choose(self, total: int, random: _Random) -> Array:
        return random.permutation(super()._choose(total, random))


class WeightedRandomSampler(Sampler):
    """Draws row `i` with a chance in proportion to `weights[i]`."""

    def __init__(
        self, weights: Sequence[float], num_samples: int | None = None, replacement: bool = True
    ) -> None:
        super().__init__(num_samples)
        owner = "WeightedRandomSampler"
        self.weights = [_checks.number(owner, "weights", weight, 0) for weight in weights]
        self.replacement = _checks.instance(owner, "replacement", replacement, bool)
        if not any(self.weights):
            raise ValueError(f"For '{owner}', at least one weight must be above 0.")

    def _choose(self, total: int, random: _Random) -> Array:
        chances = np.divide(self.weights, sum(self.weights))
        most = total if self.replacement else np.count_nonzero(chances)
        count = min(most, self.num_samples or most)
        return random.choice(len(chances), count, self.replacement, chances)


class DistributedSampler(Sampler):
    """Shard `shard_id` of `num_shards`, as a source's arguments of those names give it."""

    def __init__(
        self,
        num_shards: int,
        shard_id: int,
        shuffle: bool = True,
        num_samples: int | None = None,
        offset: int = -1,
    ) -> None:
        super().__init__(num_samples)
        owner = "DistributedSampler"
        if offset != -1:
            raise _checks.unsupported(owner, "offset", offset)
        self.num_shards = _checks.integer(owner, "num_shards", num_shards, 1)
        self.shard_id = _checks.integer(owner, "shard_id", shard_id, 0, self.num_shards - 1)
        self.shuffle = _checks.instance(owner, "shuffle", shuffle, bool)
