"""Times compilation: what a first call costs beyond one step, and how that grows with the graph.

sporeling run benchmarks/compile.py [FOLDER]

FOLDER holds `on_mindspore.py`, whose workloads each run in a new process. By default it is
`shared/bench` beside the checkout. The first call also draws the weights and touches new memory,
so the time of `compile` alone, which runs nothing, is shown beside it.
"""

import json
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import sporeling as ms
from sporeling import ops

WORKLOADS = "tiny_cell chain mlp pooled_head lenet convnet transformer sharded_mlp"
PROCESSES = 5


def milliseconds(call: Callable[[], object]) -> float:
    start = time.perf_counter()
    call()
    return (time.perf_counter() - start) * 1e3


def measure(folder: str, name: str, part: str) -> None:
    sys.path.insert(0, folder)
    step = getattr(__import__("on_mindspore"), name)(True)
    if part == "compile":
        ms.nn.Cell.__call__ = compile_outermost(ms.nn.Cell.__call__)
        print(json.dumps([milliseconds(step)]))
        return
    first = milliseconds(step)
    print(json.dumps([first, statistics.median(milliseconds(step) for _ in range(5))]))


def compile_outermost(call: Callable[..., object]) -> Callable[..., None]:
    def only_compile(cell: ms.nn.Cell, *inputs: object) -> None:
        ms.nn.Cell.__call__ = call
        cell.compile(*inputs)

    return only_compile


def medians(folder: Path, name: str, part: str) -> list[float]:
    command = [sys.executable, "-m", "sporeling", "run", __file__, str(folder), name, part]
    runs = [json.loads(subprocess.check_output(command)) for _ in range(PROCESSES)]
    return [statistics.median(column) for column in zip(*runs, strict=True)]


def show_workloads(folder: Path) -> None:
    print(f"{'ms':12} {'compile':>8} {'first call':>10} {'step':>8} {'beyond it':>10}")
    for name in WORKLOADS.split():
        (alone,), (first, step) = medians(folder, name, "compile"), medians(folder, name, "call")
        print(f"{name:12} {alone:8.1f} {first:10.1f} {step:8.2f} {first - step:10.1f}", flush=True)


def chain_gradient(length: int) -> Callable[..., object]:
    def chain(x: ms.Tensor) -> ms.Tensor:
        for _ in range(length // 2):
            x = ops.tanh(x * 1.01)
        return x

    return ms.grad(chain)


def guarded_loop(length: int) -> Callable[..., object]:
    def loop(x: ms.Tensor) -> ms.Tensor:
        while x.sum() < length:
            x = x + 1
        return x

    return loop


def show_growth() -> None:
    x = ops.ones(4)
    print(f"\n{'':16} {'nodes':>8} {'ms':>8} {'µs a node':>10}")
    for make in chain_gradient, guarded_loop:
        for length in 400, 4_000, 40_000:
            times = []
            for _ in range(3):
                compiled = ms.jit(make(length))
                call = partial(compiled, x)
                times.append(milliseconds(call) - milliseconds(call))
            (entry,) = ms.compilations(compiled)
            nodes, best = entry.operators + entry.guards, min(times)
            print(f"{make.__name__:16} {nodes:8} {best:8.1f} {best / nodes * 1e3:10.2f}")


if len(sys.argv) == 4:
    measure(*sys.argv[1:])
else:
    workloads = Path(sys.argv[1] if sys.argv[1:] else Path(__file__).parents[2] / "shared/bench")
    if workloads.is_dir():
        show_workloads(workloads)
    else:
        print(f"There is no folder {workloads}, so the workloads are left out.")
    show_growth()
