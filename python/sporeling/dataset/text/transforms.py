"""Transforms that cut text into tokens and turn those into numbers."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from sporeling import _checks
from sporeling.common.dtype import int32
from sporeling.dataset._chunks import Array, as_row
from sporeling.dataset._transform import Transform
from sporeling.dataset.text._tokenizers import (
    BasicTokenizer,
    BertTokenizer,
    PythonTokenizer,
    RegexTokenizer,
    UnicodeCharTokenizer,
    WhitespaceTokenizer,
    WordpieceTokenizer,
    case_folded,
    compiled,
    normalized,
    tokens_of,
)
from sporeling.dataset.text.utils import NormalizeForm, Vocab, strings
from sporeling.dataset.transforms.transforms import numpy_type

__all__ = [
    "AddToken",
    "BasicTokenizer",
    "BertTokenizer",
    "CaseFold",
    "Lookup",
    "Ngram",
    "NormalizeUTF8",
    "PythonTokenizer",
    "RegexReplace",
    "RegexTokenizer",
    "SlidingWindow",
    "ToNumber",
    "Truncate",
    "TruncateSequencePair",
    "UnicodeCharTokenizer",
    "WhitespaceTokenizer",
    "WordpieceTokenizer",
]

_Random = np.random.Generator


def _each(change: Callable[[str], object], rows: Array, dtype: Any) -> Array:
    return np.array([*map(change, strings(rows).ravel().tolist())], dtype).reshape(rows.shape)


def _exactly(numbers: Array, dtype: np.dtype[Any]) -> Array:
    """Integers in `dtype`, where a plain cast would wrap around."""
    if dtype.kind in "iu":
        bounds = np.iinfo(dtype)
        if (outside := numbers[(numbers < bounds.min) | (numbers > bounds.max)]).size:
            raise ValueError(f"{outside[0]} does not fit {dtype}")
    return numbers.astype(dtype)


class Lookup(Transform):
    """Turns tokens into their numbers. Without `unknown_token`, an unknown one is an error."""

    def __init__(
        self, vocab: Vocab, unknown_token: str | None = None, data_type: object = int32
    ) -> None:
        self.vocab = _checks.instance("Lookup", "vocab", vocab, Vocab)
        self.unknown_token = unknown_token
        self.data_type = numpy_type("Lookup", "data_type", data_type)
        if unknown_token is not None and unknown_token not in vocab._ids:
            raise RuntimeError(f"For 'Lookup', {unknown_token!r} is not in the vocabulary.")

    def _apply(self, rows: Array, random: _Random) -> Array:
        ids, unknown = self.vocab._ids, self.unknown_token

        def number(token: str) -> int:
            if token in ids:
                return ids[token]
            if unknown is None:
                raise ValueError(
                    f"{token!r} is not in the vocabulary, and there is no unknown_token"
                )
            return ids[unknown]

        return _exactly(_each(number, rows, np.int64), self.data_type)


class ToNumber(Transform):
    """Reads strings as numbers of `data_type`."""

    def __init__(self, data_type: object) -> None:
        self.data_type = numpy_type("ToNumber", "data_type", data_type)

    def _apply(self, rows: Array, random: _Random) -> Array:
        if self.data_type.kind == "f":
            return _each(float, rows, self.data_type)
        return _exactly(_each(int, rows, object), self.data_type)


class CaseFold(Transform):
    """Takes away case, and differences of form that Unicode calls compatible."""

    def _apply(self, rows: Array, random: _Random) -> Array:
        return _each(case_folded, rows, str)


class RegexReplace(Transform):
    """Replaces matches of `pattern`, in Python's syntax. In `replace`, `$1` is the first group."""

    def __init__(self, pattern: str, replace: str, replace_all: bool = True) -> None:
        self._pattern = compiled("RegexReplace", "pattern", pattern)
        self._template = re.sub(r"(?<!\\)\$(\d)", r"\\g<\1>", replace).replace(r"\$", "$")
        self._count = 0 if _checks.instance("RegexReplace", "replace_all", replace_all, bool) else 1

    def _apply(self, rows: Array, random: _Random) -> Array:
        return _each(lambda text: self._pattern.sub(self._template, text, self._count), rows, str)


