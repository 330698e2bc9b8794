"""A profile's tables."""

from __future__ import annotations

import os
from collections.abc import Iterable
from typing import Any

from sporeling._display import Picture, words
from sporeling._display import markup as m

_SHOWN_ROWS = 10
_LONGEST_PATH = 42

_Facts = dict[str, Any]


def draw(profile: _Facts, groupings: Iterable[str]) -> Picture:
    tables = [_html_table(profile, by) for by in groupings if profile[by]]
    heading: list[str] = [m.span(m.BOLD, "Profile"), m.span(m.NOTE, _summary(profile))]
    return Picture(text(profile, groupings, _SHOWN_ROWS), m.card(heading, *tables))


def text(profile: _Facts, groupings: Iterable[str], most: int | None) -> str:
    lines = [f"Profile: {_summary(profile)}"]
    for by in filter(profile.get, groupings):
        cells = _cells(profile, by, most)
        widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
        lines.append("")
        for name, *figures in cells:
            lines.append("  ".join([name.ljust(widths[0]), *map(str.rjust, figures, widths[1:])]))
        lines += _rest(profile[by], most)
    return "\n".join(lines)


def _summary(profile: _Facts) -> str:
    total = profile["total"]
    calls, busy = words.count(total["calls"], "call"), _time(total["seconds"])
    summary = f"{_time(profile['elapsed_seconds'])} passed, and {calls} took {busy}."
    if profile["spans_left_out"]:
        summary += f" The trace leaves out the last {profile['spans_left_out']:,}."
    return summary


def _cells(profile: _Facts, by: str, most: int | None) -> list[list[str]]:
    """The headings and the rows. A kind of traffic that never came up has no column."""
    total = profile["total"]
    cells = [[by, "time", "share", "calls", "bytes"]]
    cells[0] += ["copies", "copied"] * bool(total["copies"]) + ["sent"] * bool(total["sent_bytes"])
    for row in profile[by][:most]:
        line = [_label(row["name"], by), _time(row["seconds"]), f"{_share(row, total):.1%}"]
        line += [f"{row['calls']:,}", _size(row["bytes"])]
        if total["copies"]:
            line += [f"{row['copies'] or '-'}", _size(row["copied_bytes"])]
        if total["sent_bytes"]:
            line.append(_size(row["sent_bytes"]))
        cells.append(line)
    return cells


def _label(name: str, by: str) -> str:
    if by == "line":
        return words.name(os.path.basename(name))
    # The end of a cell's path is what tells it from its neighbours.
    while by == "cell" and len(name) > _LONGEST_PATH and "/" in name[2:]:
        name = "…/" + name[2:].partition("/")[2]
    return words.name(name)


def _html_table(profile: _Facts, by: str) -> m.Html:
    headings, *rows = _cells(profile, by, _SHOWN_ROWS)
    right = "text-align:right;white-space:nowrap"
    cells = [m.div(m.NOTE, by), m.div("")]
    cells += [m.div(f"{m.NOTE};{right}", heading) for heading in headings[1:]]
    for facts, (name, *figures) in zip(profile[by], rows, strict=False):
        cells.append(m.div(f"{m.MONO};{m.CLIPPED}", name, title=words.name(facts["name"], 300)))
        cells.append(m.bar(m.BLUE, _share(facts, profile["total"]), 80))
        cells += [m.div(f"{m.MONO};{right}", figure) for figure in figures]
    columns = f"minmax(120px,320px) 80px repeat({len(headings) - 1},minmax(68px,auto))"
    table = m.grid(columns, *cells, style="column-gap:10px;align-items:center")
    return m.div("", table, *(m.div(m.NOTE, line) for line in _rest(profile[by], _SHOWN_ROWS)))


def _rest(rows: list[_Facts], most: int | None) -> list[str]:
    hidden = [] if most is None else rows[most:]
    time = _time(sum(row["seconds"] for row in hidden))
    return [f"... and {len(hidden):,} more, which took {time}"] if hidden else []


def _share(row: _Facts, total: _Facts) -> float:
    return float(row["seconds"] / total["seconds"]) if total["seconds"] else 0.0


def _size(bytes_: int) -> str:
    return words.size(bytes_) if bytes_ else "-"


def _time(seconds: float) -> str:
    if seconds >= 1:
        return f"{seconds:.2f} s"
    return f"{seconds * 1e3:.2f} ms" if seconds >= 1e-3 else f"{seconds * 1e6:.1f} µs"
