"""The keys of the contexts: each one's default, and the check that a new value must pass."""

from __future__ import annotations

import os
from collections.abc import Callable
from itertools import pairwise
from math import inf
from typing import Any, NamedTuple

from sporeling import _checks
from sporeling._cluster import Cluster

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
MAX_RANKS = 4096
FUSION_MEGABYTES = 64
_LARGEST = 1e300  # JSON has no infinity.


def _typed(default: object) -> Key:
    return Key(
        default, lambda owner, key, value: _checks.instance(owner, key, value, type(default))
    )


def _integer(default: int, low: float, high: float = inf) -> Key:
    return Key(default, lambda owner, key, value: _checks.integer(owner, key, value, low, high))


def _number(default: float, low: float, high: float = _LARGEST) -> Key:
    return Key(default, lambda owner, key, value: _checks.number(owner, key, value, low, high))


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


def _entries(**keys: Key) -> Key:
    """A dict of settings. It is checked to hold only those that were given."""

    def check(owner: str, name: str, value: object) -> object:
        given = _checks.instance(owner, name, value, dict)
        for entry in given:
            _checks.choice(owner, f"a key of {name}", entry, keys)
        return {entry: keys[entry].check(owner, entry, given[entry]) for entry in given}

    return Key({entry: key.default for entry, key in keys.items()}, check)


def _file(owner: str, name: str, value: object) -> object:
    if os.path.isdir(path := _checks.path(owner, name, value)):
        raise ValueError(f"For '{owner}', '{name}' must be a file, but {path} is a folder.")
    return path


def _save_graphs(owner: str, name: str, value: object) -> object:
    return value if isinstance(value, bool) else _checks.integer(owner, name, value, 0, 3)


def _folder(owner: str, name: str, value: object) -> object:
    path = os.path.abspath(_checks.path(owner, name, value))
    if os.path.exists(path) and not os.path.isdir(path):
        raise ValueError(f"For '{owner}', '{name}' must be a folder, but {path} is a file.")
    return path


def _dataset_strategy(owner: str, name: str, value: object) -> object:
    if isinstance(value, str):
        return _checks.choice(owner, name, value, ("data_parallel", "full_batch"))
    if not isinstance(value, tuple) or not all(isinstance(cuts, tuple) for cuts in value):
        raise _checks.wrong_type(owner, name, "a string or a tuple of tuples of ints", value)
    each = f"each cut of {name}"
    return tuple(
        tuple(_checks.integer(owner, each, cut, 1, MAX_RANKS) for cut in cuts) for cuts in value
    )


def _fusion_indices(owner: str, name: str, value: object) -> object:
    indices = [_checks.integer(owner, name, i) for i in _checks.instance(owner, name, value, list)]
    if not indices or any(a >= b for a, b in pairwise(indices)):
        raise ValueError(f"For '{owner}', '{name}' must be ascending and not empty: got {value}.")
    return indices


def _comm_fusion(owner: str, name: str, value: object) -> object:
    collectives = ("allreduce", "allgather", "reducescatter")
    checked: dict[str, object] = {}
    for collective, rule in _checks.instance(owner, name, value, dict).items():
        if collective == "openstate":
            checked[collective] = _checks.instance(owner, collective, rule, bool)
        elif collective in collectives:
            checked[collective] = _fusion_rule(owner, collective, rule)
        else:
            raise KeyError(f"For '{owner}', '{name}' takes {collectives}, but got {collective!r}.")
    return checked


def _fusion_rule(owner: str, collective: str, rule: object) -> dict[str, object]:
    modes = ("auto", "size", "index") if collective == "allreduce" else ("auto", "size")
    given = _checks.instance(owner, collective, rule, dict)
    mode, name = given.get("mode"), f"config of {collective}"
    if mode not in modes:
        raise KeyError(f"For '{owner}', the 'mode' of '{collective}' must be one of {modes}.")
    if mode == "auto":
        return {"mode": mode, "config": FUSION_MEGABYTES}
    if "config" not in given:
        raise KeyError(f"For '{owner}', the mode {mode!r} of '{collective}' needs a 'config'.")
    if mode == "index":
        return {"mode": mode, "config": _fusion_indices(owner, name, given["config"])}
    return {"mode": mode, "config": _checks.integer(owner, name, given["config"], 0)}


def _gpu_config(owner: str, name: str, value: Any) -> dict[str, Any]:
    config = dict(_checks.instance(owner, name, value, dict))
    for key in TF32_KEYS:
        _checks.instance(owner, key, config.get(key, False), bool)
    return config


