"""`ModelCheckpoint`: which files a run leaves, and what is in them."""

import os
import shutil

import numpy as np
import pytest
from model_fixtures import Rows, batches, descend, linear_model
from numpy.testing import assert_allclose

import sporeling as ms
from sporeling.train import CheckpointConfig, LambdaCallback, ModelCheckpoint


def run(folder, *others, epochs=2, prefix="net", **options):
    saver = ModelCheckpoint(prefix, folder, CheckpointConfig(**options))
    linear_model()[0].train(epochs, Rows(batches()), [*others, saver])
    return saver


def names(folder):
    """All but the file of the graph, which graph mode adds."""
    files = (name for name in os.listdir(folder) if not name.endswith("-graph.meta"))
    return sorted(name.removesuffix(".ckpt") for name in files)


def at_step(step, action):
    return LambdaCallback(
        on_train_step_end=lambda run: run.original_args().cur_step_num == step and action()
    )


@pytest.mark.parametrize("async_save", [False, True])
@pytest.mark.parametrize(
    "options, steps",
    [
        ({}, [2, 3, 4, 5, 6]),
        ({"save_checkpoint_steps": 4}, [4, 6]),
        ({"save_checkpoint_steps": 2, "keep_checkpoint_max": 2}, [4, 6]),
        ({"keep_checkpoint_max": 0}, [6]),
        ({"keep_checkpoint_max": 0, "keep_checkpoint_per_n_minutes": 60}, [1, 6]),
        ({"save_checkpoint_steps": 0, "save_checkpoint_seconds": 3600}, [6]),
    ],
)
def test_each_kept_file_holds_the_weights_of_its_step(tmp_path, options, steps, async_save):
    saver = run(tmp_path, async_save=async_save, **options)
    expected = [f"net-{(step - 1) // 3 + 1}_{(step - 1) % 3 + 1}" for step in steps]
    assert names(tmp_path) == expected
    assert saver.latest_ckpt_file_name == str(tmp_path / "net-2_3.ckpt")
    for name, step in zip(expected, steps, strict=True):
        saved = ms.load_checkpoint(tmp_path / f"{name}.ckpt")
        assert_allclose(saved["weight"].asnumpy(), descend((batches() * 2)[:step])[0], rtol=1e-5)
        assert saved["global_step"].tolist() == [step]


def test_saving_by_seconds(tmp_path, monkeypatch):
    clock = [0]
    monkeypatch.setattr(ms.train.callback._checkpoint, "monotonic", lambda: clock[0])
    tick = LambdaCallback(on_train_step_begin=lambda _: clock.append(clock.pop() + 4))
    run(tmp_path, tick, save_checkpoint_steps=None, save_checkpoint_seconds=10)
    assert names(tmp_path) == ["net-2_1", "net-2_3"]


def test_rotation_counts_steps_as_numbers_and_spares_other_files(tmp_path):
    for name in ("net-best.ckpt", "net2-1_1.ckpt", "net-1_1.txt"):
        (tmp_path / name).touch()
    run(tmp_path, epochs=11, keep_checkpoint_max=2)
    assert names(tmp_path) == ["net-11_2", "net-11_3", "net-1_1.txt", "net-best", "net2-1_1"]


def test_a_later_run_takes_another_prefix(tmp_path):
    for _ in range(3):
        run(tmp_path, prefix="a+b", keep_checkpoint_max=1)
    assert names(tmp_path) == ["a+b-2_3", "a+b_1-2_3", "a+b_2-2_3"]


@pytest.mark.parametrize("async_save", [False, True])
def test_a_failed_save_deletes_nothing(tmp_path, async_save):
    block = at_step(3, (tmp_path / "net-1_3.ckpt").mkdir)
    with pytest.raises(OSError, match=r"net-1_3\.ckpt"):
        run(tmp_path, block, epochs=1, keep_checkpoint_max=1, async_save=async_save)
    assert ms.load_checkpoint(tmp_path / "net-1_2.ckpt")["global_step"].tolist() == [2]


def test_a_removed_folder_is_made_again(tmp_path):
    run(tmp_path / "é b", at_step(6, lambda: shutil.rmtree(tmp_path / "é b")))
    assert names(tmp_path / "é b") == ["net-2_3"]


def test_an_interrupt_leaves_a_breakpoint_beside_the_last_good_file(tmp_path):
    def interrupt():
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run(tmp_path, at_step(5, interrupt), exception_save=True, keep_checkpoint_max=1)
    assert names(tmp_path) == ["net-2_1", "net-2_2_breakpoint"]


def test_a_chosen_network_with_appended_values(tmp_path):
    model, network = linear_model(metrics={"loss"})
    config = CheckpointConfig(
        100, saved_network=network, append_info=["epoch_num", {"step_num": 100, "note": "hi"}]
    )
    saver = ModelCheckpoint(lambda f: f"e{f.cur_epoch_num}", lambda f: tmp_path / f.mode, config)
    model.fit(2, Rows(batches()), Rows(batches()), callbacks=saver)
    assert names(tmp_path) == ["train"] and names(tmp_path / "train") == ["e2-2_3"]
    saved = ms.load_checkpoint(saver.latest_ckpt_file_name)
    assert list(saved) == ["weight", "epoch_num", "step_num", "note"]
    assert (int(saved["epoch_num"]), int(saved["step_num"]), saved["note"]) == (2, 106, "hi")


def test_a_sharded_run_saves_whole_tensors_and_its_graph(tmp_path):
    ms.set_auto_parallel_context(parallel_mode="semi_auto_parallel", device_num=2)
    model, network = linear_model()
    network.matmul.shard(((1, 1), (2, 1)))
    config = CheckpointConfig(keep_checkpoint_max=1, format="safetensors", crc_check=True)
    model.train(1, Rows(batches()), ModelCheckpoint("net", tmp_path, config))
    assert sorted(os.listdir(tmp_path)) == ["net-1_3.safetensors", "net-graph.meta"]
    assert b"MatMul" in (tmp_path / "net-graph.meta").read_bytes()
    assert model._train_network.parallel_parameter_merge_net_dict["weight"] is not None
    saved = ms.load_checkpoint(tmp_path / "net-1_3.safetensors", format="safetensors")
    assert_allclose(np.asarray(saved["weight"].asnumpy()), descend(batches())[0], rtol=1e-5)


@pytest.mark.parametrize(
    "make, kind, message",
    [
        (lambda: ModelCheckpoint("../up"), ValueError, "with no folder"),
        (lambda: ModelCheckpoint(config={}), TypeError, "CheckpointConfig"),
        (lambda: CheckpointConfig(0, 0, 0, 0), ValueError, "cannot all be 0"),
        (lambda: CheckpointConfig(-1), ValueError, "save_checkpoint_steps"),
        (lambda: CheckpointConfig(append_info=["epoch"]), ValueError, "Did you mean 'epoch_num'"),
        (lambda: CheckpointConfig(append_info=[{}, {}]), TypeError, "one dict"),
        (lambda: CheckpointConfig(enc_key=b"0" * 16), NotImplementedError, "enc_key"),
    ],
)
def test_bad_settings_are_refused(make, kind, message):
    with pytest.raises(kind, match=message):
        make()
