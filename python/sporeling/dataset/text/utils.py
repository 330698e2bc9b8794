"""`Vocab`, and conversions between bytes and strings."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from enum import IntEnum
from math import inf
from typing import Any, Self

import numpy as np

from sporeling import _checks
from sporeling.dataset._arguments import Names
from sporeling.dataset._chunks import Array, Pass
from sporeling.dataset._pipeline import Dataset
from sporeling.dataset._texts import lines_of, read_text

__all__ = ["NormalizeForm", "Vocab", "to_bytes", "to_str"]


class NormalizeForm(IntEnum):
    """Unicode's normal forms."""

    NONE, NFC, NFKC, NFD, NFKD = range(5)


class Vocab:
    """Numbers for tokens. The `from_` methods make one."""

    def __init__(self) -> None:
        self._ids: dict[str, int] = {}
        self._tokens: dict[int, str] = {}

    @classmethod
    def from_dict(cls, word_dict: Mapping[str, int]) -> Self:
        """Takes each token's number from `word_dict`."""
        vocab = cls()
        for token, number in _checks.instance("Vocab", "word_dict", word_dict, dict).items():
            word = str(_checks.instance("Vocab", "each token", token, str))
            vocab._ids[word] = _checks.integer("Vocab", "each id", number, 0, 2**31 - 1)
        vocab._tokens = {number: token for token, number in vocab._ids.items()}
        return vocab

    @classmethod
    def from_list(
        cls,
        word_list: list[str],
        special_tokens: list[str] | None = None,
        special_first: bool = True,
    ) -> Self:
        """Numbers the words in order, with `special_tokens` before or after them."""
        words = _checks.instance("Vocab", "word_list", word_list, list)
        special = _checks.instance("Vocab", "special_tokens", special_tokens or [], list)
        is_first = _checks.instance("Vocab", "special_first", special_first, bool)
        tokens = special + words if is_first else words + special
        for token, count in Counter(tokens).most_common(1):
            if count > 1:
                raise ValueError(f"For 'Vocab', the token {token!r} is given {count} times.")
        return cls.from_dict({token: at for at, token in enumerate(tokens)})

    @classmethod
    def from_file(
        cls,
        file_path: str | os.PathLike[str],
        delimiter: str = "",
        vocab_size: int | None = None,
        special_tokens: list[str] | None = None,
        special_first: bool = True,
    ) -> Self:
        """Takes a word from each line, up to `delimiter`, and at most `vocab_size` of them."""
        if not os.path.isfile(file_path):
            raise ValueError(f"For 'Vocab', there is no file '{os.fspath(file_path)}'.")
        size = None if vocab_size is None else _checks.integer("Vocab", "vocab_size", vocab_size, 1)
        lines = lines_of(read_text(file_path).rstrip("\r\n"))[:size]
        words = [line.partition(delimiter)[0] if delimiter else line for line in lines]
        return cls.from_list(words, special_tokens, special_first)

    @classmethod
    def from_dataset(
        cls,
        dataset: Dataset,
        columns: Names | None = None,
        freq_range: tuple[int | None, int | None] | None = None,
        top_k: int | None = None,
        special_tokens: list[str] | None = None,
        special_first: bool = True,
    ) -> Self:
        """The tokens whose counts lie in `freq_range`, the commonest first, then by spelling."""
        source = _checks.instance("Vocab", "dataset", dataset, Dataset)
        source, counts = source.project(columns) if columns else source, Counter[str]()
        for chunk in source._guarded(Pass(source._draw_seed())):
            for column in chunk:
                counts.update(strings(column).ravel().tolist())
        least, most = freq_range or (None, None)
        least, most_or_any = least or 0, inf if most is None else most
        size = None if top_k is None else _checks.integer("Vocab", "top_k", top_k, 1)
        words = [word for word, count in counts.items() if least <= count <= most_or_any]
        words = [word for word in words if word not in (special_tokens or ())]
        words.sort(key=lambda word: (-counts[word], word))
        return cls.from_list(words[:size], special_tokens, special_first)

    def vocab(self) -> dict[str, int]:
        """Each token's number."""
        return dict(self._ids)

    def tokens_to_ids(self, tokens: str | Sequence[str] | Array) -> Any:
        """An unknown token gives -1. One token gives a number, and several a list."""
        ids = [self._ids.get(token, -1) for token in strings(tokens).ravel().tolist()]
        return ids[0] if len(ids) == 1 else ids

    def ids_to_tokens(self, ids: int | Sequence[int] | Array) -> Any:
        """An unknown number gives the empty string."""
        tokens = [self._tokens.get(number, "") for number in np.ravel(ids).tolist()]
        return tokens[0] if len(tokens) == 1 else tokens


def strings(data: object) -> Array:
    array = np.asarray(data)
    if array.dtype.kind == "S":
        return to_str(array)
    if array.dtype.kind != "U" and array.size:
        raise TypeError(f"it needs strings, not {array.dtype}")
    return array.astype(str, copy=False)


def to_str(array: Array, encoding: str = "utf8") -> Array:
    """Decodes an array of bytes. One of strings stays as it is."""
    is_text = _checks.instance("to_str", "array", array, np.ndarray).dtype.kind == "U"
    return array if is_text else np.char.decode(array, encoding)


def to_bytes(array: Array, encoding: str = "utf8") -> Array:
    """Encodes an array of strings. One of bytes stays as it is."""
    is_bytes = _checks.instance("to_bytes", "array", array, np.ndarray).dtype.kind == "S"
    return array if is_bytes else np.char.encode(array, encoding)
