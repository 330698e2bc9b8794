# Each operator can have a device of its own. Inputs move there.
# Ascend is simulated: it has its own memory and every copy is
# real and counted, but the CPU does its arithmetic.
import mindspore as ms
from mindspore import ops, runtime

ms.set_context(device_target="Ascend")
matmul = ops.MatMul()
relu = ops.ReLU().set_device("CPU")  # Try "Ascend".


def layer(x, w):
    return matmul(relu(matmul(x, w)), w)


x, w = ops.randn(32, 64), ops.randn(64, 64)
runtime.reset_copies()
y = layer(x, w)

print("the result is on", y.device)
for source, target, copies, size in runtime.copies():
    print(f"{source} → {target}: {copies} copy, {size:,} bytes")

# A compiled graph keeps the placement.
ms.explain(ms.jit(layer), x, w)
