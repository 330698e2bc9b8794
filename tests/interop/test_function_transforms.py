"""`vmap`, the products with a Jacobian, and how they nest with each other, `grad` and `jit`."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import sporeling as ms
from sporeling import Parameter, Tensor, _vmap, nn, ops


@pytest.fixture(autouse=True)
def _with_fresh_notes():
    _vmap._noted.clear()


@pytest.fixture
def draw(rng):
    return lambda *shape: rng.normal(size=shape)


def close(found, expected):
    assert_allclose(found.asnumpy(), expected, rtol=1e-5, atol=1e-6)
    assert found.shape == np.shape(expected)


class Doubled(nn.Cell):
    """The identity, with twice its gradient."""

    def construct(self, x):
        return x

    def bprop(self, x, out, dout):
        return 2 * dout


def test_vmap_follows_nested_axes(mode, draw, capfd):
    a, b, c = draw(2, 5), draw(5, 3), draw(3)

    def function(pair, extra, power):
        return pair[0].sum() * pair[1] + extra["c"] ** power, {"same": extra["c"]}, 7

    batched = ms.vmap(function, ((-1, 0), {"c": None}, None), (1, None, 0))
    mixed, same, sevens = mode(batched)((Tensor(a), Tensor(b)), {"c": Tensor(c)}, 2)
    close(mixed, (a.sum(0)[:, None] * b + c**2).T)
    close(same["same"], c)
    close(sevens, [7] * 5)
    assert capfd.readouterr().err == ""


def test_vmap_runs_as_many_kernels_for_any_batch(draw):
    net = nn.SequentialCell(
        nn.Conv2d(2, 3, 3), nn.BatchNorm2d(3), nn.MaxPool2d(2, 2), nn.Flatten(), nn.Dense(12, 4)
    )

    def loss(image, label):
        return ops.cross_entropy(ops.gelu(net(image[None])), label[None])

    def operators(size):
        per_example = ms.jit(ms.vmap(ms.grad(loss, None, net.trainable_params())))
        images, labels = Tensor(draw(size, 2, 4, 4), ms.float32), Tensor(np.arange(size) % 4)
        found = per_example(images, labels)
        expected = ms.grad(loss, None, net.trainable_params())(images[1], labels[1])
        for all_rows, row in zip(found, expected, strict=True):
            close(all_rows[1], row.asnumpy())
        return ms.compilations(per_example)[-1].operators

    assert operators(2) == operators(9)


def test_vmaps_nest(mode, draw):
    a, b = draw(4, 3), draw(5, 3)
    distances = ms.vmap(ms.vmap(lambda x, y: (x - y).square().sum(), (None, 0)), (0, None))
    close(mode(distances)(Tensor(a), Tensor(b)), ((a[:, None] - b) ** 2).sum(-1))
    closed = ms.vmap(lambda x: ms.vmap(lambda y: (x * y).sum())(Tensor(b)))
    close(mode(closed)(Tensor(a)), a @ b.T)


@pytest.mark.parametrize(
    ("function", "slope"),
    [
        (lambda x: x * ops.stop_gradient(x), lambda x: x),
        (lambda x: Doubled()(x * x), lambda x: 4 * x),
        (ms.jit(lambda x: x.sin()), np.cos),
        (ms.grad(lambda x: (x**3).sum()), lambda x: 6 * x),
        (ms.vmap(lambda x: x * ops.stop_gradient(x)), lambda x: x),
        (ms._no_grad()(lambda x: x.reshape(-1, 1).T[0]), np.zeros_like),
    ],
)
def test_a_gradient_is_the_same_on_either_side_of_vmap(function, slope, mode, draw):
    x = draw(4, 3)
    close(mode(ms.grad(ms.vmap(function)))(Tensor(x)), slope(x))
    close(mode(ms.vmap(ms.grad(function)))(Tensor(x)), slope(x))


def test_captured_weights_get_the_gradient_of_the_whole_batch(mode, draw):
    x, w = draw(4, 3), Parameter(draw(3))
    close(mode(ms.grad(ms.vmap(lambda row: row * w), None, w))(Tensor(x)), x.sum(0))


def test_vmap_loops_where_python_asks_for_an_example_s_value(mode, draw, capfd):
    x = draw(6, 3)
    batched = mode(ms.vmap(lambda row: row if row.sum() > 0 else -row))
    for _ in range(2):
        close(batched(Tensor(x)), x * np.sign(x.sum(1, keepdims=True)))
    notes = capfd.readouterr().err
    assert notes.count("one example at a time") == 1 and __file__ in notes


def test_vmap_batches_where_python_asks_only_for_shared_values(draw, capfd):
    x, power = draw(6, 3), Tensor(1)
    close(ms.vmap(lambda row: row ** int(power + 1))(Tensor(x)), x**2)
    assert capfd.readouterr().err == ""


def test_writes_under_vmap_happen_once_for_each_example(mode, draw):
    x, total = draw(4, 3), Parameter(np.zeros(3))

    def function(row):
        ops.assign_add(total, row)
        row[0] = 5.0
        return row.sum()

    rows = Tensor(x)
    close(mode(ms.vmap(function))(rows), x[:, 1:].sum(1) + 5)
    close(total, x.sum(0))
    close(rows[:, 0], [5.0] * 4)


def test_a_tensor_that_is_cached_under_vmap_keeps_its_value():
    cache = {}
    ms.vmap(lambda row: row + cache.setdefault("steps", ops.arange(3) * 2))(ops.ones((2, 3)))
    assert cache["steps"].tolist() == [0, 2, 4]


def test_each_example_has_its_own_random_numbers(mode):
    rows = mode(ms.vmap(lambda row: ops.dropout(row, 0.5)))(ops.ones((4, 64)))
    assert len({tuple(row) for row in rows.tolist()}) == 4


def test_each_cell_of_a_list_takes_one_example(draw):
    cells, x = nn.CellList([nn.Dense(3, 2) for _ in range(4)]), Tensor(draw(5, 3), ms.float32)
    close(ms.vmap(cells, None)(x), np.stack([cell(x).asnumpy() for cell in cells]))


def test_an_empty_batch_gives_empty_results():
    assert ms.vmap(lambda row: ops.softmax(row)[1:] @ ops.ones((2, 4)))(ops.ones((0, 3))).shape == (
        0,
        4,
    )


def test_vmap_is_sharded_with_the_step_around_it(draw):
    x, w = draw(8, 4), Parameter(draw(4, 6))
    ms.set_auto_parallel_context(parallel_mode="semi_auto_parallel", device_num=4, full_batch=True)
    slopes = ms.jit(ms.vmap(ms.grad(lambda row: (row @ w).sum(), None, w)))(Tensor(x))
    close(slopes, np.broadcast_to(x[:, :, None], (8, 4, 6)))


@pytest.mark.parametrize(
    ("in_axes", "out_axes", "message"),
    [
        ((0, 1), 0, r"one size, but have \[2, 3\]"),
        (2, 0, "axis 2 for a tensor of 2 axes"),
        (None, 0, "at least one tensor"),
        ((0,), 0, "1 axes for 2 values"),
        ("rows", 0, "ints or None"),
        (0, None, "differs between examples"),
        (0, 2, "'out_axes' has axis 2"),
    ],
)
def test_vmap_refuses_axes_that_do_not_fit(in_axes, out_axes, message):
    with pytest.raises(RuntimeError, match=message):
        ms.vmap(ops.add, in_axes, out_axes)(ops.ones((2, 3)), ops.ones((2, 3)))


def test_errors_under_vmap_speak_of_one_example_and_leave_no_state():
    x = ops.ones((2, 3))
    with pytest.raises(ValueError, match=r"\(3,\) and \(4,\)"):
        ms.grad(ms.vmap(lambda row: row + ops.ones(4)))(x)
    with pytest.raises(RuntimeError, match="has no axis 0"):
        ms.vmap(ops.add)(x, np.ones((2, 3)))
    with pytest.raises(RuntimeError, match="3"):
        ms.vmap(lambda row, at: ops.gather(row, at, 0))(x, Tensor([3, 0]))
    assert (x + 1).tolist() == [[2.0] * 3] * 2


def two_outputs(a, b):
    return a[:, None] * b.sin(), (a * a).sum() * b


def jacobians(a, b):
    """Of `two_outputs`, by output and then by input."""
    return (
        (np.einsum("ik,j->ijk", np.eye(2), np.sin(b)), a[:, None, None] * np.diag(np.cos(b))),
        (np.outer(b, 2 * a), (a @ a) * np.eye(3)),
    )


@pytest.mark.parametrize("jacobian", [ms.jacrev, ms.jacfwd])
def test_jacobians_are_nested_by_output_then_by_input(jacobian, mode, draw):
    a, b = draw(2), draw(3)
    found, expected = mode(jacobian(two_outputs, (0, 1)))(Tensor(a), Tensor(b)), jacobians(a, b)
    for output, position in np.ndindex(2, 2):
        close(found[output][position], expected[output][position])
    first, aux = mode(jacobian(two_outputs, 1, has_aux=True))(Tensor(a), Tensor(b))
    close(first, expected[0][1])
    close(aux, (a @ a) * b)


@pytest.mark.parametrize("outer", [ms.jacrev, ms.jacfwd])
@pytest.mark.parametrize("inner", [ms.jacrev, ms.jacfwd, ms.grad])
def test_jacobians_nest_into_a_hessian(outer, inner, mode, draw, capfd):
    x = draw(4, 3)
    s = 1 / (1 + np.exp(-x))
    curvature = s * (1 - s) * (2 + x * (1 - 2 * s))
    hessian = outer(inner(lambda x: ops.silu(x).sum() + x.sum() ** 2))
    close(mode(ms.vmap(hessian))(Tensor(x)), curvature[:, :, None] * np.eye(3) + 2)
    assert capfd.readouterr().err == ""


def test_a_jacobian_passes_through_cells_and_custom_gradients(draw):
    dense, x = nn.Dense(3, 2), Tensor(draw(3), ms.float32)
    for jacobian in ms.jacrev, ms.jacfwd:
        close(jacobian(nn.SequentialCell(Doubled(), dense))(x), 2 * dense.weight.asnumpy())


def test_jvp_and_vjp_are_products_with_the_jacobian(mode, draw):
    a, b, da, db, seeds = draw(2), draw(3), draw(2), draw(3), (draw(2, 3), draw(3))
    blocks, inputs = jacobians(a, b), (Tensor(a), Tensor(b))
    _, forward = mode(lambda x, v: ms.jvp(two_outputs, x, v))(inputs, (Tensor(da), Tensor(db)))
    backward = mode(lambda x, s: ms.vjp(two_outputs, *x)[1](*s))(inputs, tuple(map(Tensor, seeds)))
    for at in range(2):
        close(forward[at], blocks[at][0] @ da + blocks[at][1] @ db)
        close(backward[at], np.tensordot(seeds[0], blocks[0][at], 2) + seeds[1] @ blocks[1][at])


def test_a_pullback_serves_many_seeds_whatever_happens_to_the_result(mode, draw):
    x, w, frozen = draw(3), Parameter(draw(3), "w"), Parameter(draw(3), "v", requires_grad=False)
    y, pullback, aux = ms.vjp(
        lambda x: (x * w * frozen, x), Tensor(x), weights=[w, frozen], has_aux=True
    )
    y[:], pullback = 0, mode(pullback)
    close(aux, x)
    for seed in draw(2, 3):
        (of_x,), (of_w, of_frozen) = pullback(Tensor(seed))
        close(of_x, seed * (w * frozen).asnumpy())
        close(of_w, seed * x * frozen.asnumpy())
        close(of_frozen, np.zeros(3))
    with pytest.raises(ValueError, match=r"shapes \[\(3,\)\] .* got \[\(2,\)\]"):
        pullback(ops.ones(2))


def test_the_other_spellings_of_the_products(draw):
    x, v = Tensor(draw(3)), Tensor(draw(3))
    expected = (x.cos() * v).asnumpy()
    close(nn.Jvp(ops.sin)(x, v)[1], expected)
    close(nn.Vjp(ops.sin)(x, v)[1], expected)
    close(ops.linearize(ops.sin, x)[1](v), expected)
    close(ms.grad(lambda x: ms.jvp(ops.cos, x, -v)[1])(x), expected)


def test_get_grad_finds_a_position_or_a_parameter():
    w = Parameter(Tensor(3.0), "w")
    found = ms.grad(lambda x, y: x * y * w, (0, 1), [w], return_ids=True)(Tensor(5.0), Tensor(7.0))
    assert [ms.get_grad(found, key).item() for key in (0, 1, w)] == [21, 15, 35]
    with pytest.raises(RuntimeError, match="no gradient for 2"):
        ms.get_grad(found, 2)


@pytest.mark.parametrize("inner", [lambda f: f, ms.jit])
def test_no_grad_pauses_only_the_gradients_around_it(inner, mode):
    def function(x):
        with ms._no_grad():
            slope = inner(ms.grad(lambda x: x * x))(x)
        return slope * x

    assert mode(ms.grad(inner(function)))(Tensor(3.0)).item() == 6
