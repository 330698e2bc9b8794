"""Fixtures for the checkpoint tests."""

import subprocess
import sys
from textwrap import dedent

import pytest

from sporeling.train.serialization import _wait_for_saves

PRELUDE = "import os, signal, sys, threading, time\nimport numpy as np\nimport sporeling as ms\n"


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yield
    _wait_for_saves()


@pytest.fixture(params=["ckpt", "safetensors"])
def format(request):
    return request.param


@pytest.fixture
def run_program():
    """Runs a program in a Python of its own, in the test's folder."""

    def run(code):
        command = [sys.executable, "-c", PRELUDE + dedent(code)]
        return subprocess.run(command, capture_output=True, text=True, timeout=120)

    return run
