"""The table of embeddings."""

from __future__ import annotations

from typing import Any

from sporeling import _checks, _native
from sporeling._native import Function, Tensor
from sporeling.common.dtype import float32
from sporeling.common.parameter import Parameter
from sporeling.nn.cell import Cell
from sporeling.nn.layer._weights import initial
from sporeling.ops import operations as P

__all__ = ["Embedding"]

_cast = Function("cast")
_reshape = Function("reshape")


class Embedding(Cell):
    """Replaces each index by its row of `embedding_table`.

    The row `padding_idx` starts as zeros, and is trained as any other. With `use_one_hot`, rows are
    picked by a matrix product, and an index outside the table gives zeros and no error.
    To shard the layer, shard its `gather`, which sees the indices flattened.
    """

    def __init__(
        self,
        vocab_size: int,
        embedding_size: int,
        use_one_hot: bool = False,
        embedding_table: Any = "normal",
        dtype: object = float32,
        padding_idx: int | None = None,
    ) -> None:
        super().__init__()
        self.vocab_size = _checks.integer("Embedding", "vocab_size", vocab_size, 1)
        self.embedding_size = _checks.integer("Embedding", "embedding_size", embedding_size, 1)
        self.use_one_hot = _checks.instance("Embedding", "use_one_hot", use_one_hot, bool)
        self.dtype, self.padding_idx = _native.dtype(dtype), padding_idx
        shape = (vocab_size, embedding_size)
        table = initial("Embedding", "embedding_table", embedding_table, shape, dtype)
        self.embedding_table = Parameter(table, "embedding_table")
        if padding_idx is not None:
            if _checks.integer("Embedding", "padding_idx", padding_idx, 0) >= vocab_size:
                raise ValueError(
                    f"For 'Embedding', 'padding_idx' must be below {vocab_size}, not {padding_idx}."
                )
            self.embedding_table[padding_idx] = 0
        self.gather, self.one_hot, self.array_mul = P.Gather(), P.OneHot(), P.MatMul()

    def construct(self, ids: Tensor) -> Any:
        table = self.embedding_table
        flat = _reshape(_checks.instance("Embedding", "ids", ids, Tensor), (ids.size,))
        if self.use_one_hot:
            chosen = _cast(self.one_hot(flat, self.vocab_size, 1.0, 0.0), table.dtype)
            rows = self.array_mul(chosen, table)
        else:
            rows = self.gather(table, flat, 0)
        return _reshape(rows, (*ids.shape, self.embedding_size))

    def extend_repr(self) -> str:
        return (
            f"vocab_size={self.vocab_size}, embedding_size={self.embedding_size}, "
            f"use_one_hot={self.use_one_hot}, embedding_table={self.embedding_table!r}, "
            f"dtype={self.dtype}, padding_idx={self.padding_idx}"
        )
