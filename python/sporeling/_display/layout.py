"""Which rank holds which block of a sharded tensor."""

from __future__ import annotations

import math
from collections import defaultdict
from itertools import pairwise, product

import numpy as np

from sporeling._display import Picture, markup, words
from sporeling._display.markup import MONO, MUTED, NOTE, Colour, Html, div, grid, span, tint

Block = tuple[int, ...]

# More rows or columns of blocks than this lose their middle.
_MOST_LINES = 8
_MOST_TEXT_LINES = 16
_MOST_RANGES = 4
_RANK_COLOURS = (
    *(markup.BLUE, markup.ORANGE, markup.GREEN, markup.MAGENTA),
    *(markup.GOLD, markup.TEAL, markup.RED, markup.VIOLET),
)


def draw(shape: tuple[int, ...], itemsize: int, blocks: list[list[int]]) -> Picture:
    """`blocks` gives, for each rank, the number of its block along each axis."""
    layout = _Layout(shape, blocks)
    if len(layout.holders) == 1:
        note = f"replicated: each of {words.count(len(blocks), 'rank')} holds all of it"
        return Picture(note, div(NOTE, note))
    copies = len(blocks) // len(layout.holders)
    cut = f"cut {words.TIMES.join(map(str, layout.cuts))} over {len(blocks):,} ranks"
    cut += f", in {copies:,} copies" if copies > 1 else ""
    held = (
        f"each holds {layout.block_shape}, {words.size(itemsize * math.prod(layout.block_shape))}"
    )
    html = div("", layout.diagram(), div(f"{NOTE};margin-top:6px", cut), div(NOTE, held))
    return Picture("\n".join([f"{cut}; {held}", *layout.lines()]), html)


class _Layout:
    def __init__(self, shape: tuple[int, ...], blocks: list[list[int]]) -> None:
        self.holders: dict[Block, list[int]] = defaultdict(list)
        for rank, block in enumerate(blocks):
            self.holders[tuple(block)].append(rank)
        self.cuts = [max(numbers) + 1 for numbers in zip(*blocks, strict=True)]
        self.block_shape = tuple(size // cut for size, cut in zip(shape, self.cuts, strict=True))
        self._colours = dict(zip(self.holders, _colours(len(self.holders)), strict=True))

    def lines(self) -> list[str]:
        rows = [
            ("  ...", "") if block is None else (f"  [{self._slices(block)}]", self._who(block))
            for block in _shortened(sorted(self.holders), _MOST_TEXT_LINES)
        ]
        return words.table(rows)

    def diagram(self) -> Html:
        """Columns follow the last axis that is cut, unless that is the first; rows the others."""
        last_cut = max(axis for axis, cut in enumerate(self.cuts) if cut > 1)
        split = max(last_cut, 1) if len(self.cuts) > 1 else 0
        rows, columns = (
            _shortened(list(product(*map(range, cuts))), _MOST_LINES)
            for cuts in (self.cuts[:split], self.cuts[split:])
        )
        cells, heading = [span("")], f"{MUTED};padding:0 4px;min-width:{200 // len(columns)}px"
        for column in columns:
            cells.append(span(heading, "" if column is None else self._slices(column, split)))
        for line in rows:
            label = "" if line is None else self._slices(line)
            cells.append(span(f"{MUTED};align-self:center;text-align:right;padding:0 4px", label))
            cells += [self._cell(line, column, len(rows)) for column in columns]
        style = f"gap:2px;text-align:center;white-space:nowrap;{MONO};font-size:11px"
        return grid(" ".join(["max-content"] * (len(columns) + 1)), *cells, style=style)

    def _cell(self, line: Block | None, column: Block | None, rows: int) -> Html:
        if line is None or column is None:
            return span(f"{MUTED};align-self:center", "⋯" if line is not None else "⋮")
        block = line + column
        height = min(64, max(20, 154 // rows - 2))
        style = f"padding:0 6px;border-radius:3px;line-height:{height}px"
        fill = f"background-color:{tint(self._colours[block], 0.28)}"
        return span(f"{style};{fill}", self._who(block), title=f"[{self._slices(block)}]")

    def _slices(self, block: Block, first_axis: int = 0) -> str:
        sizes = self.block_shape[first_axis:]
        return ", ".join(f"{at * n}:{(at + 1) * n}" for at, n in zip(block, sizes, strict=False))

    def _who(self, block: Block) -> str:
        ranks = self.holders[block]
        return f"rank {ranks[0]}" if len(ranks) == 1 else f"ranks {_listed(ranks)}"


def _colours(count: int) -> list[Colour]:
    """For blocks in the order of their ranks: one each, or for many a ramp that shows the order."""
    if count <= len(_RANK_COLOURS):
        return list(_RANK_COLOURS[:count])
    ramp = np.linspace(markup.TEAL, markup.MAGENTA, count).astype(int)
    return [(red, green, blue) for red, green, blue in ramp.tolist()]


def _listed(ranks: list[int]) -> str:
    """As in `0-3`, `0, 4` or `0, 8, …, 56`. A list that ends in `…` is not evenly spaced."""
    starts = [at for at, rank in enumerate(ranks) if at == 0 or ranks[at - 1] != rank - 1]
    runs = [ranks[start:end] for start, end in zip(starts, [*starts[1:], len(ranks)], strict=True)]
    parts = [
        f"{run[0]}\N{EN DASH}{run[-1]}" if len(run) > 2 else ", ".join(map(str, run))
        for run in runs
    ]
    if len(parts) <= _MOST_RANGES:
        return ", ".join(parts)
    gaps = {after[0] - before[0] for before, after in pairwise(runs)}
    is_even = len(gaps) == 1 and len(set(map(len, runs))) == 1
    end = f", {parts[-1]}" if is_even else f" ({len(ranks):,} in all)"
    return f"{parts[0]}, {parts[1]}, …{end}"


def _shortened(blocks: list[Block], most: int) -> list[Block | None]:
    """`None` stands for the middle of a list that is too long."""
    return [*blocks] if len(blocks) <= most else [*blocks[: most - 3], None, *blocks[-2:]]
