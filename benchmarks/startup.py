"""Times a first result in a new process, beside `import numpy`.

sporeling run benchmarks/startup.py
"""

import os
import statistics
import sys
import time

RUNS = 21
FIRST_RESULT = "import mindspore as ms; print(ms.Tensor([1.0, 2.0]) + 1)"
COMMANDS = {
    "import numpy": [sys.executable, "-c", "import numpy"],
    "first result": [sys.executable, "-m", "sporeling", "run", "-c", FIRST_RESULT],
}


def run(command: list[str]) -> tuple[float, float]:
    """The seconds that `command` takes, and its peak memory in MiB."""
    silence = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
    start = time.perf_counter()
    _, status, usage = os.wait4(
        os.posix_spawn(command[0], command, os.environ, file_actions=silence), 0
    )
    if status:
        raise SystemExit(f"{command} failed")
    return time.perf_counter() - start, usage.ru_maxrss / 1024


rounds = [{name: run(command) for name, command in COMMANDS.items()} for _ in range(RUNS)]
seconds = {name: statistics.median(each[name][0] for each in rounds) for name in COMMANDS}
for name, median in seconds.items():
    print(f"{name:14} {median * 1e3:5.0f} ms {max(each[name][1] for each in rounds):5.0f} MiB")
print(f"ratio {seconds['first result'] / seconds['import numpy']:.2f}")
