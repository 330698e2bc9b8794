"""Start-up and round trip of the Sporeling kernel, beside ipykernel's, taking turns in one run.

    make build && .venv/bin/pip install ipykernel && .venv/bin/python benchmarks/kernel.py

The exit status is 1 if a target is missed.
"""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from statistics import median

from jupyter_client import BlockingKernelClient, KernelManager

KERNELS = {"sporeling": ["sporeling", "kernel"], "python3": ["ipykernel"]}
STARTS = 7
CELLS = 200
FLOOD = "for i in range(20_000): print(i, flush=True)"
# The most that Sporeling may take, as a share of ipykernel's time.
TARGETS = {"ready": 1.0, "round trip": 0.5, "20,000 flushed prints": None}


def main() -> int:
    times: dict[str, dict[str, list[float]]] = {
        measure: {name: [] for name in KERNELS} for measure in TARGETS
    }
    with tempfile.TemporaryDirectory() as prefix:
        os.environ["JUPYTER_PATH"] = f"{prefix}/share/jupyter"
        os.environ["IPYTHONDIR"] = f"{prefix}/ipython"
        for command in KERNELS.values():
            install = [sys.executable, "-m", *command, "install", "--prefix", prefix]
            subprocess.run(install, check=True, capture_output=True)
        for turn in range(STARTS):
            for name in KERNELS:
                start = time.perf_counter()
                with running(name) as client:
                    times["ready"][name].append(time.perf_counter() - start)
                    client.wait_for_ready(60)
                    times["round trip"][name] += [run(client, "1 + 1") for _ in range(CELLS)]
                    if turn == 0:
                        times["20,000 flushed prints"][name].append(run(client, FLOOD))

    print(f"{'median, ms':24}{'Sporeling':>10}{'ipykernel':>11}{'ratio':>7}  target")
    missed = False
    for measure, target in TARGETS.items():
        ours, theirs = (1000 * median(times[measure][name]) for name in KERNELS)
        miss = target is not None and ours / theirs > target
        verdict = "" if target is None else f"{target} {'MISSED' if miss else 'met'}"
        print(f"{measure:24}{ours:10.2f}{theirs:11.2f}{ours / theirs:7.2f}  {verdict}")
        missed |= miss
    return int(missed)


@contextmanager
def running(name: str) -> Iterator[BlockingKernelClient]:
    """A new kernel, once it has run a first cell."""
    manager = KernelManager(kernel_name=name)
    manager.start_kernel(stderr=subprocess.DEVNULL)
    client = manager.client()
    client.start_channels()
    try:
        client.execute("pass", reply=True, timeout=60)
        yield client
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)


def run(client: BlockingKernelClient, code: str) -> float:
    """Seconds from sending a cell until its output, `idle` and its reply have all arrived."""
    start = time.perf_counter()
    request = client.execute(code)
    while True:
        message = client.get_iopub_msg(timeout=60)
        is_idle = message["content"].get("execution_state") == "idle"
        if is_idle and message["parent_header"].get("msg_id") == request:
            break
    while client.get_shell_msg(timeout=60)["parent_header"]["msg_id"] != request:
        pass
    return time.perf_counter() - start


if __name__ == "__main__":
    sys.exit(main())
