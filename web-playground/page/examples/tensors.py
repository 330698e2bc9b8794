# First tensors. Operators run at once, as NumPy's do.
import numpy as np

import mindspore as ms
from mindspore import Tensor, ops

a = Tensor([[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]])
print("shape", a.shape, "and type", a.dtype)
print("row sums", a.sum(axis=1))

# `display` draws a tensor. A small one shows its numbers.
display(a @ a.T)

# A slice is a view, so this writes to `a`.
column = a[:, 0]
column[:] = 0
display(a)

# Shapes broadcast, and NumPy's arrays go in and out.
t = Tensor(np.linspace(-3, 3, 96), ms.float32)
radius = ops.sqrt(t[32:64, None] ** 2 + t**2)
print("as NumPy:", radius.asnumpy().shape)

# The last expression shows too. Now try `a.mean()` in the console.
ops.cos(5 * radius) * ops.exp(-radius / 2)
