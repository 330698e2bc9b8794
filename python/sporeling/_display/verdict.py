"""The report of `verify`."""

from __future__ import annotations

import os
from itertools import groupby
from typing import Any

from sporeling._display import Picture, words
from sporeling._display import markup as m

_SHOWN_TENSORS = 8
_KINDS = {"output": "output", "gradient": "gradient", "updated": "updated tensor"}

_Facts = dict[str, Any]


def draw(verdict: _Facts) -> Picture:
    ok, ranks = verdict["ok"], words.count(verdict["ranks"], "virtual rank")
    headline = f"The run on {ranks} {'agrees with' if ok else 'differs from'} one device."
    remarks, cells = _remarks(verdict), _cells(verdict["tensors"])
    text = [headline, *remarks, *(["", *words.table(cells)] if cells[1:] else [])]
    heading: list[str] = [
        m.badge(m.GREEN if ok else m.RED, "agrees" if ok else "differs"),
        m.span(m.BOLD, headline),
    ]
    table = m.grid(
        "repeat(4,auto)",
        *(m.div(m.NOTE, name) for name in cells[0]),
        *(m.div(m.MONO, cell) for row in cells[1:] for cell in row),
        style="column-gap:18px;justify-content:start",
    )
    prose = m.div("max-width:640px", *(m.div("", remark) for remark in remarks))
    return Picture("\n".join(text), m.card(heading, prose, table if cells[1:] else ""))


def _remarks(verdict: _Facts) -> list[str]:
    first = verdict["first_difference"]
    if first is None:
        checked = words.count(verdict["operators_checked"], "operator")
        if verdict["ok"]:
            return [f"{checked} checked, each on its own."]
        return [f"{checked} checked, and each agrees on its own; the compiled step does not."]
    line = f" at {words.name(os.path.basename(first['source']))}" if first["source"] else ""
    place = f"{first['operator']} ({first['phase']}){line}, in {words.name(first['scope'])}"
    numbers = [words.number(first[side], 7) for side in ("sharded", "one_device")]
    remarks = [
        f"The first operator that differs is {place}.",
        f"It differs on {_ranks(first['ranks'])}, most where a rank has {numbers[0]} "
        f"and one device {numbers[1]}.",
    ]
    return remarks + ([f"Cause: {first['cause']}."] if first["cause"] else [])


def _cells(tensors: list[_Facts]) -> list[list[str]]:
    """Tensors that agree share a row with their kind, and show the closest call among them."""
    cells = [["compared", "largest difference", "allowed", "verdict"]]
    for kind, noun in _KINDS.items():
        alike = [tensor for tensor in tensors if tensor["kind"] == kind]
        wrong = [tensor for tensor in alike if not tensor["ok"]]
        for tensor in wrong[:_SHOWN_TENSORS]:
            name = f"{kind} {words.name(tensor['name'])}"
            cells.append([name, *_figures(tensor), f"differs on {_ranks(tensor['ranks'])}"])
        if hidden := wrong[_SHOWN_TENSORS:]:
            worst = max(hidden, key=_severity)
            cells.append([f"and {len(hidden):,} more", *_figures(worst), "differ"])
        if right := [tensor for tensor in alike if tensor["ok"]]:
            worst = max(right, key=_severity)
            cells.append([words.count(len(right), noun), *_figures(worst), "ok"])
    return cells


def _severity(tensor: _Facts) -> float:
    return float(tensor["difference"] / (tensor["allowed"] or 1e-300))


def _figures(tensor: _Facts) -> list[str]:
    return [words.number(tensor[key], 2) for key in ("difference", "allowed")]


def _ranks(ranks: list[int]) -> str:
    """As in `ranks 0-3, 6`."""
    runs = [
        [rank for _, rank in run] for _, run in groupby(enumerate(ranks), lambda x: x[1] - x[0])
    ]
    parts = [str(run[0]) if len(run) == 1 else f"{run[0]}-{run[-1]}" for run in runs]
    listed = ", ".join(parts[:8]) + (", ..." if parts[8:] else "")
    return f"{'rank' if len(ranks) == 1 else 'ranks'} {listed}"
