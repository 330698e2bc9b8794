"""Reads strategy files, and by them joins the slices that ranks saved."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from math import prod
from typing import Any, NamedTuple

from sporeling import _checks, _processes, _services
from sporeling._operators import engine
from sporeling.common.parameter import Parameter
from sporeling.context import get_auto_parallel_context
from sporeling.nn.cell import Cell
from sporeling.parallel._tensor import Block, _block_of, _get_tensor_strategy, _join

_Path = str | os.PathLike[str]


class _Dims(NamedTuple):
    dim: list[int]


class _SavedLayout(NamedTuple):
    """A parameter's entry in a strategy file. As in MindSpore, a list reads as `field[0].dim`."""

    dev_matrix: tuple[_Dims]
    tensor_map: tuple[_Dims]
    param_split_shape: tuple[_Dims]
    indices_offset: tuple[_Dims]
    field: int
    opt_weight_shard_step: int
    opt_weight_shard_size: int


def build_searched_strategy(strategy_filename: _Path) -> dict[str, _SavedLayout]:
    """By name, each parameter's layout in a file that `strategy_ckpt_save_file` named."""
    import json

    path = _checks.path("build_searched_strategy", "strategy_filename", strategy_filename)
    items = json.loads(_services.call("read_strategy_file", path))["parallel_layout_item"]
    if not items:
        raise ValueError(f"The strategy file '{path}' holds no layout of a parameter.")

    def layout(item: dict[str, Any]) -> _SavedLayout:
        fields: Any = {k: (_Dims(v),) if isinstance(v, list) else v for k, v in item.items()}
        return _SavedLayout(**fields)

    return {name: layout(item) for name, item in items.items()}


def restore_group_info_list(group_info_file_name: _Path) -> list[int]:
    """From a `group_ckpt_save_file`, the ranks that hold the same slices as its writer."""
    path = _checks.path("restore_group_info_list", "group_info_file_name", group_info_file_name)
    return list(_services.call("read_group_file", path))


def merge_sliced_parameter(
    sliced_parameters: list[Parameter], strategy: Mapping[str, Any] | None = None
) -> Parameter:
    """The whole parameter, from one slice for each rank in order, replicas included.

    `strategy` comes from `build_searched_strategy`. Without it, the slices are joined on axis 0.
    """
    owner = "merge_sliced_parameter"
    slices = _checks.instance(owner, "sliced_parameters", sliced_parameters, list)
    if not slices:
        raise ValueError(f"For '{owner}', 'sliced_parameters' is empty.")
    if strategy is not None and not isinstance(strategy, Mapping):
        raise _checks.wrong_type(owner, "strategy", "a dict", strategy)
    first = _checks.instance(owner, "each slice", slices[0], Parameter)
    for other in slices:
        _checks.instance(owner, "each slice", other, Parameter)
        if (other.name, other.ndim, other.shape[1:]) != (first.name, first.ndim, first.shape[1:]):
            raise ValueError(f"For '{owner}', {other} is no slice of what {first} is a slice of.")
    if strategy and first.name not in strategy:
        hint = _checks.suggestion(first.name, strategy)
        raise KeyError(f"For '{owner}', the strategy has no layout for {first.name!r}.{hint}")
    whole = _merged(slices, strategy[first.name]) if strategy else engine.concat(slices, 0)
    return Parameter(whole, first.name, first.requires_grad, first.layerwise_parallel)


def load_distributed_checkpoint(
    network: Cell,
    checkpoint_filenames: Sequence[_Path],
    predict_strategy: Mapping[str, Any] | None = None,
    train_strategy_filename: _Path | None = None,
    strict_load: bool = False,
    dec_key: bytes | None = None,
    dec_mode: str = "AES-GCM",
) -> bool:
    """Loads the files that ranks saved without `integrated_save`, given in the ranks' order.

    The strategy file of the training is by default the context's `strategy_ckpt_load_file`.
    Parameters are loaded whole and cut by the next call, so `predict_strategy` has no effect.
    """
    from sporeling.train.serialization import load_checkpoint, load_param_into_net

    owner = "load_distributed_checkpoint"
    _checks.instance(owner, "network", network, Cell)
    if not isinstance(checkpoint_filenames, list | tuple) or not checkpoint_filenames:
        raise _checks.wrong_type(
            owner, "checkpoint_filenames", "a list of paths", checkpoint_filenames
        )
    path = train_strategy_filename or get_auto_parallel_context("strategy_ckpt_load_file")
    if not path:
        raise ValueError(f"For '{owner}', 'train_strategy_filename' is needed.")
    strategy, wanted = build_searched_strategy(path), network.parameters_dict()
    files = [
        load_checkpoint(name, dec_key=dec_key, choice_func=wanted.__contains__)
        for name in checkpoint_filenames
    ]
    merged = {}
    for name in wanted:
        slices = [file[name] for file in files if name in file]
        if slices:
            merged[name] = slices[0]
        if slices and name in strategy and slices[0].shape != _processes.whole_shape(wanted[name]):
            # In a pipeline of virtual ranks, each stage's files hold all the parameters.
            ranks = prod(strategy[name].dev_matrix[0].dim)
            own = slices if len(slices) % ranks else slices[:ranks]
            merged[name] = merge_sliced_parameter(own, strategy)
    load_param_into_net(network, merged, strict_load)
    return True


def _merged(slices: list[Parameter], layout: Any) -> Any:
    owner, first = "merge_sliced_parameter", slices[0]
    matrix, tensor_map = [*layout.dev_matrix[0].dim], [*layout.tensor_map[0].dim]
    if len(slices) != prod(matrix):
        raise ValueError(
            f"For '{owner}', {first.name!r} lies on {prod(matrix)} ranks, and each must give its "
            f"slice, but there are {len(slices)}."
        )
    if layout.field > 0:
        raise _checks.unsupported(owner, "field", layout.field)
    if layout.param_split_shape[0].dim:
        return engine.concat(slices, 0)
    if len(tensor_map) != first.ndim or any(other.shape != first.shape for other in slices):
        raise ValueError(
            f"For '{owner}', the slices of {first.name!r} must have one shape, of "
            f"{len(tensor_map)} axes."
        )
    blocks = [_block_of(matrix, tensor_map, rank) for rank in range(len(slices))]
    cuts = _get_tensor_strategy(matrix, tensor_map)
    if cuts and layout.opt_weight_shard_size not in (0, 1):
        blocks = _cut_again(blocks, layout.opt_weight_shard_step, layout.opt_weight_shard_size)
        cuts[0] = max(block[0] for block in blocks) + 1
    if len(set(blocks)) != prod(cuts):
        raise ValueError(f"For '{owner}', the layout of {first.name!r} leaves some of it out.")
    return _join(dict(zip(blocks, slices, strict=True)), cuts)


def _cut_again(blocks: list[Block], step: int, size: int) -> list[Block]:
    """The parallel optimizer cuts axis 0 over `size` replicas, or with -1 over all of them."""
    replicas, seen = blocks.count(blocks[0]), Counter[Block]()
    finer = []
    for rank, block in enumerate(blocks):
        count, place = (replicas, seen[block]) if size < 0 else (size, rank // step % size)
        seen[block] += 1
        finer.append((block[0] * count + place, *block[1:]))
    return finer
