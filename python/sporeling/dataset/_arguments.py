"""Reads the arguments that sources and stages share."""

from __future__ import annotations

from collections.abc import Sequence

from sporeling import _checks

Names = str | Sequence[str]

# These steer MindSpore's worker processes, and cannot change a row.
TUNING = ("num_parallel_workers", "python_multiprocessing", "max_rowsize", "offload")


def read_names(owner: str, argument: str, names: Names | None) -> tuple[str, ...]:
    if names is None:
        return ()
    listed = tuple(names) if isinstance(names, list | tuple) else (names,)
    checked = tuple(_checks.instance(owner, argument, name, str) for name in listed)
    if len(set(checked)) != len(checked) or "" in checked:
        raise ValueError(f"For '{owner}', {argument} must be distinct names, but got {names!r}.")
    return checked


def distinct(owner: str, columns: Sequence[str]) -> tuple[str, ...]:
    for name in columns:
        if columns.count(name) > 1:
            raise RuntimeError(f"For '{owner}', two of the resulting columns are named {name!r}.")
    return tuple(columns)


def refuse_options(owner: str, options: dict[str, object]) -> None:
    for name, value in options.items():
        if value is not None and name not in TUNING:
            raise _checks.unsupported(owner, name, value)


def split_sizes(sizes: Sequence[float], total: int) -> list[int]:
    counts = [_checks.number("split", "sizes", size, 0, exclusive=True) for size in sizes]
    if all(isinstance(size, float) for size in sizes):
        if abs(sum(counts) - 1) > 1e-5:
            raise ValueError(f"For 'split', the shares {list(sizes)} do not add up to 1.")
        counts = [round(share * total) for share in counts]
        spare = total - sum(counts)
        counts[next((at for at, count in enumerate(counts) if count + spare > 0), 0)] += spare
    if sum(counts) != total or any(count < 1 or count % 1 for count in counts):
        raise RuntimeError(f"For 'split', {list(sizes)} do not divide {total} rows among them.")
    return [*map(int, counts)]
