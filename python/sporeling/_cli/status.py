"""The context in the words that the prompt, the magics and `doctor` show."""

from sporeling import _native, context

MODES = {"eager": context.PYNATIVE_MODE, "graph": context.GRAPH_MODE}
DEVICES = dict(_native.device_labels())


def mode() -> str:
    return "graph" if context.get_context("mode") == context.GRAPH_MODE else "eager"


def device() -> str:
    return DEVICES[context.get_context("device_target")]


def ranks() -> int:
    """How many ranks a step runs on; `device_num` has no effect without a parallel mode."""
    if context.get_auto_parallel_context("parallel_mode") == "stand_alone":
        return 1
    return int(context.get_auto_parallel_context("device_num"))
