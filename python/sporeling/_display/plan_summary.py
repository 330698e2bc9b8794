"""The top of a plan's picture: its totals, memory, stages and advice."""

from __future__ import annotations

from itertools import groupby
from typing import Any

from sporeling._display import markup, words
from sporeling._display.markup import BOLD, GREY, MONO, NOTE, Colour, Html, badge, div, row, span

Record = dict[str, Any]

_MEMORY = {
    "weights": markup.BLUE,
    "gradients": markup.ORANGE,
    "optimizer_state": markup.VIOLET,
    "activations": markup.GREEN,
}
_TIME = {"compute": markup.TEAL, "communication": markup.GOLD, "bubble": GREY}
_BAR_WIDTH = 200
_MOST_STAGE_ROWS = 16


def heading(report: Record) -> list[str]:
    if report["ranks"] == 1:
        return [span(BOLD, "Plan"), span("", "one device"), badge(GREY, report["device"])]
    stages = len(report["stages"])
    ranks = f"{report['ranks']:,} virtual ranks" + (f" in {stages} stages" if stages > 1 else "")
    badges = (badge(GREY, report[key]) for key in ("device", "parallel_mode"))
    return [span(BOLD, "Plan"), span("", ranks), *badges]


def draw(report: Record) -> list[str]:
    advice = [_propagation(report["saved_by_propagation"]), *map(_advice, report["advice"])]
    return [_totals(report), _shares(report), _stages(report), *advice]


def _totals(report: Record) -> Html:
    is_spread, peak = report["ranks"] > 1, report["peak_bytes_per_rank"]
    label = "peak memory of a rank" if is_spread else "peak memory"
    if peak > report["memory_capacity"]:
        label += f", over the cluster's {words.size(report['memory_capacity'])}"
    figures = [[words.size(peak), label]]
    if is_spread:
        sent = max(stage["bytes_sent"] for stage in report["stages"])
        figures.append([words.size(sent), "sent by a rank"])
    for noun in ("collective", "operator") if is_spread else ("operator",):
        figures.append(words.count(sum(e["repeats"] for e in report[f"{noun}s"]), noun).split())
    figures.append([words.duration(report["estimate"]["seconds"]), "a step, estimated"])
    tiles = [
        div("", div(f"font-size:17px;{BOLD}", big), div(NOTE, small)) for big, small in figures
    ]
    return row(28, *tiles, style="flex-wrap:wrap;row-gap:4px")


def _shares(report: Record) -> Html:
    def line(parts: Record, colours: dict[str, Colour], is_time: bool) -> Html:
        amount = words.duration if is_time else words.size
        legend = (
            span(
                "font-size:12px",
                markup.swatch(colour),
                f"{key.replace('_', ' ')} {amount(parts[key])}",
            )
            for key, colour in colours.items()
            if parts[key]
        )
        bar = _stacked(parts, colours, sum(parts[key] for key in colours))
        return row(12, bar, *legend, style="align-items:center;flex-wrap:wrap;row-gap:0")

    time = line(report["estimate"], _TIME, is_time=True) if report["ranks"] > 1 else ""
    return div("", line(report["memory"], _MEMORY, is_time=False), time)


def _stacked(parts: Record, colours: dict[str, Colour], full: float) -> Html:
    pieces = (
        div(
            f"width:{parts[key] / full * _BAR_WIDTH:.1f}px;"
            f"background-color:{markup.tint(colour, 0.9)}"
        )
        for key, colour in colours.items()
        if parts[key]
    )
    shape = f"display:flex;width:{_BAR_WIDTH}px;height:8px;border-radius:4px;overflow:hidden"
    return div(f"{shape};background-color:{markup.tint(GREY, 0.16)}", *pieces)


def _stages(report: Record) -> str:
    """Neighbouring stages with the same figures share a row."""
    if len(report["stages"]) == 1:
        return ""

    def figures(numbered: tuple[int, Record]) -> list[str]:
        stage = numbered[1]
        sizes = (words.size(stage[key]) for key in ("peak_bytes_per_rank", "bytes_sent"))
        return [*sizes, words.duration(stage["estimate"]["bubble"])]

    cells = [div(NOTE, name) for name in ("stage", "memory", "", "time", "idle", "a rank sends")]
    rows = [(key, list(alike)) for key, alike in groupby(enumerate(report["stages"]), figures)]
    for (peak, sent, idle), alike in rows[:_MOST_STAGE_ROWS]:
        (first, stage), last = alike[0], alike[-1][0]
        cells += [
            div("", f"{first}-{last}" if last > first else str(first)),
            _stacked(stage["memory"], _MEMORY, report["peak_bytes_per_rank"]),
            div("", peak),
            _stacked(stage["estimate"], _TIME, report["estimate"]["seconds"]),
            *(div("", text) for text in (idle, sent)),
        ]
    style = "column-gap:14px;align-items:center;font-size:12px"
    rest = div(NOTE, "to_dict() lists the other stages") if len(rows) > _MOST_STAGE_ROWS else ""
    return div("", markup.grid("repeat(6, max-content)", *cells, style=style), rest)


def _advice(advice: Record) -> Html:
    kinds, saved = " and ".join(advice["kinds"]), words.duration(advice["saved_seconds"])
    lines = (
        div(
            "",
            span(MONO, f"{each['operator']}.shard({tuple(map(tuple, each['strategy']))})"),
            " ",
            span(NOTE, f"at {words.place(each['source'])}, in {words.name(each['scope'], 80)}"),
        )
        for each in advice["annotations"]
    )
    return _advising(
        f"{words.place(advice['source'])} sends {words.size(advice['bytes'])} by {kinds}, which "
        f"{advice['reason']}. To remove that, and save an estimated {saved} a step:",
        *lines,
    )


def _propagation(saved: float | None) -> str:
    if saved is None:
        return ""
    setting = span(MONO, "sharding_propagation=True")
    return _advising(setting, f" would save an estimated {words.duration(saved)} a step.")


def _advising(*parts: str) -> Html:
    return div(
        f"border-left:3px solid {markup.tint(markup.GOLD, 1)};padding:4px 10px;max-width:760px;"
        f"background-color:{markup.tint(markup.GOLD, 0.1)}",
        span(BOLD, "Advice "),
        *parts,
    )
