"""A cell's tree, with parameter counts. No parameter's value is read.

Invariant: a shared cell or parameter is counted where it first appears, so the counts add up.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import groupby, islice

from sporeling import _native
from sporeling._display import Picture, words
from sporeling._display.markup import (
    BLUE,
    BOLD,
    CLIPPED,
    GREY,
    LINE,
    MONO,
    MUTED,
    NOTE,
    Html,
    bar,
    card,
    div,
    grid,
    row,
    span,
)
from sporeling.common.parameter import Parameter
from sporeling.nn import Cell

_MOST_ROWS = 48
_MOST_LEVELS = 12
_FEWEST_FOLDED = 3


@dataclass(frozen=True)
class _Node:
    """Nodes are equal if they differ only in their own names."""

    name: str = field(compare=False)
    kind: str
    detail: str
    count: int
    is_cell: bool = False
    children: tuple[_Node, ...] = ()


# A node, and for each level down to it, whether that level has more siblings to come.
_Row = tuple[_Node, tuple[bool, ...]]


def draw(cell: Cell) -> Picture:
    root = _Walk().cell("", "", cell)
    held = list(cell.get_parameters())
    facts = [words.count(root.count, "parameter")]
    if (trained := sum(p.size for p in held if p.requires_grad)) != root.count:
        facts.append(f"{trained:,} trained")
    if held:
        facts.append(words.size(sum(p.nbytes for p in held)))
    rows, note = _rows_that_fit(root)
    title = f"{root.kind}({root.detail})" if root.detail else root.kind
    lines = [f"{title}: {', '.join(facts)}", *_lines(rows), note]
    detail = span(NOTE, root.detail) if root.detail else ""
    heading = [span(BOLD, root.kind), detail, span("", " · ".join(facts))]
    body = _tree(rows, root.count) if rows else "", div(NOTE, note) if note else ""
    return Picture("\n".join(filter(None, lines)), card(list(heading), *body))


class _Walk:
    def __init__(self) -> None:
        self._paths: dict[int, str] = {}

    def cell(self, name: str, path: str, cell: Cell) -> _Node:
        cell._require_init()
        kind = words.name(type(cell).__name__)
        if (first := self._seen_as(cell, path or "the root")) is not None:
            return _Node(name, kind, f"the same as {first}", 0, is_cell=True)
        prefix = f"{path}." if path else ""

        def parameters(in_tuples: bool) -> list[_Node]:
            return [
                self._parameters(words.name(key), prefix + key, list(held.values()))
                for key, held in cell._own_parameters.items()
                if isinstance(getattr(cell, key), tuple) == in_tuples
            ]

        children = parameters(in_tuples=False)
        children += [self.cell(words.name(key), prefix + key, c) for key, c in cell._cells.items()]
        # A tuple often lists the children's weights, which belong under the children.
        children += parameters(in_tuples=True)
        count, detail = sum(child.count for child in children), words.name(cell.extend_repr(), 120)
        return _Node(name, kind, detail, count, True, tuple(_folded(children)))

    def _parameters(self, name: str, path: str, held: list[Parameter]) -> _Node:
        firsts = [self._seen_as(parameter, path) for parameter in held]
        own = [parameter for parameter, first in zip(held, firsts, strict=True) if first is None]
        count = sum(parameter.size for parameter in own)
        if len(held) != 1:
            shared = f"{len(held) - len(own):,} counted above" if len(own) < len(held) else ""
            return _Node(name, words.count(len(held), "tensor"), shared, count)
        detail = _describe(own[0]) if own else f"the same as {firsts[0]}"
        return _Node(name, str(held[0].shape), detail, count)

    def _seen_as(self, member: object, path: str) -> str | None:
        if id(member) in self._paths:
            return words.name(self._paths[id(member)])
        self._paths[id(member)] = path
        return None


def _describe(parameter: Parameter) -> str:
    facts = [str(parameter.dtype)]
    if parameter.device != "CPU":
        facts.append(parameter.device)
    if not parameter.requires_grad:
        facts.append("not trained")
    if (layout := _native.describe_layout(parameter)) and tuple(layout[2]) != parameter.shape:
        facts.append(f"a rank holds {tuple(layout[2])}")
    return ", ".join(facts)


def _folded(siblings: list[_Node]) -> Iterator[_Node]:
    """Joins each run of like cells, such as a transformer's layers, into one."""
    for first, group in groupby(siblings):
        run = list(group)
        if first.is_cell and len(run) >= _FEWEST_FOLDED:
            name, kind = f"{first.name} … {run[-1].name}", f"{len(run):,}{words.TIMES}{first.kind}"
            each = f"{first.count:,} each" if first.count else ""
            detail = ", ".join(filter(None, [each, first.detail]))
            yield replace(first, name=name, kind=kind, detail=detail, count=first.count * len(run))
        else:
            yield from run


