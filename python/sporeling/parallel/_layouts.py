"""`parameter_layout_dict`: how a cell's latest program cuts its arguments and its parameters."""

from __future__ import annotations

from inspect import signature
from itertools import count
from typing import TYPE_CHECKING, Any

from sporeling import _services
from sporeling._native import Program, Tensor
from sporeling._structure import rebuild, tensors_in

if TYPE_CHECKING:
    from sporeling.nn.cell import Cell


def layout_dict(cell: Cell) -> dict[str, tuple[object, ...]]:
    layouts = {
        name: stored[:3] for name, stored in vars(cell).get("_parameter_layouts", {}).items()
    }
    graphs = cell._compiled_graphs
    if graphs is not None and graphs.latest is not None:
        layouts = _of_arguments(cell, graphs.latest, graphs.latest_signature) | layouts
        layouts |= _services.ask(graphs.latest, "layouts_before_optimizer")
    return {name: _entry(*layout) for name, layout in layouts.items()}


def _entry(matrix: Any, tensor_map: Any, slice_shape: Any, group: str = "") -> tuple[object, ...]:
    axes = [tuple(axis) if isinstance(axis, list) else axis for axis in tensor_map]
    # The two fixed fields are MindSpore's field size and uniform split.
    return [*matrix], axes, [*slice_shape], 0, True, group


def _of_arguments(cell: Cell, program: Program, structure: Any) -> dict[str, Any]:
    """By the names that `construct` gives them. Several under one name are numbered."""
    layouts = _services.ask(program, "argument_layouts")
    if not any(layouts):
        return {}
    marks = [Tensor(position) for position in range(len(layouts))]
    args, kwargs = (marks, {}) if isinstance(structure, int) else rebuild(structure, iter(marks))
    places, found = dict(zip(marks, layouts, strict=True)), {}
    for name, value in signature(cell.construct).bind(*args, **kwargs).arguments.items():
        numbers = count()
        for tensor in tensors_in(value):
            if (layout := places.get(tensor)) is not None:
                found[name if tensor is value else f"{name}{next(numbers)}"] = layout
    return found
