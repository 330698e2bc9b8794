"""Sets a sharded context, and reads what a plan sends and how it cuts."""

from numpy.testing import assert_allclose

import sporeling as ms
from sporeling import Tensor


def shard_over(ranks, **keys):
    keys.setdefault("full_batch", True)
    ms.set_auto_parallel_context(parallel_mode="semi_auto_parallel", device_num=ranks, **keys)


def planned(function, *inputs):
    return ms.explain(function, *inputs).to_dict()


def traffic(function, *inputs):
    found = planned(function, *inputs)["collectives"]
    return [(each["phase"], each["kind"], each["group_size"], each["bytes"]) for each in found]


def kinds(function, *inputs):
    return [each[1] for each in traffic(function, *inputs)]


def arrays(results):
    if isinstance(results, Tensor):
        return [results.asnumpy()]
    return [array for result in results for array in arrays(result)]


def assert_as_on_one_device(function, *inputs, ranks=8, tolerance=1e-10):
    """Leaves the context sharded."""
    ms.reset_auto_parallel_context()
    ms.set_seed(0)
    expected = arrays(function(*inputs))
    shard_over(ranks)
    ms.set_seed(0)
    for found, wanted in zip(arrays(ms.jit(function)(*inputs)), expected, strict=True):
        assert_allclose(found, wanted, rtol=tolerance, atol=tolerance, strict=True)
