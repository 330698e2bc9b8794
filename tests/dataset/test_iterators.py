"""Iterators: their epochs, their thread, and what each virtual rank gets."""

import itertools
import os
import signal
import subprocess
import sys
import threading

import numpy as np
import pytest

import sporeling as ms
import sporeling.dataset as ds
from sporeling import _native

PATIENCE = 60  # seconds; only a failing test waits this long


def threads_have_ended():
    threads = [thread for thread in threading.enumerate() if thread.name == "sporeling-dataset"]
    for thread in threads:
        thread.join(PATIENCE)
    return not any(thread.is_alive() for thread in threads)


def test_an_iterator_goes_on_where_it_was_until_its_epochs_are_used():
    rows = ds.NumpySlicesDataset([0, 1, 2], shuffle=False).create_dict_iterator(num_epochs=2)
    next(rows)
    assert [int(row["column_0"]) for row in rows] == [1, 2]
    assert [int(row["column_0"]) for row in rows] == [0, 1, 2]
    with pytest.raises(RuntimeError, match="num_epochs=2"):
        next(rows)
    assert threads_have_ended()


def test_the_next_batch_is_prepared_unasked_but_not_the_whole_dataset():
    second_batch, read = threading.Event(), []

    def source():
        for number in itertools.count():
            read.append(number)
            if number == 199:
                second_batch.set()
            yield number

    rows = iter(ds.GeneratorDataset(source, "x").batch(100))
    next(rows)
    assert second_batch.wait(PATIENCE)
    del rows
    assert threads_have_ended()
    assert len(read) < 1000


def test_dropping_an_iterator_ends_a_search_that_finds_nothing_more():
    rows = iter(ds.GeneratorDataset(itertools.count, "x").filter(lambda x: x == 0))
    next(rows)
    del rows
    assert threads_have_ended()


@pytest.mark.parametrize("place", ["source", "generator object", "map"])
def test_an_error_comes_after_the_good_rows_with_its_cause(place):
    def invert(x):
        return 1 / (100 - int(x))

    dataset = {
        "source": ds.GeneratorDataset(lambda: map(invert, range(200)), "x"),
        "generator object": ds.GeneratorDataset((invert(x) for x in range(200)), "x"),
        "map": ds.NumpySlicesDataset(np.arange(200), shuffle=False).map(invert),
    }[place]
    for _ in range(2):
        rows = []
        with pytest.raises(RuntimeError, match="ZeroDivisionError: division by zero") as caught:
            rows.extend(row for row in dataset)
        assert len(rows) == 100
        assert isinstance(caught.value.__cause__, ZeroDivisionError)
    assert threads_have_ended()


def test_a_function_that_stops_an_iteration_does_not_end_the_epoch_silently():
    with pytest.raises(RuntimeError, match="StopIteration"):
        list(ds.NumpySlicesDataset([1]).map(lambda _: next(iter(()))))


def test_rows_come_without_threads(monkeypatch):
    def refuse(_):
        raise RuntimeError("can't start new thread")

    monkeypatch.setattr(threading.Thread, "start", refuse)
    assert [int(x) for (x,) in ds.NumpySlicesDataset([4, 5], shuffle=False)] == [4, 5]


def test_ctrl_c_ends_a_program_whose_source_is_stuck():
    program = """
import signal, threading, sporeling.dataset as ds
signal.signal(signal.SIGINT, signal.default_int_handler)
def source():
    print("stuck", flush=True)
    yield threading.Event().wait()
try:
    list(iter(ds.GeneratorDataset(source, "x")))
except KeyboardInterrupt:
    print("interrupted")
"""
    paths = {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}
    command = [sys.executable, "-c", program]
    with subprocess.Popen(command, env=os.environ | paths, stdout=subprocess.PIPE) as child:
        assert child.stdout.readline() == b"stuck\n"
        child.send_signal(signal.SIGINT)
        assert child.communicate(timeout=PATIENCE)[0] == b"interrupted\n"
    assert child.returncode == 0


def shard(at, count=3):
    return ds.NumpySlicesDataset(np.arange(12), num_shards=count, shard_id=at).shuffle(3).batch(2)


def arrays(dataset):
    return [x.tolist() for (x,) in dataset.create_tuple_iterator(output_numpy=True)]


@pytest.mark.parametrize("mode", ["data_parallel", "hybrid_parallel", "semi_auto_parallel"])
def test_each_rank_gets_what_its_own_process_would(mode):
    ms.set_auto_parallel_context(parallel_mode=mode, device_num=3, global_rank=2)
    batches = [x for (x,) in shard(2)]
    assert [x.tolist() for x in batches] == arrays(shard(2))
    for rank in range(3):
        assert [_native.slices(x)[rank].tolist() for x in batches] == arrays(shard(rank))


@pytest.mark.parametrize("count, full_batch", [(2, False), (3, True)])
def test_other_datasets_go_to_every_rank_alike(count, full_batch, capfd):
    ms.set_auto_parallel_context(
        parallel_mode="semi_auto_parallel", device_num=3, full_batch=full_batch
    )
    batches = [x for (x,) in shard(1, count)]
    assert not any(map(_native.differs_by_rank, batches))
    assert "none reads the other" in capfd.readouterr().err
    assert [x.tolist() for x in batches] == arrays(shard(1, count))


def test_shards_must_keep_step():
    ms.set_auto_parallel_context(parallel_mode="data_parallel", device_num=2)
    dataset = ds.NumpySlicesDataset(np.arange(4), shuffle=False, num_shards=2, shard_id=0)
    with pytest.raises(RuntimeError, match="different counts of rows"):
        list(iter(dataset.filter(lambda x: x != 3)))
    with pytest.raises(RuntimeError, match="one shape in each step"):
        list(dataset.map(np.arange))


def test_resumed_training_shuffles_as_unbroken_training_does():
    def rows_seen(initial_epoch):
        seen = []
        watch = ms.LambdaCallback(
            on_train_step_end=lambda run: seen.append(int(run.original_args().net_outputs))
        )
        dataset = ds.NumpySlicesDataset(np.arange(20.0))
        ms.Model(ms.nn.ReLU()).train(3, dataset, watch, initial_epoch=initial_epoch)
        return seen

    assert rows_seen(1) == rows_seen(0)[20:]
    assert threads_have_ended()


@pytest.mark.parametrize("order", [1, -1])
def test_only_the_sharded_one_of_joined_datasets_differs_by_rank(order):
    ms.set_auto_parallel_context(parallel_mode="data_parallel", device_num=2)
    sharded = ds.NumpySlicesDataset({"x": np.arange(4)}, shuffle=False, num_shards=2, shard_id=0)
    whole = ds.NumpySlicesDataset({"y": np.arange(2)}, shuffle=False)
    (row,) = ds.zip([sharded, whole][::order]).batch(2)
    joined = (sharded, whole.rename("y", "x"))[::order]
    for tensors in row, [x for (x,) in (joined[0] + joined[1]).batch(2)]:
        gathered = [ms.ops.AllGather()(x).tolist() for x in tensors[::order]]
        assert gathered == [[0, 2, 1, 3], [0, 1, 0, 1]]
