"""Times saving and loading a 1 GiB checkpoint against plainly writing and reading its bytes.

    python benchmarks/checkpoint.py [FOLDER]

The plain write does what a save does for safety: it writes a new file, syncs it, renames it and
syncs the folder. The plain read fills fresh huge pages. Both reads come from the page cache.
Each is run in turn with its counterpart, and the median of their ratios is reported. Memory is the
rise of the process's peak resident size, less the loaded tensors, so this needs Linux with glibc.
"""

import argparse
import ctypes
import gc
import mmap
import os
import re
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

import numpy as np

import sporeling as ms
from sporeling import nn, ops

MIB = 1 << 20
TOTAL_BYTES = 1024 * MIB
ROWS = 4096
MOST_RATIO, MOST_EXTRA_MIB = 1.5, 200


class Case(NamedTuple):
    name: str
    tensors: int
    format: str = "ckpt"
    ranks: int = 1


CASES = [
    Case("64 tensors", 64),
    Case("1 tensor", 1),
    Case("4096 tensors", 4096),
    Case("64 tensors, safetensors", 64, "safetensors"),
    Case("1 tensor on 4 ranks", 1, ranks=4),
]


class Weights(nn.Cell):
    def __init__(self, data: Any, case: Case) -> None:
        super().__init__()
        blocks = enumerate(data.reshape(case.tensors, ROWS, -1))
        self.weights = ms.ParameterTuple(ms.Parameter(ms.Tensor(w), f"w{i}") for i, w in blocks)
        self.matmul = ops.MatMul().shard(((1, 1), (1, case.ranks)))

    def construct(self, x: ms.Tensor) -> ms.Tensor:
        return self.matmul(x, self.weights[0])


def network(data: Any, case: Case) -> nn.Cell:
    net = Weights(data, case)
    if case.ranks > 1:
        mode = "semi_auto_parallel"
        ms.set_auto_parallel_context(parallel_mode=mode, device_num=case.ranks, full_batch=True)
        net(ops.ones((1, ROWS), ms.float32))
        ms.reset_auto_parallel_context()
    return net


def write_plainly(data: Any, path: Path) -> None:
    draft = path.with_suffix(".tmp")
    with draft.open("wb") as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)
    folder = os.open(path.parent, os.O_RDONLY)
    os.fsync(folder)
    os.close(folder)


def read_plainly(path: Path) -> Any:
    data = mmap.mmap(-1, path.stat().st_size, mmap.MAP_PRIVATE)
    data.madvise(mmap.MADV_HUGEPAGE)
    with path.open("rb") as file:
        file.readinto(data)
    return data


def resident(field: str) -> int:
    return int(re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0]) << 10


def measure(work: Callable[[], object]) -> tuple[float, int]:
    """The seconds that `work` takes, and by how many bytes it raises the resident size."""
    gc.collect()
    ms.runtime.empty_cache()
    ctypes.CDLL(None).malloc_trim(0)  # Freed pages that stayed resident would hide a rise.
    Path("/proc/self/clear_refs").write_text("5")  # Resets the peak.
    before, start = resident("VmRSS"), time.perf_counter()
    result = work()
    seconds = time.perf_counter() - start
    del result
    return seconds, resident("VmHWM") - before


def compare(
    label: str, ours: Callable[[], object], plain: Callable[[], object], kept: int, rounds: int
) -> bool:
    """Prints a row, and says whether it meets the targets. The first round only warms up."""
    runs = []
    for turn in range(rounds + 1):
        # Whichever goes second pays for the other's clearing up, so they take turns.
        found = {work: measure(work) for work in ((ours, plain) if turn % 2 else (plain, ours))}
        runs.append((*found[ours], found[plain][0]))
    extra = (max(rise for _, rise, _ in runs) - kept) / MIB
    seconds, _, plain_seconds = (median(column) for column in zip(*runs[1:], strict=True))
    ratio = median(own / other for own, _, other in runs[1:])
    is_met = ratio <= MOST_RATIO and extra < MOST_EXTRA_MIB
    row = f"{label:32}{seconds:8.2f} s{plain_seconds:8.2f} s{ratio:8.2f}{extra:8.0f} MiB"
    print(row if is_met else f"{row}  missed", flush=True)
    return is_met


def run(case: Case, data: Any, folder: Path, rounds: int) -> bool:
    net, path = network(data, case), folder / f"net.{case.format}"
    saves = compare(
        f"save {case.name}",
        lambda: ms.save_checkpoint(net, path, format=case.format),
        lambda: write_plainly(data, folder / "plain"),
        0,
        rounds,
    )
    loads = compare(
        f"load {case.name}",
        lambda: ms.load_checkpoint(path, format=case.format),
        lambda: read_plainly(path),
        TOTAL_BYTES,
        rounds,
    )
    path.unlink()
    return saves and loads


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", nargs="?", help="on the disk to measure; needs 4 GiB")
    parser.add_argument("--rounds", type=int, default=4)
    arguments = parser.parse_args()
    data = np.random.default_rng(0).random(TOTAL_BYTES // 4, np.float32)
    print(f"{'':32}{'Sporeling':>10}{'plain':>10}{'ratio':>8}{'extra':>12}")
    with tempfile.TemporaryDirectory(dir=arguments.folder) as folder:
        met = [run(case, data, Path(folder), arguments.rounds) for case in CASES]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
