"""The context in the words that the prompt, the magics and `doctor` show."""

from sporeling import context

MODES = {"eager": context.PYNATIVE_MODE, "graph": context.GRAPH_MODE}
DEVICES = ("CPU", "GPU", "Ascend")


def mode() -> str:
    return "graph" if context.get_context("mode") == context.GRAPH_MODE else "eager"


def device() -> str:
    return describe_device(context.get_context("device_target"))


def describe_device(name: str) -> str:
    return name if name == "CPU" else f"{name} (simulated)"


def ranks() -> int:
    """How many ranks a step runs on; `device_num` has no effect without a parallel mode."""
    if context.get_auto_parallel_context("parallel_mode") == "stand_alone":
        return 1
    return int(context.get_auto_parallel_context("device_num"))
