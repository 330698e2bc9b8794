"""Runs the tests that reach the engine's `unsafe` code under Valgrind's memcheck.

    python tests/abuse/memcheck.py [PYTEST ARGUMENTS]

Each tensor gets a block of its exact size, which is freed with it. The allocator's size classes and
cache would hide a kernel that goes past the end of a tensor, or reads what nothing has written.
Python itself is not clean under memcheck, so only errors with a frame in the engine count.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from itertools import takewhile
from pathlib import Path
from xml.etree import ElementTree

ROOT = Path(__file__).parents[2]
TESTS = ["tests/abuse/test_unsafe_paths.py"]
# Valgrind has no AVX-512.
ENVIRONMENT = {"SPORELING_EXACT_MEMORY": "1", "SPORELING_MAX_ISA": "avx2", "PYTHONMALLOC": "malloc"}
VALGRIND = """
valgrind --xml=yes --leak-check=no --show-leak-kinds=none --redzone-size=128 --partial-loads-ok=no
--num-callers=24 --error-limit=no --fair-sched=yes --child-silent-after-fork=yes
"""
# Safe code, whose optimised comparison of two enums tests their padding before their tags.
PADDED = "ranks::port::Port::receive"


def errors_of(*arguments):
    """The exit status of Python with these arguments, and the text of each error in the engine."""
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder, "report.xml")
        command = [*VALGRIND.split(), f"--xml-file={report}", sys.executable, *arguments]
        status = subprocess.call(command, cwd=ROOT, env=ENVIRONMENT | os.environ)
        errors = ElementTree.parse(report).findall("error")
    return status, [text_of(error) for error in errors if is_in_engine(error)]


def is_in_engine(error):
    """Python code that the engine has called back is not the engine's."""
    if error.findtext("kind") == "UninitCondition" and PADDED in error.findtext(
        "stack/frame/fn", ""
    ):
        return False
    frames = takewhile(lambda x: "_PyEval_" not in x.findtext("fn", ""), error.find("stack"))
    return any("_native" in frame.findtext("obj", "") for frame in frames)


def text_of(error):
    lines = []
    for part in error:
        if part.tag in ("what", "auxwhat"):
            lines.append(part.text)
        elif part.tag == "stack":
            lines += [f"    {frame.findtext('fn', '?')}" for frame in part[:8]]
    return "\n".join(lines)


# The engine reads one byte more than this array has.
OVERRUN = """
import numpy as np
from sporeling import Tensor, ops
array = (ops.ones(100, "uint8") * 1).asnumpy()
Tensor.from_numpy(np.lib.stride_tricks.as_strided(array, (101,))).max()
"""


def main(arguments):
    if not shutil.which("valgrind"):
        sys.exit("Valgrind is missing.")
    if not any("Invalid read" in error for error in errors_of("-c", OVERRUN)[1]):
        sys.exit("Memcheck misses a read past the end of a tensor, so it would prove nothing.")
    status, errors = errors_of("-m", "pytest", "-q", "--timeout=0", *arguments or TESTS)
    print(*errors, f"{len(errors)} errors in the engine", sep="\n\n")
    return status or bool(errors)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
