"""Asynchronous saves, and saves that are cut short."""

import os
import signal
from pathlib import Path
from threading import Event

import numpy as np
import pytest
from checkpoint_helpers import values

import sporeling as ms
from sporeling import Tensor, nn
from sporeling.train.serialization import _save, _wait_for_saves, async_ckpt_thread_status

# A tensor with no memory behind it, which takes seconds to write.
ENDLESS = "{'w': ms.common.initializer.initializer('normal', (1 << 30,))}"
ONCE_WRITING = """
    def once_writing(number):
        while not any(os.path.getsize(name) for name in os.listdir() if name.endswith(".tmp")):
            time.sleep(0.001)
        os.kill(os.getpid(), number)
"""


@pytest.fixture
def last_good_file():
    ms.save_checkpoint({"w": Tensor([1.0])}, "a")
    yield
    assert values(ms.load_checkpoint("a.ckpt")) == {"w": [1.0]}


@pytest.mark.parametrize("async_save", [True, "thread", "process"])
def test_an_async_save_holds_the_values_of_its_moment(async_save, mode):
    net, array = nn.Dense(1024, 1024, weight_init="ones", bias_init="ones"), np.ones(3, np.float32)
    optimizer = nn.SGD(net.trainable_params(), 1.0)
    step, gradients = mode(optimizer), tuple(ms.ops.ones_like(p) for p in net.trainable_params())
    step(gradients)
    # The first entry keeps the writer busy while the others change.
    entries = {"slow": ms.common.initializer.initializer("normal", (1 << 22,))}
    entries |= {**net.parameters_dict(), "shared": Tensor.from_numpy(array)}
    ms.save_checkpoint(entries, "a", async_save=async_save)
    array[:] = 5
    step(gradients)
    net.bias.asnumpy()[:] = 9
    loaded = ms.load_checkpoint("a.ckpt")
    assert not loaded["weight"].asnumpy().any()
    assert not loaded["bias"].asnumpy().any()
    assert loaded["shared"].tolist() == [1, 1, 1]


def test_an_async_save_copies_nothing_and_returns_before_it_ends():
    weight, go_on = Tensor(np.ones(1 << 20, np.float32)), Event()
    requests = ms._native.memory("CPU")["requests"]
    _save({"w": weight}, "a", async_save=True, then=go_on.wait)
    assert async_ckpt_thread_status()
    go_on.set()
    _wait_for_saves()
    assert not async_ckpt_thread_status()
    assert ms._native.memory("CPU")["requests"] == requests


def test_saves_to_one_path_keep_their_order():
    for number in range(6):
        big = Tensor(np.zeros(1 << 20 if number % 2 == 0 else 1))
        ms.save_checkpoint({"big": big, "n": number}, "a", async_save=number != 3)
    assert ms.load_checkpoint("a.ckpt")["n"] == 5


def test_an_async_save_goes_where_the_program_was():
    os.mkdir("elsewhere")
    ms.save_checkpoint({"n": 1}, "a", async_save=True)
    os.chdir("elsewhere")
    assert values(ms.load_checkpoint("../a.ckpt")) == {"n": 1}


@pytest.mark.parametrize("async_save", [False, True])
def test_then_runs_only_once_the_file_is_there(async_save):
    seen = []
    os.mkdir("bad.ckpt")
    _save({"n": 1}, "a", async_save=async_save, then=lambda: seen.append(Path("a.ckpt").exists()))
    with pytest.raises(OSError, match=r"bad\.ckpt"):
        _save({"n": 1}, "bad", async_save=async_save, then=lambda: seen.append("bad"))
        _wait_for_saves()
    assert seen == [True]


def test_an_async_error_reaches_the_next_save_once_and_does_not_stop_it():
    os.mkdir("bad.ckpt")
    ms.save_checkpoint({"n": 1}, "bad", async_save=True)
    with pytest.raises(OSError, match=r'(?s)bad\.ckpt.*"bad", async_save=True.*earlier'):
        ms.save_checkpoint({"n": 2}, "a")
    assert values(ms.load_checkpoint("a.ckpt")) == {"n": 2}


def test_pending_saves_finish_at_exit_and_their_errors_are_printed(run_program):
    os.mkdir("bad.ckpt")
    done = run_program("""
        ms.save_checkpoint({"n": 1}, "bad", async_save=True)
    """)
    assert "an asynchronous save failed: Cannot write" in done.stderr
    done = run_program("""
        import atexit
        atexit.register(ms.save_checkpoint, {"n": 2}, "late", async_save=True)
        ms.save_checkpoint({"w": np.ones(1 << 22), "n": 1}, "a", async_save=True)
    """)
    assert (done.returncode, done.stderr) == (0, "")
    assert (ms.load_checkpoint("a.ckpt")["n"], ms.load_checkpoint("late.ckpt")["n"]) == (1, 2)


def test_a_full_disk_leaves_the_last_good_file(last_good_file, run_program):
    done = run_program("""
        import resource
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
        for count in (500, 500_000):
            try:
                ms.save_checkpoint({"w": np.ones(count)}, "a")
            except OSError as error:
                print(str(error).splitlines()[0])
    """)
    assert done.stdout.count("Cannot write 'a.ckpt': File too large") == 2
    assert os.listdir() == ["a.ckpt"]


def test_a_kill_leaves_the_last_good_file(last_good_file, run_program):
    done = run_program(f"""{ONCE_WRITING}
    threading.Thread(target=once_writing, args=[signal.SIGKILL]).start()
    ms.save_checkpoint({ENDLESS}, "a")
    """)
    assert done.returncode == -signal.SIGKILL


def test_ctrl_c_stops_a_save_and_leaves_the_last_good_file(last_good_file, run_program):
    done = run_program(f"""{ONCE_WRITING}
    signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Thread(target=once_writing, args=[signal.SIGINT]).start()
    ms.save_checkpoint({ENDLESS}, "a")
    """)
    assert done.stderr.endswith("KeyboardInterrupt\n")
    assert os.listdir() == ["a.ckpt"]
