"""A cell's tensors as a dict by attribute path, and the tensors that are not parameters."""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple, cast

from sporeling import _checks
from sporeling._native import Function, Tensor
from sporeling.common.parameter import Parameter

if TYPE_CHECKING:
    from sporeling.nn.cell import Cell

_assign = Function("assign")


class IncompatibleKeys(NamedTuple):
    missing_keys: list[str]
    unexpected_keys: list[str]


class CellState:
    """The part of `Cell` that lists and loads its state."""

    _buffer_names: tuple[tuple[str, bool], ...] = ()  # Each with whether it is persistent.

    def register_buffer(self, name: str, tensor: Tensor | None, persistent: bool = True) -> None:
        """Makes `tensor` an attribute that, if `persistent`, is part of `state_dict`."""
        owner, known = type(self).__name__, dict(self._buffer_names)
        if not _checks.instance(owner, "name", name, str) or "." in name:
            raise KeyError(f"A buffer's name cannot be empty or hold a dot, but got {name!r}.")
        if hasattr(self, name) and name not in known:
            raise KeyError(f"{owner} already has an attribute {name!r}.")
        if tensor is not None and (not isinstance(tensor, Tensor) or isinstance(tensor, Parameter)):
            raise _checks.wrong_type(owner, "tensor", "a plain Tensor or None", tensor)
        self._buffer_names = tuple((known | {name: persistent}).items())
        setattr(self, name, tensor)

    def named_buffers(
        self, prefix: str = "", recurse: bool = True, remove_duplicate: bool = True
    ) -> Iterator[tuple[str, Tensor]]:
        """Each buffer with its attribute path."""
        seen = set()
        for path, cell in _walk(self, f"{prefix}." if prefix else ""):
            for name, buffer, _ in cell._own_buffers():
                if not remove_duplicate or id(buffer) not in seen:
                    seen.add(id(buffer))
                    yield path + name, buffer
            if not recurse:
                return

    def buffers(self, recurse: bool = True) -> Iterator[Tensor]:
        """The tensors of `register_buffer`."""
        return (buffer for _, buffer in self.named_buffers(recurse=recurse))

    def get_buffer(self, target: str) -> Tensor:
        """The buffer at an attribute path."""
        return _at(self, "buffer", dict(self.named_buffers(remove_duplicate=False)), target)  # type: ignore[no-any-return]

    def get_sub_cell(self, target: str) -> Any:
        """The cell at an attribute path, such as `"layers.0"`."""
        return _at(self, "cell", {path[:-1]: cell for path, cell in _walk(self, "")}, target)

    def state_dict(
        self,
        *,
        destination: dict[str, Tensor] | None = None,
        prefix: str = "",
        keep_vars: bool = False,
    ) -> dict[str, Tensor]:
        """The parameters and persistent buffers themselves, by attribute path."""
        state = OrderedDict() if destination is None else destination
        for path, cell in _walk(self, prefix):
            for held in cell._own_parameters.values():
                state.update((path + name, parameter) for name, parameter in held.items())
            state.update((path + name, x) for name, x, is_kept in cell._own_buffers() if is_kept)
        return state

    def load_state_dict(
        self, state_dict: Mapping[str, Tensor], strict: bool = True
    ) -> IncompatibleKeys:
        """Copies the values in. With `strict`, the keys must match. An error changes nothing."""
        if not isinstance(state_dict, Mapping):
            raise _checks.wrong_type("load_state_dict", "state_dict", "a dict", state_dict)
        own = self.state_dict()
        keys = IncompatibleKeys(
            [k for k in own if k not in state_dict], [k for k in state_dict if k not in own]
        )
        pairs = {key: (own[key], value) for key, value in state_dict.items() if key in own}
        faults = [
            f"{key!r} needs a Tensor of shape {target.shape}, not "
            f"{value.shape if isinstance(value, Tensor) else type(value).__name__}"
            for key, (target, value) in pairs.items()
            if not isinstance(value, Tensor) or value.shape != target.shape
        ]
        if strict:
            kinds = zip(("missing", "unexpected"), keys, strict=True)
            faults += [f"{names} are {kind}" for kind, names in kinds if names]
        if faults:
            raise RuntimeError(
                f"{type(self).__name__} cannot load this state: {'; '.join(faults)}."
            )
        for target, value in pairs.values():
            _assign(target, value)
        return keys

    def _own_buffers(self) -> Iterator[tuple[str, Tensor, bool]]:
        for name, is_persistent in self._buffer_names:
            if isinstance(buffer := vars(self).get(name), Tensor):
                yield name, buffer, is_persistent


def _walk(
    state: CellState, prefix: str, above: tuple[CellState, ...] = ()
) -> Iterator[tuple[str, Cell]]:
    """A shared cell comes under each of its paths, which end in a dot."""
    cell = cast("Cell", state)
    cell._require_init()
    yield prefix, cell
    for name, child in cell._cells.items():
        if not any(child is parent for parent in (*above, cell)):
            yield from _walk(child, f"{prefix}{name}.", (*above, cell))


def _at(cell: CellState, kind: str, members: dict[str, Any], path: str) -> Any:
    if path not in members:
        raise AttributeError(
            f"{type(cell).__name__} has no {kind} {path!r}.{_checks.suggestion(path, members)}"
        )
    return members[path]
