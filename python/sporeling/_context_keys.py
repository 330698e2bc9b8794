"""The keys of the two contexts: each one's default, and the check that a new value must pass."""

from __future__ import annotations

import os
from collections.abc import Callable
from itertools import pairwise
from math import inf
from typing import Any, NamedTuple

from sporeling import _checks

Check = Callable[[str, str, Any], object]
"""Takes the calling function's name, the key and the value. Returns the value to store."""


class Key(NamedTuple):
    default: object
    check: Check


DEVICES = ("CPU", "GPU", "Ascend")
PARALLEL_MODES = (
    "stand_alone",
    "data_parallel",
    "hybrid_parallel",
    "semi_auto_parallel",
    "auto_parallel",
)
_MAX_RANKS = 4096


def _typed(default: object) -> Key:
    return Key(
        default, lambda owner, key, value: _checks.instance(owner, key, value, type(default))
    )


def _integer(default: int, low: float, high: float = inf) -> Key:
    return Key(default, lambda owner, key, value: _checks.integer(owner, key, value, low, high))


def _one_of(default: object, choices: tuple[object, ...]) -> Key:
    def check(owner: str, name: str, value: object) -> object:
        _checks.instance(owner, name, value, type(default))
        return _checks.choice(owner, name, value, choices)

    return Key(default, check)


def _only(key: Key, *supported: object) -> Key:
    """Refuses every valid value but the default and `supported`."""

    def check(owner: str, name: str, value: object) -> object:
        checked = key.check(owner, name, value)
        if checked != key.default and checked not in supported:
            raise _checks.unsupported(owner, name, value)
        return checked

    return Key(key.default, check)


def _save_graphs(owner: str, name: str, value: object) -> object:
    return value if isinstance(value, bool) else _checks.integer(owner, name, value, 0, 3)


def _folder(owner: str, name: str, value: object) -> object:
    if not isinstance(value, str | os.PathLike):
        raise _checks.wrong_type(owner, name, "a path", value)
    path = os.path.abspath(value)
    if os.path.exists(path) and not os.path.isdir(path):
        raise ValueError(f"For '{owner}', '{name}' must be a folder, but {path} is a file.")
    return path


def _dataset_strategy(owner: str, name: str, value: object) -> object:
    if isinstance(value, tuple):
        raise _checks.unsupported(owner, name, value)
    return _one_of("", ("data_parallel", "full_batch")).check(owner, name, value)


def _fusion_indices(owner: str, name: str, value: object) -> object:
    indices = [_checks.integer(owner, name, i) for i in _checks.instance(owner, name, value, list)]
    if not indices or any(a >= b for a, b in pairwise(indices)):
        raise ValueError(f"For '{owner}', '{name}' must be ascending and not empty: got {value}.")
    return indices


def _comm_fusion(owner: str, name: str, value: object) -> object:
    collectives, modes = ("allreduce", "allgather", "reducescatter"), ("auto", "size", "index")
    for collective, rule in _checks.instance(owner, name, value, dict).items():
        if collective == "openstate":
            continue
        if collective not in collectives:
            raise KeyError(f"For '{owner}', '{name}' takes {collectives}, but got {collective!r}.")
        if _checks.instance(owner, collective, rule, dict).get("mode") not in modes:
            raise KeyError(f"For '{owner}', the 'mode' of '{collective}' must be one of {modes}.")
    return value


CONTEXT = {
    "mode": _one_of(1, (0, 1)),
    "device_target": _one_of("CPU", DEVICES),
    "save_graphs": Key(False, _save_graphs),
    "save_graphs_path": Key(".", _folder),
    "reserve_class_name_in_scope": _typed(True),
    # Refused: each would have to change what happens.
    "precompile_only": _only(_typed(False)),
    "enable_dump": _only(_typed(False)),
    "enable_profiling": _only(_typed(False)),
    "print_file_path": _only(_typed("")),
    # Accepted: none can change a result.
    "device_id": _integer(0, 0, _MAX_RANKS - 1),
    "jit_syntax_level": _one_of(2, (0, 1, 2)),
    "jit_config": _typed({}),
    "ascend_config": _typed({}),
    "gpu_config": _typed({}),
    "deterministic": _one_of("OFF", ("ON", "OFF")),
    "memory_optimize_level": _one_of("O0", ("O0", "O1")),
    "max_call_depth": _integer(1000, 1),
    "max_device_memory": _typed("1024GB"),
    "variable_memory_max_size": _typed("0GB"),
    "mempool_block_size": _typed("1GB"),
    "runtime_num_threads": _integer(30, 0),
    "inter_op_parallel_num": _integer(0, 0),
    "op_timeout": _integer(900, 0),
    "pynative_synchronize": _typed(False),
    "check_bprop": _typed(False),
    "enable_graph_kernel": _typed(False),
    "graph_kernel_flags": _typed(""),
    "enable_reduce_precision": _typed(True),
    "enable_sparse": _typed(False),
    "enable_compile_cache": _typed(False),
    "compile_cache_path": _typed(""),
}

PARALLEL = {
    "parallel_mode": _only(
        _one_of("stand_alone", PARALLEL_MODES),
        "data_parallel",
        "hybrid_parallel",
        "semi_auto_parallel",
    ),
    "device_num": _integer(1, 1, _MAX_RANKS),
    "global_rank": _integer(0, 0, _MAX_RANKS - 1),
    "gradients_mean": _typed(False),
    "parameter_broadcast": _typed(False),
    "full_batch": _typed(False),
    "dataset_strategy": Key("data_parallel", _dataset_strategy),
    # Refused: each would have to change what happens.
    "pipeline_stages": _only(_integer(1, 1)),
    "grad_accumulation_step": _only(_integer(1, 1)),
    "enable_parallel_optimizer": _only(_typed(False)),
    "loss_repeated_mean": _only(_typed(True)),
    "strategy_ckpt_save_file": _only(_typed("")),
    "strategy_ckpt_load_file": _only(_typed("")),
    "group_ckpt_save_file": _only(_typed("")),
    # Accepted: none can change a result.
    "search_mode": _one_of(
        "dynamic_programming",
        ("dynamic_programming", "recursive_programming", "sharding_propagation"),
    ),
    "sharding_propagation": _typed(False),
    "enable_alltoall": _typed(False),
    "gradient_fp32_sync": _typed(True),
    "optimizer_weight_shard_size": _integer(-1, -inf),
    "optimizer_weight_shard_aggregated_save": _typed(False),
    "parallel_optimizer_config": _typed({"gradient_accumulation_shard": True}),
    "all_reduce_fusion_config": Key([], _fusion_indices),
    "comm_fusion": Key({"allreduce": {"mode": "auto", "config": 64}}, _comm_fusion),
    "communi_parallel_mode": _one_of(
        "all_group_parallel",
        ("all_group_parallel", "same_server_group_parallel", "no_group_parallel"),
    ),
}

OLD_PARALLEL_NAMES = {
    "auto_parallel_search_mode": "search_mode",
    "mirror_mean": "gradients_mean",
    "cast_before_mirror": "gradient_fp32_sync",
}