TF32_KEYS = ("matmul_allow_tf32", "conv_allow_tf32")
CONTEXT = {
    "mode": _one_of(1, (0, 1)),
    "device_target": _one_of("CPU", DEVICES),
    "device_id": _integer(0, 0, MAX_RANKS - 1),
    "gpu_config": Key({}, _gpu_config),
    "save_graphs": Key(False, _save_graphs),
    "save_graphs_path": Key(".", _folder),
    "reserve_class_name_in_scope": _typed(True),
    # Refused: each would have to change what happens.
    "precompile_only": _only(_typed(False)),
    "enable_dump": _only(_typed(False)),
    "enable_profiling": _only(_typed(False)),
    "print_file_path": _only(_typed("")),
    # Accepted: none can change a result.
    "jit_syntax_level": _one_of(2, (0, 1, 2)),
    "jit_config": _typed({}),
    "ascend_config": _typed({}),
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
    "parallel_mode": _one_of("stand_alone", PARALLEL_MODES),
    "device_num": _integer(1, 1, MAX_RANKS),
    "global_rank": _integer(0, 0, MAX_RANKS - 1),
    "gradients_mean": _typed(False),
    "gradient_fp32_sync": _typed(True),
    "loss_repeated_mean": _typed(True),
    "parameter_broadcast": _typed(False),
    "full_batch": _typed(False),
    "dataset_strategy": Key("data_parallel", _dataset_strategy),
    "search_mode": _one_of(
        "dynamic_programming",
        ("dynamic_programming", "recursive_programming", "sharding_propagation"),
    ),
    "sharding_propagation": _typed(False),
    "cluster": _typed(Cluster()),
    "pipeline_stages": _integer(1, 1, MAX_RANKS),
    "pipeline_result_broadcast": _typed(False),
    "pipeline_config": _entries(
        pipeline_interleave=_only(_typed(False)),
        pipeline_scheduler=_only(_typed("1f1b"), "gpipe"),
    ),
    "grad_accumulation_step": _integer(1, 1, 2**31),
    "enable_parallel_optimizer": _typed(False),
    "parallel_optimizer_config": _entries(
        gradient_accumulation_shard=_typed(True),
        parallel_optimizer_threshold=_integer(0, 0, 2**31),
        optimizer_weight_shard_size=_integer(-1, -(2**31), 2**31),
        optimizer_level=_one_of("level1", ("level1", "level2", "level3")),
    ),
    "optimizer_weight_shard_size": _integer(-1, -(2**31), 2**31),
    "optimizer_weight_shard_aggregated_save": _typed(False),
    "strategy_ckpt_save_file": Key("", _file),
    "strategy_ckpt_load_file": Key("", _file),
    "strategy_ckpt_config": _entries(
        load_file=Key("", _file), save_file=Key("", _file), only_trainable_params=_typed(True)
    ),
    "group_ckpt_save_file": Key("", _file),
    "all_reduce_fusion_config": Key([], _fusion_indices),
    "comm_fusion": Key({"allreduce": {"mode": "auto", "config": FUSION_MEGABYTES}}, _comm_fusion),
    # Refused: each would have to change what happens.
    "force_fp32_communication": _only(_typed(False)),
    "auto_pipeline": _only(_typed(False)),
    "pipeline_segments": _only(_integer(1, 1)),
    "dump_local_norm": _only(_typed(False)),
    "dump_local_norm_path": _only(_typed("")),
    "dump_device_local_norm": _only(_typed(False)),
    # Accepted: none can change a result.
    "enable_alltoall": _typed(False),
    "communi_parallel_mode": _one_of(
        "all_group_parallel",
        ("all_group_parallel", "same_server_group_parallel", "no_group_parallel"),
    ),
}

# Entries of dicts that are also keys of their own.
PARALLEL_TWINS = {
    ("parallel_optimizer_config", "optimizer_weight_shard_size"): "optimizer_weight_shard_size",
    ("strategy_ckpt_config", "load_file"): "strategy_ckpt_load_file",
    ("strategy_ckpt_config", "save_file"): "strategy_ckpt_save_file",
}

ALGORITHM = {
    "fully_use_devices": _typed(True),
    "elementwise_op_strategy_follow": _typed(False),
    "tensor_slice_align_enable": _typed(False),
    "tensor_slice_align_size": _integer(16, 1, 1024),
    "enable_algo_approxi": _typed(False),
    "algo_approxi_epsilon": _number(0.1, 0),
    "simplify_cal": _typed(True),
}

COST_MODEL = {
    "device_memory_capacity": _number(16.0 * 2**30, 1),
    "run_phase": _one_of(0, (0, 1)),
    "costmodel_alpha": _number(1.0, 0),
    "costmodel_beta": _number(400.0, 0),
    "costmodel_gamma": _number(0.001, 0, 1),
    "costmodel_communi_threshold": _number(2048.0, 0),
    "costmodel_communi_const": _number(3072.0, 0),
    "costmodel_communi_bias": _number(1024.0, 0),
    "costmodel_allreduce_fusion_algorithm": _one_of(0, (0, 1, 2)),
    "costmodel_allreduce_fusion_times": _integer(0, 0, 2**31),
    "costmodel_allreduce_fusion_tail_percent": _number(0.1, 0, 1),
    "costmodel_allreduce_fusion_tail_time": _number(0.1, 0),
    "costmodel_allreduce_fusion_allreduce_inherent_time": _number(0.1, 0),
    "costmodel_allreduce_fusion_allreduce_bandwidth": _number(0.1, 0),
    "costmodel_allreduce_fusion_computation_time_parameter": _number(0.1, 0),
    "multi_subgraphs": _typed(False),
    "dp_algo_single_loop": _typed(False),
}

OLD_PARALLEL_NAMES = {
    "auto_parallel_search_mode": "search_mode",
    "mirror_mean": "gradients_mean",
    "cast_before_mirror": "gradient_fp32_sync",
}
