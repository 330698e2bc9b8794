"""The parallel context as an object, which older programs use."""

from __future__ import annotations

from typing import Any

from sporeling import _checks, _context_keys, context
from sporeling.parallel import _accessors

_set_auto_parallel_context = context.set_auto_parallel_context
_get_auto_parallel_context = context.get_auto_parallel_context
_reset_auto_parallel_context = context.reset_auto_parallel_context


class _AutoParallelContext(_accessors.Accessors):
    reset = staticmethod(context.reset_auto_parallel_context)

    def check_context_handle(self) -> None:
        """The context always exists."""

    def set_enable_all_reduce_fusion(self, enable_all_reduce_fusion: bool) -> None:
        _set_auto_parallel_context(comm_fusion={"openstate": enable_all_reduce_fusion})

    def get_enable_all_reduce_fusion(self) -> bool:
        return bool(self.get_comm_fusion().get("openstate", True))

    def set_all_reduce_fusion_split_indices(self, indices: list[int], group: str = "") -> None:
        """All groups share one list."""
        _checks.instance("set_all_reduce_fusion_split_indices", "group", group, str)
        _set_auto_parallel_context(all_reduce_fusion_config=indices)

    def get_all_reduce_fusion_split_indices(self, group: str = "") -> Any:
        _checks.instance("get_all_reduce_fusion_split_indices", "group", group, str)
        return _get_auto_parallel_context("all_reduce_fusion_config")

    def set_fusion_threshold_mb(
        self, fusion_threshold: int = _context_keys.FUSION_MEGABYTES, comm_type: str = "allreduce"
    ) -> None:
        rule = {"mode": "size", "config": fusion_threshold}
        _set_auto_parallel_context(comm_fusion={comm_type: rule})

    def fusion_threshold_mb(self) -> Any:
        rule = self.get_comm_fusion()["allreduce"]
        return _context_keys.FUSION_MEGABYTES if rule["mode"] == "index" else rule["config"]

    def get_grad_accumulation_shard(self) -> Any:
        return self.get_parallel_optimizer_config()["gradient_accumulation_shard"]

    def get_parallel_optimizer_threshold(self) -> Any:
        return self.get_parallel_optimizer_config()["parallel_optimizer_threshold"]


_CONTEXT = _AutoParallelContext(
    context._parallel,
    _set_auto_parallel_context,
    strategy_search_mode="search_mode",
    **_context_keys.OLD_PARALLEL_NAMES,
)


def auto_parallel_context() -> _AutoParallelContext:
    """The parallel context, with a `get_` and a `set_` method for each key."""
    return _CONTEXT