def _rows(node: _Node, depth: int, parameters: bool, path: tuple[bool, ...] = ()) -> Iterator[_Row]:
    shown = [child for child in node.children if child.is_cell or parameters or not path]
    for at, child in enumerate(shown, 1):
        place = (*path, at < len(shown))
        yield child, place
        if len(place) < depth:
            yield from _rows(child, depth, parameters, place)


def _rows_that_fit(root: _Node) -> tuple[list[_Row], str]:
    """Everything, or else the cells alone to the greatest depth that fits; and what is left out."""

    def listed(depth: int, parameters: bool) -> list[_Row]:
        return list(islice(_rows(root, depth, parameters), _MOST_ROWS + 1))

    rows = listed(_MOST_LEVELS + 1, parameters=True)
    if len(rows) <= _MOST_ROWS and all(len(place) <= _MOST_LEVELS for _, place in rows):
        return rows, ""
    for depth in range(_MOST_LEVELS, 0, -1):
        if len(rows := listed(depth, parameters=False)) <= _MOST_ROWS:
            return rows, "display a child to see more of it"
    return rows[:_MOST_ROWS], f"and {len(root.children) - _MOST_ROWS:,} more"


def _lines(rows: list[_Row]) -> list[str]:
    def branch(place: tuple[bool, ...]) -> str:
        trunks = "".join("│  " if goes_on else "   " for goes_on in place[:-1])
        return trunks + ("├─ " if place[-1] else "└─ ")

    cells = [
        (branch(at) + node.name, node.kind, f"{node.count:,}", node.detail) for node, at in rows
    ]
    return words.table(cells, right=2)


def _tree(rows: list[_Row], total: int) -> Html:
    cells = []
    for node, place in rows:
        kind = span("" if node.is_cell else MONO, node.kind)
        detail = span(f"{NOTE};margin-left:8px", node.detail) if node.detail else ""
        weight = BOLD if node.is_cell else ""
        cells += [
            row(0, _guides(place), span(weight, node.name), style="white-space:nowrap"),
            div(f"{CLIPPED};min-width:110px;max-width:460px", kind, " ", detail),
            span(
                f"{MONO};text-align:right{'' if node.is_cell else f';{MUTED}'}",
                f"{node.count:,}" if node.count else "",
            ),
            bar(BLUE if node.is_cell else GREY, node.count / total, 80) if node.count else div(""),
        ]
    style = "column-gap:16px;align-items:center;line-height:22px"
    return grid("max-content auto max-content max-content", *cells, style=style)


def _guides(place: tuple[bool, ...]) -> Html:
    """The tree's lines, to the left of one row."""
    level = "width:14px;margin-left:5px;height:22px"
    trunks = [
        div(f"{level};border-left:{LINE}" if on else f"{level};padding-left:1px") for on in place
    ]
    elbow = f"width:9px;height:11px;border-bottom:{LINE}"
    if place[-1]:
        trunks[-1] = div(f"{level};border-left:{LINE}", div(elbow))
    else:
        trunks[-1] = div(level + ";padding-right:1px", div(f"{elbow};border-left:{LINE}"))
    return row(0, *trunks, style="")
