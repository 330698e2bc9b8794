"""The keys of both contexts: defaults, round trips, and refusals that change nothing."""

import subprocess
import sys

import numpy as np
import pytest

import sporeling as ms
from sporeling import context
from sporeling.parallel import _cost_model_context
from sporeling.parallel._auto_parallel_context import auto_parallel_context

PARALLEL_DEFAULTS = {
    "parallel_mode": "stand_alone",
    "device_num": 1,
    "global_rank": 0,
    "gradients_mean": False,
    "full_batch": False,
    "dataset_strategy": "data_parallel",
    "gradient_fp32_sync": True,
    "loss_repeated_mean": True,
    "pipeline_stages": 1,
    "enable_parallel_optimizer": False,
}


def parallel_settings():
    return {key: ms.get_auto_parallel_context(key) for key in PARALLEL_DEFAULTS}


def test_a_new_process_has_the_defaults_and_few_imports():
    program = (
        "import sys, sporeling as ms; ms.nn.Dense(2, 2);"
        "print(ms.get_context('mode'), ms.get_context('device_target'), ms.get_seed(),"
        "      {'numpy', 'inspect', 'IPython'} & set(sys.modules))"
    )
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert result.stdout == "1 CPU None set()\n", result.stderr


def test_round_trip():
    ms.set_context(mode=ms.GRAPH_MODE, jit_syntax_level=ms.STRICT)
    ms.set_device("Ascend", 2)
    keys = "mode", "jit_syntax_level", "device_target", "device_id"
    assert [context.get_context(key) for key in keys] == [0, 0, "Ascend", 2]
    assert (ms.Tensor(1.0) + 1).device.startswith("Ascend")


def test_parallel_round_trip_and_reset():
    assert parallel_settings() == PARALLEL_DEFAULTS
    given = {"parallel_mode": ms.ParallelMode.SEMI_AUTO_PARALLEL, "device_num": 8, "global_rank": 7}
    ms.set_auto_parallel_context(**given, mirror_mean=True)
    assert parallel_settings() == PARALLEL_DEFAULTS | given | {"gradients_mean": True}
    ms.reset_auto_parallel_context()
    assert parallel_settings() == PARALLEL_DEFAULTS


def test_full_batch_and_dataset_strategy_are_one_setting():
    ms.set_auto_parallel_context(dataset_strategy="full_batch")
    assert ms.get_auto_parallel_context("full_batch") is True
    ms.set_auto_parallel_context(full_batch=False)
    assert ms.get_auto_parallel_context("dataset_strategy") == "data_parallel"


@pytest.mark.parametrize(
    "given, error, words",
    [
        ({"device_taget": "CPU"}, ValueError, "Did you mean 'device_target'"),
        ({"device_num": 2}, ValueError, "set_auto_parallel_context"),
        ({"device_target": "gpu"}, ValueError, "Did you mean 'GPU'"),
        ({"device_target": 0}, TypeError, "device_target"),
        ({"jit_syntax_level": 3}, ValueError, "jit_syntax_level"),
        ({"save_graphs": "yes"}, TypeError, "save_graphs"),
        ({"save_graphs_path": __file__}, ValueError, "is a file"),
        ({"precompile_only": True}, NotImplementedError, "precompile_only"),
    ],
)
def test_bad_context_changes_nothing(given, error, words):
    with pytest.raises(error, match=words):
        ms.set_context(mode=ms.GRAPH_MODE, **given)
    assert ms.get_context("mode") == ms.PYNATIVE_MODE


@pytest.mark.parametrize(
    "given, error, words",
    [
        ({"devices_num": 2}, ValueError, "Did you mean 'device_num'"),
        ({"device_num": 0}, ValueError, "device_num"),
        ({"device_num": 4097}, ValueError, "4096"),
        ({"device_num": True}, TypeError, "device_num"),
        ({"global_rank": -1}, ValueError, "global_rank"),
        ({"full_batch": 1}, TypeError, "full_batch"),
        ({"full_batch": False, "dataset_strategy": "full_batch"}, ValueError, "disagree"),
        ({"parallel_mode": "semi_auto"}, ValueError, "Did you mean 'semi_auto_parallel'"),
        ({"all_reduce_fusion_config": [3, 2]}, ValueError, "ascending"),
        ({"comm_fusion": {"allreduce": {"mode": "fast"}}}, KeyError, "mode"),
        ({"comm_fusion": {"allgather": {"mode": "index", "config": [1]}}}, KeyError, "mode"),
        ({"comm_fusion": {"allreduce": {"mode": "size"}}}, KeyError, "config"),
        ({"pipeline_stages": 0}, ValueError, "pipeline_stages"),
        ({"dataset_strategy": [(1, 8)]}, TypeError, "dataset_strategy"),
        ({"dataset_strategy": ((1, 0),)}, ValueError, "dataset_strategy"),
        ({"parallel_optimizer_config": {"level": 1}}, ValueError, "optimizer_level"),
        ({"parallel_optimizer_config": {"optimizer_level": "level4"}}, ValueError, "level3"),
        ({"strategy_ckpt_save_file": "."}, ValueError, "is a folder"),
        (
            {"strategy_ckpt_load_file": "a", "strategy_ckpt_config": {"load_file": "b"}},
            ValueError,
            "disagree",
        ),
        ({"auto_pipeline": True}, NotImplementedError, "auto_pipeline"),
        ({"fully_use_devices": False}, ValueError, "set_algo_parameters"),
    ],
)
def test_bad_parallel_context_changes_nothing(given, error, words):
    with pytest.raises(error, match=words):
        ms.set_auto_parallel_context(gradients_mean=True, **given)
    assert parallel_settings() == PARALLEL_DEFAULTS


