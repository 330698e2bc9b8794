"""Numbers, sizes and users' names as short text."""

from __future__ import annotations

import os
from collections.abc import Sequence

TIMES = " \N{MULTIPLICATION SIGN} "


def name(text: object, longest: int = 60) -> str:
    """One printable line, which loses its middle if it is too long."""
    line = str(text)
    if len(line) > longest:
        line = f"{line[: longest // 2]}…{line[1 - longest // 2 :]}"
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in line)


def number(value: float, digits: int = 4) -> str:
    """Bools and ints exactly, and floats to so many significant digits."""
    return f"{value:.{digits}g}" if isinstance(value, float) else str(value)


def count(amount: int, noun: str) -> str:
    return f"{amount:,} {noun}{'' if amount == 1 else 's'}"


def size(bytes_: int) -> str:
    power = min((max(bytes_, 1).bit_length() - 1) // 10, 4)
    return f"{bytes_ / 1024**power:.1f} {' KMGT'[power]}iB" if power else f"{bytes_} B"


def duration(seconds: float) -> str:
    units = (1.0, "s"), (1e-3, "ms"), (1e-6, "µs")
    unit, symbol = next((pair for pair in units if seconds >= pair[0]), (1e-9, "ns"))
    scaled = seconds / unit
    return f"{scaled:.{(0 < scaled < 100) + (0 < scaled < 10)}f} {symbol}"


def place(source: str | None) -> str:
    """`file:line`, without the file's folder."""
    file, colon, line = (source or "").rpartition(":")
    return f"{name(os.path.basename(file), 32)}{colon}{line}"


def table(rows: Sequence[Sequence[str]], right: int | None = None) -> list[str]:
    """Lines with aligned columns. The column `right` is set to the right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [
        "  ".join(
            cell.rjust(width) if at == right else cell.ljust(width)
            for at, (cell, width) in enumerate(zip(row, widths, strict=True))
        ).rstrip()
        for row in rows
    ]
