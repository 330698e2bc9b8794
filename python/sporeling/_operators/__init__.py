"""The one table from which every primitive class, `ops` function and `Tensor` method is made."""

from sporeling._operators import (
    activations,
    arithmetic,
    collectives,
    conversions,
    creation,
    debugging,
    gradients,
    images,
    layer_norm,
    lookups,
    losses,
    products,
    random,
    reductions,
    regularizers,
    selection,
    shapes,
    updates,
)

# The rows, by the module of `ops.operations` in which MindSpore keeps their primitives.
FAMILIES = {
    "math_ops": arithmetic.table.rows + reductions.table.rows + products.table.rows,
    "nn_ops": activations.table.rows
    + losses.table.rows
    + images.table.rows
    + layer_norm.table.rows
    + regularizers.table.rows,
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
