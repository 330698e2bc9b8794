"""Gradient operators that programs call directly, through `ops.operations._grad_ops`."""

from sporeling._operators import engine
from sporeling._operators.table import Table

table = Table()

table.direct(
    engine.relu_grad,
    "ReluGrad",
    "",
    "`y_backprop` where `x` is positive, else 0.",
    parameters="y_backprop x",
)
