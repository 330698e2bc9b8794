"""Runs MindSpore's own tests, in place of pytest and of the `conftest.py` beside them."""

import os
import sys
import tempfile
import traceback
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

from sporeling import context
from sporeling._cli import alias


class Marks:
    """The tests' marks only choose machines."""

    def __getattr__(self, name):
        return lambda test: test


def run(folder):
    """Gives `passed`, or the traceback, by the name of each test."""
    alias.install()
    sys.path.insert(0, folder)
    sys.modules["pytest"] = SimpleNamespace(mark=Marks())
    try:
        modules = [import_module(file.stem) for file in sorted(Path(folder).glob("test_*.py"))]
    finally:
        del sys.modules["pytest"]
    tests = [test for module in modules for test in vars(module).items()]
    return {name: outcome(test) for name, test in tests if name.startswith("test_")}


def outcome(test):
    os.chdir(tempfile.mkdtemp())
    context.reset_auto_parallel_context()
    context.set_context(mode=context.GRAPH_MODE, device_target="Ascend", save_graphs=False)
    try:
        with mock.patch.dict(os.environ):
            test()
    except Exception:
        return traceback.format_exc()
    return "passed"
