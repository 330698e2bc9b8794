"""Transforms that cut text into tokens."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from string import punctuation
from typing import Any
from unicodedata import category, name, normalize

import numpy as np

from sporeling import _checks
from sporeling.dataset._chunks import Array
from sporeling.dataset._transform import Transform
from sporeling.dataset.text.utils import NormalizeForm, Vocab, strings

_Random = np.random.Generator
_SPECIAL = re.compile(r"(\[(?:CLS|SEP|UNK|PAD|MASK|unused\d+)\])")


def tokens_of(data: object) -> list[str]:
    if (array := strings(data)).ndim > 1:
        raise ValueError(f"it needs a string or a row of them, not the shape {array.shape}")
    return [*array.ravel().tolist()]


def normalized(text: str, form: NormalizeForm) -> str:
    spelling: Any = form.name
    return text if form is NormalizeForm.NONE else normalize(spelling, text)


def case_folded(text: str) -> str:
    return normalize("NFKC", normalize("NFKC", text).casefold())


def compiled(owner: str, argument: str, pattern: str) -> re.Pattern[str]:
    try:
        return re.compile(_checks.instance(owner, argument, pattern, str))
    except re.error as error:
        raise ValueError(f"For '{owner}', {pattern!r} is wrong: {error}.") from None


class _Tokenizer(Transform):
    def __init__(self, with_offsets: bool = False) -> None:
        if with_offsets:
            raise _checks.unsupported(type(self).__name__, "with_offsets", with_offsets)

    def _row(self, data: Any, random: _Random) -> Array:
        tokens = [token for text in tokens_of(data) for token in self._cut(text)]
        return np.array(tokens or [""], str)

    def _cut(self, text: str) -> Sequence[str]:
        raise NotImplementedError


class WhitespaceTokenizer(_Tokenizer):
    """Cuts at white space."""

    def _cut(self, text: str) -> Sequence[str]:
        return text.split()


class UnicodeCharTokenizer(_Tokenizer):
    """Cuts into code points."""

    def _cut(self, text: str) -> Sequence[str]:
        return text


class PythonTokenizer(_Tokenizer):
    """Cuts with `tokenizer`, which takes a string and gives a list of them."""

    def __init__(self, tokenizer: Callable[[str], Sequence[str]]) -> None:
        if not callable(tokenizer):
            raise _checks.wrong_type("PythonTokenizer", "tokenizer", "callable", tokenizer)
        self.tokenizer = tokenizer

    def _cut(self, text: str) -> Sequence[str]:
        return self.tokenizer(text)


class WordpieceTokenizer(_Tokenizer):
    """Cuts each word into the longest pieces that `vocab` has, from the left."""

    def __init__(
        self,
        vocab: Vocab,
        suffix_indicator: str = "##",
        max_bytes_per_token: int = 100,
        unknown_token: str = "[UNK]",
        with_offsets: bool = False,
    ) -> None:
        super().__init__(with_offsets)
        owner = "WordpieceTokenizer"
        self.vocab = _checks.instance(owner, "vocab", vocab, Vocab)
        self.suffix_indicator, self.unknown_token = suffix_indicator, unknown_token
        self._most_bytes = _checks.integer(owner, "max_bytes_per_token", max_bytes_per_token, 0)

    def _cut(self, text: str) -> Sequence[str]:
        pieces = [*self._pieces(text)] if len(text.encode()) <= self._most_bytes else [""]
        return pieces if all(pieces) else [self.unknown_token or text]

    def _pieces(self, rest: str) -> Iterator[str]:
        """Ends with an empty one if the rest has no known start."""
        mark = ""
        while rest:
            ends = (end for end in range(len(rest), 0, -1) if mark + rest[:end] in self.vocab._ids)
            end = next(ends, 0)
            yield mark + rest[:end] if end else ""
            mark, rest = self.suffix_indicator, rest[end:] if end else ""


class RegexTokenizer(_Tokenizer):
    """Cuts at `delim_pattern`, and keeps as tokens the cuts that match `keep_delim_pattern`.

    Both are in Python's syntax.
    """

    def __init__(
        self, delim_pattern: str, keep_delim_pattern: str = "", with_offsets: bool = False
    ) -> None:
        super().__init__(with_offsets)
        self._delimiter = compiled("RegexTokenizer", "delim_pattern", delim_pattern)
        self._kept = compiled("RegexTokenizer", "keep_delim_pattern", keep_delim_pattern)

    def _cut(self, text: str) -> Sequence[str]:
        tokens, start = list[str](), 0
        for cut in self._delimiter.finditer(text):
            tokens += [text[start : cut.start()], cut[0] if self._kept.fullmatch(cut[0]) else ""]
            start = cut.end()
        return [*filter(None, [*tokens, text[start:]])]


class BasicTokenizer(_Tokenizer):
    """Cuts at white space, and around each punctuation mark and Chinese character, as BERT does.

    `lower_case` also takes accents away. `preserve_unused_token` keeps `[CLS]` and its kin whole.
    """

    def __init__(
        self,
        lower_case: bool = False,
        keep_whitespace: bool = False,
        normalization_form: NormalizeForm = NormalizeForm.NONE,
        preserve_unused_token: bool = True,
        with_offsets: bool = False,
    ) -> None:
        super().__init__(with_offsets)
        owner = type(self).__name__
        self._lowers = _checks.instance(owner, "lower_case", lower_case, bool)
        self._keeps_spaces = _checks.instance(owner, "keep_whitespace", keep_whitespace, bool)
        self._form = _checks.instance(
            owner, "normalization_form", normalization_form, NormalizeForm
        )
        self._preserves = _checks.instance(
            owner, "preserve_unused_token", preserve_unused_token, bool
        )

    def _cut(self, text: str) -> Sequence[str]:
        tokens: list[str] = []
        for at, part in enumerate(_SPECIAL.split(text) if self._preserves else [text]):
            tokens += [part] if at % 2 else self._words(part)
        return tokens

    def _words(self, text: str) -> list[str]:
        if self._lowers:
            text = "".join(c for c in normalize("NFD", case_folded(text)) if category(c) != "Mn")
        else:
            text = normalized(text, self._form)
        # Control characters become spaces first, which leaves NUL free to mark the cuts.
        text = "".join(" " if category(c) in ("Cc", "Cf") else c for c in text)
        marked = "".join(f"\0{c}\0" if _stands_alone(c) else c for c in text)
        pieces = filter(None, re.split(r"\0|(\s+)", marked))
        return [piece for piece in pieces if self._keeps_spaces or not piece.isspace()]


def _stands_alone(character: str) -> bool:
    is_chinese = name(character, "").startswith(("CJK UNIFIED", "CJK COMPATIBILITY IDEOGRAPH"))
    return is_chinese or character in punctuation or category(character)[0] == "P"


class BertTokenizer(BasicTokenizer):
    """`BasicTokenizer`, and then `WordpieceTokenizer`."""

    def __init__(
        self,
        vocab: Vocab,
        suffix_indicator: str = "##",
        max_bytes_per_token: int = 100,
        unknown_token: str = "[UNK]",
        lower_case: bool = False,
        keep_whitespace: bool = False,
        normalization_form: NormalizeForm = NormalizeForm.NONE,
        preserve_unused_token: bool = True,
        with_offsets: bool = False,
    ) -> None:
        options = lower_case, keep_whitespace, normalization_form, preserve_unused_token
        super().__init__(*options, with_offsets)
        self._pieces = WordpieceTokenizer(
            vocab, suffix_indicator, max_bytes_per_token, unknown_token
        )

    def _cut(self, text: str) -> Sequence[str]:
        return [piece for word in super()._cut(text) for piece in self._pieces._cut(word)]
