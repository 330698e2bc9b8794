"""The one table from which every primitive class, `ops` function and `Tensor` method is made."""

from sporeling._operators import (
    activation_formulas,
    activations,
    adaptive_pools,
    arithmetic,
    bilinear,
    collectives,
    conversions,
    creation,
    ctc,
    debugging,
    gradients,
    images,
    layer_norm,
    lookups,
    loss_formulas,
    losses,
    norms,
    padding,
    patches,
    pools,
    products,
    random,
    reductions,
    regularizers,
    resizing,
    sampling,
    selection,
    shapes,
    signals,
    updates,
    volumes,
)

_NN_MODULES = (
    activations,
    activation_formulas,
    losses,
    loss_formulas,
    ctc,
    bilinear,
    images,
    signals,
    volumes,
    pools,
    adaptive_pools,
    patches,
    padding,
    resizing,
    sampling,
    layer_norm,
    norms,
    regularizers,
)

# The rows, by the module of `ops.operations` in which MindSpore keeps their primitives.
FAMILIES = {
    "math_ops": arithmetic.table.rows + reductions.table.rows + products.table.rows,
    "nn_ops": [row for module in _NN_MODULES for row in module.table.rows],
    "array_ops": (
        shapes.table.rows
        + selection.table.rows
        + lookups.table.rows
        + creation.table.rows
        + conversions.table.rows
    ),
    "random_ops": random.table.rows,
    "other_ops": debugging.table.rows + updates.table.rows,
    "comm_ops": collectives.table.rows,
    "_grad_ops": gradients.table.rows,
}

ROWS = [row for rows in FAMILIES.values() for row in rows]