class NormalizeUTF8(Transform):
    """Brings text into one of Unicode's normal forms."""

    def __init__(self, normalize_form: NormalizeForm = NormalizeForm.NFKC) -> None:
        self.form = _checks.instance(
            "NormalizeUTF8", "normalize_form", normalize_form, NormalizeForm
        )

    def _apply(self, rows: Array, random: _Random) -> Array:
        return _each(lambda text: normalized(text, self.form), rows, str)


class TruncateSequencePair(Transform):
    """Shortens the longer of two columns until they have `max_length` together."""

    def __init__(self, max_length: int) -> None:
        self.max_length = _checks.integer("TruncateSequencePair", "max_length", max_length, 0)

    def _apply_to_row(self, columns: tuple[Any, ...], random: _Random) -> Any:
        return super()._apply_to_row((columns,), random)

    def _row(self, data: Any, random: _Random) -> tuple[Array, Array]:
        if [column.ndim for column in as_row(data)] != [1, 1]:
            raise ValueError("it needs two columns with one axis each")
        first, second = as_row(data)
        second = second[: max(self.max_length // 2, self.max_length - len(first))]
        return first[: self.max_length - len(second)], second


class AddToken(Transform):
    """Puts `token` before a row of tokens, or after it."""

    def __init__(self, token: str, begin: bool = True) -> None:
        self.token = _checks.instance("AddToken", "token", token, str)
        self.begin = _checks.instance("AddToken", "begin", begin, bool)

    def _row(self, data: Any, random: _Random) -> Array:
        tokens = strings(data)
        extra = np.full((*tokens.shape[:-1], 1), self.token)
        return np.concatenate([extra, tokens] if self.begin else [tokens, extra], -1)


class Truncate(Transform):
    """Keeps at most the first `max_seq_len` along the last axis."""

    def __init__(self, max_seq_len: int) -> None:
        self.max_seq_len = _checks.integer("Truncate", "max_seq_len", max_seq_len, 1)

    def _apply(self, rows: Array, random: _Random) -> Array:
        if rows.ndim == 1:
            raise ValueError("it needs a row of tokens, not one value")
        return rows[..., : self.max_seq_len]


class SlidingWindow(Transform):
    """Each run of `width` neighbours in a row, one below the other."""

    def __init__(self, width: int, axis: int = 0) -> None:
        self.width = _checks.integer("SlidingWindow", "width", width, 1)
        _checks.choice("SlidingWindow", "axis", axis, (0, -1))

    def _apply(self, rows: Array, random: _Random) -> Array:
        if rows.ndim != 2:
            raise ValueError(f"it needs a row with one axis, not {rows.shape[1:]}")
        if rows.shape[1] < self.width:
            return rows[:, :0]
        return np.lib.stride_tricks.sliding_window_view(rows, self.width, 1).copy()


class Ngram(Transform):
    """Joins each run of `n` tokens, for each `n`. A pad is a token and how often it is added."""

    def __init__(
        self,
        n: int | Sequence[int],
        left_pad: tuple[str, int] = ("", 0),
        right_pad: tuple[str, int] = ("", 0),
        separator: str = " ",
    ) -> None:
        sizes = n if isinstance(n, list | tuple) else [n]
        self.ngrams = [_checks.integer("Ngram", "n", size, 1) for size in sizes]
        self.left_pad, self.right_pad, self.separator = left_pad, right_pad, separator

    def _row(self, data: Any, random: _Random) -> Array:
        grams = []
        for size in self.ngrams:
            left, right = ([pad] * min(n, size - 1) for pad, n in (self.left_pad, self.right_pad))
            tokens = left + tokens_of(data) + right
            starts = range(len(tokens) - size + 1)
            grams += [self.separator.join(tokens[at : at + size]) for at in starts] or [""]
        return np.array(grams, str)
