"""Ctrl-C at any moment leaves the session as it was, and the state of a whole step."""

import random
import signal
import subprocess
import sys
import time
from contextlib import suppress

import numpy as np
import pytest
import training
from training import Training

import sporeling as ms
from sporeling import Tensor, _native, _services, _state, nn, ops

# Another process, since a thread could send the signal only when the GIL changes hands.
FINGER = """
import os, signal, sys, time
for line in sys.stdin:
    time.sleep(float(line))
    os.kill(os.getppid(), signal.SIGINT)
"""


@pytest.fixture
def ctrl_c_after():
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    with subprocess.Popen(
        [sys.executable, "-Sc", FINGER], stdin=subprocess.PIPE, bufsize=0
    ) as finger:
        yield lambda seconds: finger.stdin.write(b"%f\n" % seconds)
        finger.kill()
    signal.signal(signal.SIGINT, previous)


@pytest.mark.eager_only("chooses its own modes")
@pytest.mark.parametrize("way", training.WAYS)
@pytest.mark.parametrize("interrupts", [20, pytest.param(200, marks=pytest.mark.slow)])
def test_interrupts_leave_the_state_of_a_whole_step(way, interrupts, ctrl_c_after):
    training.choose(way)
    Training(way).step()
    twin, rng, began = Training(way), random.Random(0), time.process_time()
    states = [twin.state()]
    twin.step()
    first_step = time.process_time() - began
    states.append(twin.state())
    for number in range(interrupts):
        # Of four interrupts, the first is aimed at compiling.
        if number % 4 == 0:
            run = Training(way)
        deadline = time.monotonic() + 60
        with pytest.raises(KeyboardInterrupt):
            ctrl_c_after(rng.uniform(0, first_step))
            while time.monotonic() < deadline:
                run.step()
        assert not _native.is_tracing() and not _native.is_recording()
        for _ in "as it was left", "after one more step":
            while len(states) <= run.steps:
                twin.step()
                states.append(twin.state())
            np.testing.assert_equal(run.state(), states[run.steps])
            run.step()


def moments_of(work, strike=None):
    """Where Python looks for signals during `work`. At the moment `strike`, it finds Ctrl-C."""
    moments = []

    def watch(frame, event, _):
        code = frame.f_code
        is_answer = event == "return" and code is _services.call.__code__
        if (is_answer or event in ("call", "c_return")) and "sporeling" in code.co_filename:
            caller = frame.f_back if event != "c_return" else frame
            moments.append((code, event, caller.f_code, caller.f_lasti))
            if len(moments) == strike:
                raise KeyboardInterrupt

    sys.setprofile(watch)
    try:
        return work(), moments
    finally:
        sys.setprofile(None)


def mapped_twice(_):
    x = Tensor([[1.0, 2.0], [3.0, 4.0]])
    return lambda: ms.vmap(ms.vmap(ops.square))(x).tolist()


def exported(folder):
    net, x = nn.SequentialCell(nn.ReLU()), Tensor([[-1.0, 2.0]])
    return lambda: ms.export(net, x, file_name=str(folder / "net"), file_format="ONNX")


def recomputed(_):
    net, x = nn.SequentialCell(nn.Tanh()), Tensor([1.0])
    net[0].recompute()
    return lambda: ms.jit(ms.grad(net))(x).tolist()


def verified(_):
    training.choose("pipeline")
    run = Training("pipeline", width=2, rows=4)
    return lambda: ms.verify(run.cell, *run.batch).ok


@pytest.mark.eager_only("chooses its own modes")
@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")
@pytest.mark.filterwarnings("ignore::ResourceWarning")
@pytest.mark.parametrize("make", [mapped_twice, exported, recomputed, verified])
def test_an_interrupt_at_any_call_leaves_the_session_as_it_was(make, tmp_path):
    def session():
        graph = ms.explain(ops.neg, Tensor([1.0] * 4))
        return str(graph), ms.get_auto_parallel_context("device_num"), {*_state.intercepts}

    def scope():
        with ms.profile() as profile:
            ops.neg(Tensor(1.0))
        return [row["name"] for row in profile.to_dict()["cell"]]

    make(tmp_path)()
    expected, moments = moments_of(make(tmp_path))
    before, places = (session(), scope()), {at: n for n, at in enumerate(moments, 1)}
    assert len(places) > 50
    for strike in sorted({*places.values(), *(moments.index(at) + 1 for at in places)}):
        work = make(tmp_path)
        with suppress(KeyboardInterrupt):
            moments_of(work, strike)
        assert not _native.is_tracing() and not _native.is_recording(), moments[strike - 1]
        assert (session(), scope()) == before, moments[strike - 1]
        assert work() == expected, moments[strike - 1]


@pytest.mark.eager_only("chooses its own modes")
def test_a_signals_handler_may_use_tensors_while_a_guard_is_found():
    answers = []

    def branch(x):
        for _ in range(200):
            x = (x @ x).tanh()
        signal.setitimer(signal.ITIMER_VIRTUAL, 0.001, 0.001)
        is_positive = bool(x.sum() > 0)
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        return x if is_positive else -x

    x, two = ops.ones((300, 300)), Tensor(2)
    previous = signal.signal(signal.SIGVTALRM, lambda *_: answers.append(int(two * two)))
    try:
        assert ms.jit(branch)(x).min() == 1
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, previous)
    assert {*answers} == {4}
