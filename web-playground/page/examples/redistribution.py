# What a redistribution does. A shard tuple says into how many
# blocks each axis is cut. Where two operators disagree, the ranks
# exchange blocks.
import mindspore as ms
from mindspore import ops

ms.set_auto_parallel_context(
    parallel_mode="semi_auto_parallel", device_num=4, full_batch=True
)

first = ops.Tanh().shard(((4, 1),))  # Each rank has some rows,
second = ops.ReLU().shard(((1, 4),))  # and then some columns.
# Change the second tuple, and run it again:
#   (4, 1) sends nothing
#   (1, 1) gives every rank the whole tensor
#   (2, 2) swaps blocks within pairs of ranks


@ms.jit
def both(x):
    return second(first(x))


ms.set_seed(0)
x = ops.randn(32, 32)
display(ms.explain(both, x))
display(both(x))
