"""A plan as a chain of operators and collectives, in running order."""

from __future__ import annotations

import linecache
import math
import os
from collections import Counter
from itertools import groupby
from typing import Any

from sporeling._display import markup, words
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
_COLOURS = {
    "AllGather": markup.BLUE,
    "AllReduce": markup.ORANGE,
    "ReduceScatter": markup.GOLD,
    "AllToAll": markup.VIOLET,
    "Permute": markup.TEAL,
}
_COLUMNS = "max-content max-content max-content auto"
_BOX = "border-radius:5px;padding:1px 8px;min-width:112px;text-align:center"
_JOINT = div(f"width:2px;height:5px;margin:0 auto;background-color:{tint(GREY, 0.55)}")


def draw(report: dict[str, Any]) -> Html:
    collectives = report["collectives"]
    entries = sorted([*report["operators"], *collectives], key=lambda entry: entry["position"])
    links = _links(entries, spelt_out={"forward"})
    if len(links) > _MOST_LINKS:
        links = _links(entries, spelt_out=set())
    chain, cells = _Chain(report), list[Html]()
    for phase, group in groupby(links[:_MOST_LINKS], key=lambda link: link[0]["phase"]):
        cells += chain.section(phase, list(group), is_first=not cells)
    style = "column-gap:18px;align-items:center;white-space:nowrap"
    body = grid(_COLUMNS, *cells, style=style) if cells else div(NOTE, "nothing to run")
    return card(_heading(report), _totals(report), body, _rest(links[_MOST_LINKS:]))


def _links(entries: list[Entry], spelt_out: set[str]) -> list[Link]:
    """Operators between two collectives share a link, except in the phases that are `spelt_out`."""

    def key(entry: Entry) -> object:
        stands_alone = "kind" in entry or entry["phase"] in spelt_out
        return entry["position"] if stands_alone else entry["phase"]

    return [list(group) for _, group in groupby(entries, key)]


def _heading(report: dict[str, Any]) -> list[str]:
    if report["ranks"] == 1:
        return [span(BOLD, "Plan"), span("", "one device"), badge(GREY, report["device"])]
    ranks = span("", f"{report['ranks']:,} virtual ranks")
    return [
        span(BOLD, "Plan"),
        ranks,
        *(badge(GREY, report[k]) for k in ("device", "parallel_mode")),
    ]


def _totals(report: dict[str, Any]) -> Html:
    collectives, is_spread = report["collectives"], report["ranks"] > 1
    peak = words.size(report["peak_bytes_per_rank"])
    figures = [[peak, "peak memory of a rank" if is_spread else "peak memory"]]
    if is_spread:
        figures.append([words.size(_bytes(collectives)), "sent by a rank"])
        figures.append(words.count(len(collectives), "collective").split())
    figures.append(words.count(len(report["operators"]), "operator").split())
    tiles = [
        div("", div(f"font-size:17px;{BOLD}", big), div(NOTE, small)) for big, small in figures
    ]
    return row(28, *tiles, style="flex-wrap:wrap;row-gap:4px")


def _rest(links: list[Link]) -> str:
    if not links:
        return ""
    entries = [entry for link in links for entry in link]
    collectives = [entry for entry in entries if "kind" in entry]
    return div(
        NOTE,
        f"and {words.count(len(entries) - len(collectives), 'more operator')} and "
        f"{words.count(len(collectives), 'collective')} sending {words.size(_bytes(collectives))}, "
        "which to_dict() lists",
    )


class _Chain:
    """Gives the cells of the grid, four to a link."""

    def __init__(self, report: dict[str, Any]) -> None:
        self._device = report["device"]
        is_spread = report["ranks"] > 1
        self._headings = ["a rank's slice", "cuts, or bytes sent"] if is_spread else ["output", ""]
        self._most_bytes = max((c["bytes"] for c in report["collectives"]), default=0) or 1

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
        group = span(NOTE, words.count(entry["group_size"], "rank"))
        sent = span(f"{BOLD};min-width:64px", words.size(entry["bytes"]))
        return [
            div(f"{_BOX};border-radius:12px;{paint};{BOLD}", entry["kind"]),
            row(12, span(MONO, change), group, style="justify-content:space-between"),
            row(8, bar(colour, entry["bytes"] / self._most_bytes, 56), sent),
            _source(entry["source"], with_code=True),
        ]

    def _operators(self, link: Link) -> list[Html]:
        names = Counter(entry["name"] for entry in link)
        outline = f"{_BOX};border:1px solid {tint(GREY, 0.55)}"
        if len(link) > 1:
            listed = ", ".join(
                f"{n:,}{words.TIMES}{name}" if n > 1 else name for name, n in names.items()
            )
            style = f"grid-column:2 / 5;max-width:640px;{NOTE};{CLIPPED}"
            if len(names) == 1:
                return [div(outline, listed), div(style)]
            box = div(outline, words.count(len(link), "operator"))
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
    place = f"{words.name(os.path.basename(file), 32)}:{line}"
    if not with_code:
        return div(NOTE, place)
    code = words.name(linecache.getline(file, int(line)).strip(), 120)
    parts = span("font-size:12px;margin-right:4px", place), " ", span(f"{MONO};{MUTED}", code)
    return div(f"min-width:160px;max-width:340px;{CLIPPED}", *parts, title=code)


def _bytes(collectives: list[Entry]) -> int:
    return sum(collective["bytes"] for collective in collectives)