def test_a_dict_keeps_what_it_leaves_out_and_agrees_with_its_twin_keys(tmp_path):
    ms.set_auto_parallel_context(parallel_optimizer_config={"optimizer_level": "level3"})
    ms.set_auto_parallel_context(optimizer_weight_shard_size=2)
    config = ms.get_auto_parallel_context("parallel_optimizer_config")
    assert (config["optimizer_level"], config["optimizer_weight_shard_size"]) == ("level3", 2)
    path = tmp_path / "new" / "strategy.ckpt"
    ms.set_auto_parallel_context(strategy_ckpt_config={"save_file": path})
    assert ms.get_auto_parallel_context("strategy_ckpt_save_file") == str(path)
    assert path.parent.is_dir()


@pytest.mark.parametrize(
    "module, family, key, default, other, bad",
    [
        (ms.parallel, "algo_parameters", "tensor_slice_align_size", 16, 32, 0),
        (_cost_model_context, "cost_model_context", "device_memory_capacity", 2**34, 1e6, np.inf),
    ],
)
def test_search_settings_are_families_of_their_own(module, family, key, default, other, bad):
    change, get, reset = (getattr(module, f"{verb}_{family}") for verb in ("set", "get", "reset"))
    assert get(key) == default
    change(**{key: other})
    for given, error in ({key: bad}, ValueError), ({key: "1"}, TypeError), ({"x": 1}, ValueError):
        with pytest.raises(error):
            change(**given)
    ms.reset_auto_parallel_context()
    assert get(key) == other
    reset()
    assert get(key) == default


def test_the_context_object_spells_keys_as_methods():
    settings = auto_parallel_context()
    assert not settings.get_device_num_is_set()
    settings.set_device_num(4)
    settings.set_enable_all_reduce_fusion(False)
    assert ms.get_auto_parallel_context("device_num") == settings.get_device_num() == 4
    assert settings.get_device_num_is_set() and not settings.get_enable_all_reduce_fusion()
    with pytest.raises(ValueError, match="device_num"):
        settings.set_device_num(0)
    settings.reset()
    assert not settings.get_device_num_is_set() and settings.get_enable_all_reduce_fusion()


def test_seed_repeats_our_draws_and_numpys():
    def draws(seed):
        ms.set_seed(seed)
        return ms.nn.Dense(2, 2).weight.asnumpy().tolist(), np.random.rand()

    assert draws(1) == draws(1)
    assert all(a != b for a, b in zip(draws(1), draws(2), strict=True))
    for seed, error in (-1, ValueError), (1.0, TypeError):
        with pytest.raises(error, match="seed"):
            ms.set_seed(seed)
    assert ms.get_seed() == 2


def test_each_pair_of_a_global_seed_and_an_operators_seed_has_its_own_draws():
    def draws(seed, own):
        ms.set_seed(seed)
        return tuple(ms.ops.rand(4, seed=own).tolist())

    assert len({draws(seed, own) for seed in range(1, 4) for own in range(1, 4)}) == 9


def test_runtime_counts_copies_and_memory():
    x = ms.Tensor(np.ones(1 << 16, np.float32))
    ms.set_device("Ascend")
    ms.runtime.reset_copies()
    before = ms.runtime.memory_allocated()
    y = x + x
    (record,) = ms.runtime.copies()
    assert (record.source, record.copies, record.bytes) == ("CPU", 1, x.nbytes)
    assert record.target.startswith("Ascend")
    held = ms.runtime.memory_allocated()
    assert before + y.nbytes <= held <= ms.runtime.max_memory_allocated()
    del y
    assert ms.runtime.memory_allocated() < held


def test_unknown_name_suggests_a_known_one():
    with pytest.raises(AttributeError, match="Did you mean 'set_context'"):
        _ = ms.set_contxt
