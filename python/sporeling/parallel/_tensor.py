"""Which block of a tensor each rank holds, given a device matrix and a tensor map."""

from __future__ import annotations

from collections.abc import Sequence
from math import prod

from sporeling._native import Tensor
from sporeling._operators import engine
from sporeling.context import get_auto_parallel_context

Block = tuple[int, ...]
TensorMap = Sequence[int | Sequence[int]]
"""For each axis, the device axes that cut it, counted from the right. -1 stands for none."""


def _axes(entry: int | Sequence[int]) -> list[int]:
    return [axis for axis in ([entry] if isinstance(entry, int) else entry) if axis != -1]


def _get_tensor_strategy(dev_mat: Sequence[int], tensor_map: TensorMap) -> list[int]:
    """How many ways each axis is cut."""
    return [prod(dev_mat[-1 - axis] for axis in _axes(entry)) for entry in tensor_map]


def _block_of(dev_mat: Sequence[int], tensor_map: TensorMap, rank: int) -> Block:
    sizes, block = dev_mat[::-1], []
    for entry in tensor_map:
        place = 0
        for axis in _axes(entry):
            place = place * sizes[axis] + rank // prod(sizes[:axis]) % sizes[axis]
        block.append(place)
    return tuple(block)


def _get_tensor_slice_index(
    device_arrangement: Sequence[int],
    tensor_strategy: Sequence[int],
    tensor_map: TensorMap,
    rank_index: int,
) -> int:
    """The position of a rank's block among all blocks, in row-major order."""
    block = _block_of(device_arrangement, tensor_map, rank_index)
    return sum(place * prod(tensor_strategy[axis + 1 :]) for axis, place in enumerate(block))


def _load_tensor(
    tensor: Tensor,
    dev_mat: Sequence[int],
    tensor_map: TensorMap,
    full_shape: Sequence[int] | None = None,
    rank_id: int = -1,
) -> Tensor:
    """The block of `rank_id`, or else of `global_rank`."""
    whole = Tensor(tensor) if not full_shape else engine.reshape(Tensor(tensor), full_shape)
    cuts = _get_tensor_strategy(dev_mat, tensor_map)
    if len(cuts) != whole.ndim or any(size % n for size, n in zip(whole.shape, cuts, strict=True)):
        raise ValueError(f"A tensor of shape {whole.shape} cannot be cut as {cuts}.")
    rank = get_auto_parallel_context("global_rank") if rank_id == -1 else rank_id
    sizes = [size // count for size, count in zip(whole.shape, cuts, strict=True)]
    block = _block_of(dev_mat, tensor_map, rank)
    return engine.slice(whole, [at * size for at, size in zip(block, sizes, strict=True)], sizes)


def _load_tensor_by_layout(
    tensor: Tensor, layout: Sequence[Sequence[int]], rank_id: int = -1
) -> Tensor:
    """As `_load_tensor`, for an entry of `parameter_layout_dict`."""
    return _load_tensor(tensor, layout[0], layout[1], None, rank_id)


def _reshape_param_data(
    param_data: Tensor, dev_mat: Sequence[int], tensor_map: TensorMap
) -> Tensor:
    """The whole tensor, from every rank's block joined along axis 0."""
    slices = engine.split_evenly(param_data, 0, prod(dev_mat))
    blocks = [_block_of(dev_mat, tensor_map, rank) for rank in range(len(slices))]
    return _join(dict(zip(blocks, slices, strict=True)), _get_tensor_strategy(dev_mat, tensor_map))


def _join(blocks: dict[Block, Tensor], cuts: Sequence[int], outer: Block = ()) -> Tensor:
    axis = len(outer)
    if axis == len(cuts):
        return blocks[outer]
    parts = [_join(blocks, cuts, (*outer, place)) for place in range(cuts[axis])]
    return parts[0] if len(parts) == 1 else engine.concat(parts, axis)
