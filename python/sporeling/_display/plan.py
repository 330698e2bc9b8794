"""A plan as a chain of operators and collectives, in running order."""

from __future__ import annotations

import linecache
import math
from collections import Counter
from itertools import groupby
from typing import Any

from sporeling._display import markup, plan_summary, words
from sporeling._display.markup import (
    BOLD,
    CLIPPED,
    GREY,
    MONO,
    MUTED,
    NOTE,
    Html,
    badge,
    bar,
    card,
    div,
    grid,
    row,
    span,
    tint,
)

Entry = dict[str, Any]
# One link of the chain: a collective, or operators that follow each other.
Link = list[Entry]

_MOST_LINKS = 80
_PHASES = "forward", "backward", "update"
_LIKENESS = "phase", "name", "kind", "source", "strategy", "output_shapes", "input_shape", "reason"
_COLOURS = {
    "AllGather": markup.BLUE,
    "AllReduce": markup.ORANGE,
    "ReduceScatter": markup.GOLD,
    "AllToAll": markup.VIOLET,
    "Permute": markup.TEAL,
    "Send": markup.MAGENTA,
}
_COLUMNS = "max-content max-content max-content auto"
_BOX = "border-radius:5px;padding:1px 8px;min-width:112px;text-align:center"
_JOINT = div(f"width:2px;height:5px;margin:0 auto;background-color:{tint(GREY, 0.55)}")


def draw(report: dict[str, Any]) -> Html:
    steps = [*report["operators"], *report["collectives"]]
    entries = [entry | {"times": entry["repeats"]} for entry in steps]
    entries.sort(key=lambda entry: entry["position"])
    links = _links(entries, spelt_out={"forward"})
    if len(links) > _MOST_LINKS or len(report["stages"]) > 1:
        entries = _folded(entries)
        links = _links(entries, spelt_out={"forward"})
    if len(links) > _MOST_LINKS:
        links = _links(entries, spelt_out=set())
    chain, cells = _Chain(report), list[Html]()
    for phase, group in groupby(links[:_MOST_LINKS], key=lambda link: link[0]["phase"]):
        cells += chain.section(phase, list(group), is_first=not cells)
    style = "column-gap:18px;align-items:center;white-space:nowrap"
    body = grid(_COLUMNS, *cells, style=style) if cells else div(NOTE, "nothing to run")
    rest = _rest(links[_MOST_LINKS:])
    return card(plan_summary.heading(report), *plan_summary.draw(report), body, rest)


def layout_table(tensors: list[Entry]) -> str:
    def cells(tensor: Entry) -> tuple[str, ...]:
        shapes = (str(tensor[key]) for key in ("shape", "slice_shape"))
        return words.name(tensor["name"]), *shapes, tensor["layout"], words.place(tensor["source"])

    alike = Counter(map(cells, tensors))
    rows = [(*row, f"{n} times" if n > 1 else "") for row, n in alike.items()]
    has_lines = any(tensor["source"] for tensor in tensors)
    headings = "tensor", "shape", "a rank's slice", "layout", "line" if has_lines else "", ""
    rest = [f"... and {len(rows) - _MOST_LINKS} more"] if len(rows) > _MOST_LINKS else []
    return "\n".join(words.table([headings, *rows[:_MOST_LINKS]]) + rest)


def _folded(entries: list[Entry]) -> list[Entry]:
    """Entries that differ only in their layer or stage become one, where the first of them is."""
    alike: dict[str, Entry] = {}
    for entry in entries:
        first = alike.setdefault(repr([entry.get(key) for key in _LIKENESS]), entry)
        if first is not entry:
            first["times"] += entry["times"]
    return sorted(alike.values(), key=lambda entry: _PHASES.index(entry["phase"]))


def _links(entries: list[Entry], spelt_out: set[str]) -> list[Link]:
    """Operators between two collectives share a link, except in the phases that are `spelt_out`."""

    def key(entry: Entry) -> object:
        stands_alone = "kind" in entry or entry["phase"] in spelt_out
        return entry["position"] if stands_alone else entry["phase"]

    return [list(group) for _, group in groupby(entries, key)]


def _rest(links: list[Link]) -> str:
    if not links:
        return ""
    entries = [entry for link in links for entry in link]
    collectives = [entry for entry in entries if "kind" in entry]
    count = sum(entry["times"] for entry in collectives)
    sent = sum(entry["times"] * _bytes_once(entry) for entry in collectives)
    return div(
        NOTE,
        f"and {words.count(sum(entry['times'] for entry in entries) - count, 'more operator')} and "
        f"{words.count(count, 'collective')} sending {words.size(sent)}, "
        "which to_dict() lists",
    )


