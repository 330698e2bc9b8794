# Gradients. `grad` turns a function into its derivative.
import mindspore as ms
from mindspore import Parameter, Tensor, ops


def cube(x):
    return x**3


two = Tensor(2.0)
print("x³ at 2:", cube(two))
print("its slope:", ms.grad(cube)(two))
print("the slope's slope:", ms.grad(ms.grad(cube))(two))

# Fit y = 3x - 1 by walking down the gradient of the error.
ms.set_seed(0)
x = ops.randn(64)
y = 3 * x - 1
w, b = Parameter(Tensor(0.0), "w"), Parameter(Tensor(0.0), "b")


def error(x, y):
    return ((w * x + b - y) ** 2).mean()


error_and_slopes = ms.value_and_grad(error, None, weights=(w, b))
for step in range(41):
    loss, (dw, db) = error_and_slopes(x, y)
    w.set_data(w - 0.1 * dw)  # Try a rate of 1.1.
    b.set_data(b - 0.1 * db)
    if step % 10 == 0:
        print(f"step {step:2}: error {float(loss):.5f}")

print(f"found y = {float(w):.2f}x {float(b):+.2f}")
