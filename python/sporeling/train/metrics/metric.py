"""The base class of metrics."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from sporeling import _checks
from sporeling._native import Tensor

__all__ = ["Metric", "rearrange_inputs"]


class Metric(ABC):
    """A subclass forgets in `clear`, takes a batch in `update`, and gives its score in `eval`."""

    _indexes: list[int] | None = None

    @abstractmethod
    def clear(self) -> None:
        """Forgets the batches so far."""

    @abstractmethod
    def update(self, *inputs: Any) -> None:
        """Takes one batch, usually as predictions and labels."""

    @abstractmethod
    def eval(self) -> Any:
        """The score of all the batches since `clear`."""

    def __call__(self, *inputs: Any) -> Any:
        """The score of this batch alone."""
        self.clear()
        self.update(*inputs)
        return self.eval()

    @property
    def indexes(self) -> list[int] | None:
        return self._indexes

    def set_indexes(self, indexes: list[int]) -> Self:
        """Chooses which of its inputs `update` uses, and in what order."""
        if not isinstance(indexes, list) or not all(isinstance(i, int) for i in indexes):
            raise ValueError(f"For 'set_indexes', 'indexes' must be a list of ints: {indexes!r}.")
        self._indexes = indexes
        return self

    def _convert_data(self, data: object) -> NDArray[Any]:
        """MindSpore's documentation has subclasses call this."""
        if isinstance(data, Tensor):
            return np.asarray(data.asnumpy())
        if not isinstance(data, list | np.ndarray):
            expected = "a Tensor, a list or an array"
            raise _checks.wrong_type(type(self).__name__, "each input", expected, data)
        return np.asarray(data)

    def _as_arrays(self, inputs: Sequence[object], *names: str) -> list[NDArray[Any]]:
        if len(inputs) != len(names):
            raise ValueError(
                f"For '{type(self).__name__}', 'update' takes {' and '.join(names)}, but got "
                f"{len(inputs)} inputs. Choose among them with 'eval_indexes' or 'set_indexes'."
            )
        return [self._convert_data(value) for value in inputs]

    def _require_samples(self, count: float) -> None:
        if not count:
            raise RuntimeError(f"'{type(self).__name__}' has no samples: call 'update' first.")


def rearrange_inputs(func: Callable[..., None]) -> Callable[..., None]:
    """Decorates `update`, so that it honours `set_indexes`."""

    @wraps(func)
    def update(self: Metric, *inputs: Any) -> None:
        func(self, *([inputs[i] for i in self.indexes] if self.indexes else inputs))

    return update