class _Chain:
    """Gives the cells of the grid, four to a link."""

    def __init__(self, report: dict[str, Any]) -> None:
        self._device = report["device"]
        is_spread = report["ranks"] > 1
        self._headings = ["a rank's slice", "cuts, or bytes sent"] if is_spread else ["output", ""]
        self._most_bytes = max(map(_bytes_once, report["collectives"]), default=0) or 1

    def section(self, phase: str, links: list[Link], is_first: bool) -> list[Html]:
        small = f"font-size:11px;{MUTED}"
        cells = [
            div(f"grid-column:1 / 5;border-top:{markup.LINE};margin:5px 0"),
            div(f"{small};letter-spacing:1px;{BOLD}", phase.upper()),
            *(div(small, heading if is_first else "") for heading in [*self._headings, "source"]),
        ]
        for at, link in enumerate(links):
            box, *others = self._collective(link[0]) if "kind" in link[0] else self._operators(link)
            before, after = (
                _JOINT if joins else div("height:5px") for joins in (at > 0, at < len(links) - 1)
            )
            cells += [div("", before, box, after), *others]
        return cells

    def _collective(self, entry: Entry) -> list[Html]:
        colour = _COLOURS.get(entry["kind"], markup.GREEN)
        paint = f"border:1px solid {tint(colour, 1)};background-color:{tint(colour, 0.24)}"
        change = " → ".join(map(str, dict.fromkeys([entry["input_shape"], entry["output_shape"]])))
        group = span(NOTE, words.count(entry["group_size"], "rank"), title=entry["group"])
        sent = span(f"{BOLD};min-width:64px", words.size(_bytes_once(entry)))
        why = div(f"{NOTE};max-width:400px;{CLIPPED}", entry["reason"], title=entry["reason"])
        return [
            div(f"{_BOX};border-radius:12px;{paint};{BOLD}", entry["kind"], _times(entry)),
            row(12, span(MONO, change), group, style="justify-content:space-between"),
            row(8, bar(colour, _bytes_once(entry) / self._most_bytes, 56), sent),
            div("line-height:16px", _source(entry["source"], with_code=True), why),
        ]

    def _operators(self, link: Link) -> list[Html]:
        names = Counter[str]()
        for entry in link:
            names[entry["name"]] += entry["times"]
        outline = f"{_BOX};border:1px solid {tint(GREY, 0.55)}"
        if len(link) > 1:
            listed = ", ".join(
                f"{n:,}{words.TIMES}{name}" if n > 1 else name for name, n in names.items()
            )
            style = f"grid-column:2 / 5;max-width:640px;{NOTE};{CLIPPED}"
            if len(names) == 1:
                return [div(outline, listed), div(style)]
            box = div(outline, words.count(names.total(), "operator"))
            return [box, div(style, words.name(listed, 200))]
        (entry,) = link
        shapes = ", ".join(map(str, entry["output_shapes"][:2]))
        icons = [_cut_icon(cuts) for cuts in (entry["strategy"] or [])[:3] if cuts]
        strategy = str(tuple(map(tuple, entry["strategy"] or []))) if icons else ""
        device = badge(markup.TEAL, entry["device"]) if entry["device"] != self._device else ""
        cuts = row(3, *icons, span(f"{MONO};{MUTED};margin-left:4px", words.name(strategy, 32)))
        return [
            div(
                outline,
                entry["name"],
                _times(entry),
                title=f"{entry['name']} in {words.name(entry['scope'], 160)}",
            ),
            row(8, span(f"{MONO};{MUTED}", shapes), device),
            cuts,
            _source(entry["source"], with_code=False),
        ]


def _cut_icon(cuts: list[int]) -> Html:
    """An input as a square, with one rank's share filled. The last axis runs across."""
    height, width = (max(round(16 / n), 2) for n in (math.prod(cuts[:-1]), cuts[-1]))
    share = div(f"width:{width}px;height:{height}px;background-color:{tint(GREY, 0.85)}")
    return div(f"width:16px;height:16px;background-color:{tint(GREY, 0.2)}", share)


def _source(source: str | None, with_code: bool) -> Html:
    if source is None:
        return div("")
    file, _, line = source.rpartition(":")
    place = words.place(source)
    if not with_code:
        return div(NOTE, place)
    code = words.name(linecache.getline(file, int(line)).strip(), 120)
    parts = span("font-size:12px;margin-right:4px", place), " ", span(f"{MONO};{MUTED}", code)
    return div(f"min-width:160px;max-width:400px;{CLIPPED}", *parts, title=code)


def _times(entry: Entry) -> str:
    times = f"{words.TIMES.rstrip()}{entry['times']:,}"
    return span(f"{NOTE};font-weight:400", times) if entry["times"] > 1 else ""


def _bytes_once(collective: Entry) -> int:
    return int(collective["bytes"] // collective["repeats"])
