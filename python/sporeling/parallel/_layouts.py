"""The layouts of a compiled cell's arguments, by the names that `construct` gives them."""

from __future__ import annotations

from inspect import signature
from itertools import count
from typing import TYPE_CHECKING

from sporeling import _services
from sporeling._native import Tensor
from sporeling._structure import rebuild, tensors_in

if TYPE_CHECKING:
    from sporeling.nn.cell import Cell


def of_arguments(cell: Cell) -> dict[str, tuple[object, ...]]:
    graphs = cell._compiled_graphs
    if graphs is None or graphs.latest is None:
        return {}
    layouts = _services.ask(graphs.latest, "argument_layouts")
    marks = [Tensor(position) for position in range(len(layouts))]
    structure = graphs.latest_signature
    args, kwargs = (marks, {}) if isinstance(structure, int) else rebuild(structure, iter(marks))
    places, found = dict(zip(marks, layouts, strict=True)), {}
    for name, value in signature(cell.construct).bind(*args, **kwargs).arguments.items():
        numbers = count()
        for tensor in tensors_in(value):
            if (layout := places.get(tensor)) is not None:
                found[name if tensor is value else f"{name}{next(numbers)}"] = (
                    *layout,
                    0,
                    True,
                    "",
                )
    return found
