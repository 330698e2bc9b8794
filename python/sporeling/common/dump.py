"""`set_dump`, which chooses the kernels that a dump in mode 2 saves."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from sporeling.nn.cell import Cell
    from sporeling.ops.primitive import Primitive

__all__ = ["set_dump"]


def set_dump(target: Cell | Primitive, enabled: bool = True) -> None:
    """Marks a primitive, or the primitives that a cell and the cells below it hold as attributes.

    The layers of `nn` are marked whole. Functional operators in a cell of your own, and all
    gradients, stay unmarked. Marks count only where `dump_mode` is 2.
    """
    from sporeling._compile import Jitted
    from sporeling.nn.cell import Cell
    from sporeling.ops.primitive import Primitive

    chosen = target.__wrapped__ if isinstance(target, Jitted) else target
    if not isinstance(chosen, Cell | Primitive):
        kind = type(target).__name__
        raise ValueError(f"For 'set_dump', 'target' must be a Cell or a Primitive, not {kind}.")
    if not isinstance(enabled, bool):
        raise ValueError(f"For 'set_dump', 'enabled' must be a bool, not {enabled!r}.")
    if isinstance(chosen, Primitive):
        chosen.add_prim_attr("dump", "true" if enabled else "false")
        return
    for _, cell in chosen.cells_and_names():
        for attribute in vars(cell).values():
            if isinstance(attribute, Primitive):
                set_dump(attribute, enabled)
        # These layers call the engine directly where MindSpore's hold primitives.
        if type(cell).construct.__module__.startswith("sporeling."):
            cell._is_marked_for_dump = enabled
