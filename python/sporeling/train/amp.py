"""Mixed precision: which cells of a network compute in a narrow float type.

A network is changed in place. Its weights, its names and the type of its outputs stay float32's.
"""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial
from typing import Any, TypeVar

from sporeling import _checks, nn
from sporeling._native import DType
from sporeling._structure import map_tensors
from sporeling.common.dtype import bfloat16, float16, float32
from sporeling.nn._wrapping import _cast_floats
from sporeling.ops import operations as P
from sporeling.ops.primitive import Primitive
from sporeling.train.loss_scale_manager import DynamicLossScaleManager, LossScaleManager

__all__ = [
    "auto_mixed_precision",
    "build_train_network",
    "custom_mixed_precision",
    "get_black_list",
    "get_white_list",
]

LEVELS = ("O0", "O1", "O2", "O3", "auto")

_Network = TypeVar("_Network", bound=nn.Cell)


def get_white_list() -> list[type]:
    """The cells and primitives that level `'O1'` narrows."""
    convolutions = nn.Conv1d, nn.Conv2d, nn.Conv1dTranspose, nn.Conv2dTranspose
    primitives = P.Conv2D, P.Conv2DTranspose, P.MatMul, P.BatchMatMul, P.PReLU, P.ReLU
    return [*convolutions, nn.Dense, nn.LSTMCell, nn.RNNCell, nn.GRUCell, *primitives]


def get_black_list() -> list[type]:
    """The cells that level `'O2'` keeps in float32."""
    return [nn.BatchNorm1d, nn.BatchNorm2d, nn.BatchNorm3d, nn.SyncBatchNorm, nn.LayerNorm]


def auto_mixed_precision(
    network: _Network, amp_level: str = "O0", dtype: DType = float16
) -> _Network:
    """Makes `network` compute in `dtype`, and returns it.

    `'O0'` changes nothing. `'O1'` and `'auto'` narrow the white list, `'O2'` all but the black
    list, and `'O3'` everything.
    """
    owner = "auto_mixed_precision"
    _check(owner, network, dtype)
    if _checks.choice(owner, "amp_level", amp_level, LEVELS) == "O0":
        return network
    if amp_level in ("O1", "auto"):
        return custom_mixed_precision(network, white_list=get_white_list(), dtype=dtype)
    kept = get_black_list() if amp_level == "O2" else []
    return custom_mixed_precision(network, black_list=kept, dtype=dtype)


def custom_mixed_precision(
    network: _Network,
    *,
    white_list: list[type] | None = None,
    black_list: list[type] | None = None,
    dtype: DType = float16,
) -> _Network:
    """Narrows only the classes in `white_list`, or all but those in `black_list`."""
    owner = "custom_mixed_precision"
    _check(owner, network, dtype)
    if (white_list is None) == (black_list is None):
        raise ValueError(f"For '{owner}', give exactly one of 'white_list' and 'black_list'.")
    if white_list is not None:
        _convert(network, _classes("white_list", white_list), dtype, float32)
    else:
        kept = _classes("black_list", black_list)
        _convert(network.to_float(dtype), kept, float32, dtype)
        network._output_type = float32
    return network


def build_train_network(
    network: nn.Cell,
    optimizer: nn.Optimizer,
    loss_fn: nn.Cell | None = None,
    level: str = "O0",
    boost_level: str = "O0",
    **kwargs: Any,
) -> nn.Cell:
    """A training step in mixed precision, with training turned on. `loss_fn` stays in float32.

    `cast_model_type`, `keep_batchnorm_fp32` and `loss_scale_manager` override what `level` implies.
    Only `'O2'` scales the loss by default, with a `DynamicLossScaleManager`.
    """
    owner = "build_train_network"
    _checks.instance(owner, "network", network, nn.Cell)
    _checks.instance(owner, "optimizer", optimizer, nn.Optimizer)
    _checks.choice(owner, "level", _checks.instance(owner, "level", level, str), LEVELS)
    if _checks.choice(owner, "boost_level", boost_level, ("O0", "O1", "O2")) != "O0":
        raise _checks.unsupported(owner, "boost_level", boost_level)
    options: dict[str, Any] = {
        "cast_model_type": float16 if level in ("O2", "O3") else float32,
        "keep_batchnorm_fp32": level == "O2",
        "loss_scale_manager": DynamicLossScaleManager() if level == "O2" else None,
    }
    for name, value in kwargs.items():
        options[_checks.choice(owner, "a keyword", name, options)] = value
    dtype, keeps_norms, manager = options.values()
    _checks.instance(owner, "keep_batchnorm_fp32", keeps_norms, bool)
    if manager is not None:
        _checks.instance(owner, "loss_scale_manager", manager, LossScaleManager)
    if _checks.choice(owner, "cast_model_type", dtype, (float16, float32)) is float16:
        auto_mixed_precision(network, "O2" if keeps_norms else "O3")
    elif level in ("O1", "auto"):
        auto_mixed_precision(network, level)
    if loss_fn is not None:
        network = nn.WithLossCell(network, loss_fn)
    if manager is None:
        return nn.TrainOneStepCell(network, optimizer).set_train()
    if (update_cell := manager.get_update_cell()) is None:
        return nn.TrainOneStepCell(network, optimizer, manager.get_loss_scale()).set_train()
    return nn.TrainOneStepWithLossScaleCell(network, optimizer, update_cell).set_train()


class _Converted:
    """Stands for a primitive that computes in another type than the cell that holds it."""

    def __init__(self, primitive: Primitive, inside: DType, outside: DType) -> None:
        self._primitive, self._inside, self._outside = primitive, inside, outside

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        args, kwargs = map_tensors(partial(_cast_floats, self._inside), (args, kwargs))
        return map_tensors(partial(_cast_floats, self._outside), self._primitive(*args, **kwargs))

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self._primitive, name)

    def _traced_state(self) -> object:
        return self._primitive, self._inside, self._outside


def _convert(cell: nn.Cell, listed: tuple[type, ...], inside: DType, outside: DType) -> None:
    """Makes what is listed compute in `inside`, and hand on its results in `outside`."""
    if isinstance(cell, listed):
        cell.to_float(inside)._output_type = outside
        return
    for name, held in list(vars(cell).items()):
        primitive = held._primitive if isinstance(held, _Converted) else held
        if isinstance(primitive, Primitive) and isinstance(primitive, listed):
            setattr(cell, name, _Converted(primitive, inside, outside))
    for child in cell.cells():
        _convert(child, listed, inside, outside)


def _check(owner: str, network: object, dtype: DType) -> None:
    _checks.instance(owner, "network", network, nn.Cell)
    _checks.choice(owner, "dtype", dtype, (float16, bfloat16))


def _classes(name: str, given: Iterable[object] | None) -> tuple[type, ...]:
    owner = "custom_mixed_precision"
    listed = _checks.instance(owner, name, given, list)
    for kind in listed:
        if not (isinstance(kind, type) and issubclass(kind, nn.Cell | Primitive)):
            raise TypeError(
                f"For '{owner}', '{name}' must hold classes of cells or primitives, not {kind!r}."
            )
    return tuple(listed)
