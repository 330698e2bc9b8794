"""Short questions about the parallel context, under the names that programs import."""

from __future__ import annotations

from sporeling import _state
from sporeling.context import get_auto_parallel_context as _get


def _reset_op_id() -> None:
    """There is nothing to reset: each graph numbers its own operators from zero."""


def _get_parallel_mode() -> str:
    return str(_get("parallel_mode"))


def _is_in_auto_parallel_mode() -> bool:
    return _state.sharded


def _is_sharding_propagation() -> bool:
    return bool(_get("sharding_propagation") or _get("search_mode") == "sharding_propagation")


def _need_to_full() -> bool:
    """Whether a call's inputs are each rank's own, and so smaller than what the graph sees."""
    return _state.sharded and not _get_full_batch()


def _get_full_batch() -> bool:
    return bool(_get("full_batch"))


def _get_device_num() -> int:
    return int(_get("device_num"))


def _get_global_rank() -> int:
    return int(_get("global_rank"))


def _get_pipeline_stages() -> int:
    return int(_get("pipeline_stages"))


def _get_stage_device_num() -> int:
    return _get_device_num() // _get_pipeline_stages()


def _get_gradients_mean() -> bool:
    return bool(_get("gradients_mean"))


_get_mirror_mean = _get_gradients_mean


def _get_parameter_broadcast() -> bool:
    return bool(_get("parameter_broadcast"))


def _get_enable_parallel_optimizer() -> bool:
    return bool(_get("enable_parallel_optimizer"))
