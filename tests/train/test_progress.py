"""The progress report, on a pseudo-terminal and through a pipe, under a clock that steps move."""

import os
import re
import subprocess
import sys

import pexpect
import pyte
import pytest

PROGRAM = """
import sys
from model_fixtures import Rows, batches, linear_model
from sporeling import train

seconds_a_step, pause_at = float(sys.argv[1]), int(sys.argv[2])
now = 0.0
train._progress.monotonic = lambda: now
streams = sys.stdout, sys.stderr

class Clock(train.Callback):
    def step_begin(self, run_context):
        global now
        now += seconds_a_step
        if run_context.original_args().cur_step_num == pause_at:
            sys.__stdout__.write("\\a")
            sys.__stdout__.flush()
            sys.stdin.readline()

try:
    linear_model()[0].train(2, Rows(batches(10)), [Clock(), train.LossMonitor(4)])
except KeyboardInterrupt:
    print("stopped")
assert (sys.stdout, sys.stderr) == streams
"""
LOSS_LINE = r"epoch: \d step: \d+, loss is [\d.]+"


def command(seconds_a_step, pause_at=0):
    return [sys.executable, "-c", PROGRAM, str(seconds_a_step), str(pause_at)]


@pytest.fixture(autouse=True)
def environment(monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join(map(os.path.abspath, sys.path)))


class Terminal:
    def __init__(self, arguments, columns=80):
        self.child = pexpect.spawn(
            arguments[0], arguments[1:], dimensions=(24, columns), echo=False
        )
        self.screen = pyte.Screen(columns, 24)

    def lines_at(self, end):
        self.child.expect(end, timeout=120)
        pyte.ByteStream(self.screen).feed(self.child.before)
        return [line.rstrip() for line in self.screen.display if line.strip()]


def test_the_bar_stays_below_printed_lines_and_ends_as_a_summary():
    terminal = Terminal(command(2, pause_at=11))
    *printed, bar = terminal.lines_at("\a")
    assert re.fullmatch(r"\[#{12}-{12}\] epoch 1/2, step 10/20, loss [\d.]+, 0:20 left", bar)
    assert [bool(re.fullmatch(LOSS_LINE, line)) for line in printed] == [True] * 2
    terminal.child.sendline()
    *printed, summary = terminal.lines_at(pexpect.EOF)
    assert [bool(re.fullmatch(LOSS_LINE, line)) for line in printed] == [True] * 5
    assert re.fullmatch(r"epoch 2/2, step 20/20, loss [\d.]+, took 0:40", summary)


def test_an_interrupt_erases_a_bar_that_fits_a_narrow_terminal():
    terminal = Terminal(command(2, pause_at=4), columns=30)
    (bar,) = terminal.lines_at("\a")
    assert bar.endswith("0:34 left")
    terminal.child.sendintr()
    assert terminal.lines_at(pexpect.EOF) == ["stopped"]


def test_a_short_run_shows_no_bar():
    lines = Terminal(command(0.01)).lines_at(pexpect.EOF)
    assert [bool(re.fullmatch(LOSS_LINE, line)) for line in lines] == [True] * 5


def test_a_pipe_gets_occasional_plain_lines():
    result = subprocess.run(command(3), capture_output=True, text=True, check=True)
    assert re.sub(r"loss [\d.]+", "loss X", result.stderr).splitlines() == [
        "epoch 1/2, step 4/20, loss X, 0:48 left",
        "epoch 2/2, step 14/20, loss X, 0:18 left",
        "epoch 2/2, step 20/20, loss X, took 1:00",
    ]
    assert re.fullmatch(f"({LOSS_LINE}\n){{5}}", result.stdout)
