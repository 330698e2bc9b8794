"""`grad`, `value_and_grad`, `GradOperation` and `bprop`: their values and their conventions."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import sporeling as ms
from sporeling import Parameter, Tensor, nn, ops
from sporeling.ops import composite as C


class Product(nn.Cell):
    """`w * x * y` with `w` = 5. Called on 2 and 3, the gradients of x, y and w are 15, 10 and 6."""

    def __init__(self):
        super().__init__()
        self.w = Parameter(5.0)
        self.unused = Parameter(1.0)

    def construct(self, x, y):
        return self.w * x * y


def plain(value):
    if isinstance(value, Tensor):
        return value.asnumpy().tolist()
    return type(value)(map(plain, value)) if isinstance(value, tuple | list) else value


def scalars(*values):
    return [Tensor(float(value)) for value in values]


def central_difference(function, array, step=1e-6):
    slope = np.zeros_like(array)
    for index in np.ndindex(array.shape):
        nudge = np.zeros_like(array)
        nudge[index] = step
        slope[index] = (function(array + nudge) - function(array - nudge)) / (2 * step)
    return slope


@pytest.mark.parametrize(
    "make, expected",
    [
        (lambda n: ms.grad(n), 15),
        (lambda n: ms.grad(n, (1,)), 10),
        (lambda n: ms.grad(n, (1, 0)), (10, 15)),
        (lambda n: ms.grad(n, None, n.w), 6),
        (lambda n: ms.grad(n, None, [n.w]), (6,)),
        (lambda n: ms.grad(n, 0, n.trainable_params()), (15, (6, 0))),
        (lambda n: ms.grad(n, 0, []), (15, ())),
        (lambda n: ms.grad(n, (0, 1), [n.w], return_ids=True), (((0, 15), (1, 10)), (("w", 6),))),
        (lambda n: ms.value_and_grad(n, 1), (30, 10)),
        (lambda n: ms.value_and_grad(n, (0, 1), n.w), (30, ((15, 10), 6))),
        (lambda n: ops.GradOperation()(n), 15),
        (lambda n: ops.GradOperation(get_all=True)(n), (15, 10)),
        (lambda n: ops.GradOperation(get_by_list=True)(n), (6, 0)),
        (lambda n: ops.GradOperation(True, True)(n, ms.ParameterTuple([n.w])), ((15, 10), (6,))),
        (lambda n: ops.GradOperation("name", get_all=True)(n), (15, 10)),
        (lambda n: C.grad(n), 15),
        (lambda n: C.grad_all(n), (15, 10)),
        (lambda n: C.grad_by_list(n, [n.w]), (6,)),
    ],
)
@pytest.mark.parametrize("context_mode", [ms.PYNATIVE_MODE, ms.GRAPH_MODE])
def test_arrangement_of_results(make, expected, context_mode):
    ms.set_context(mode=context_mode)
    gradient = make(Product())
    assert [plain(gradient(*scalars(2, 3))) for _ in range(2)] == [expected] * 2


@pytest.mark.parametrize(
    "make, expected",
    [
        (lambda n: ops.GradOperation(sens_param=True)(n), 30),
        (lambda n: ms.grad(n, 1, True), 20),
        (lambda n: C.grad_with_sens(n), 30),
        (lambda n: C.grad_all_with_sens(n), (30, 20)),
        (lambda n: C.grad_by_list_with_sens(n, [n.w]), (12,)),
    ],
)
def test_last_argument_is_the_seed(make, expected, mode):
    assert plain(mode(make(Product()))(*scalars(2, 3, 2))) == expected


def test_several_outputs_add_up(mode):
    def function(x):
        return x * x, [x * 3], {"k": x}

    x = Tensor([1.0, 2.0])
    assert plain(mode(ms.grad(function))(x)) == [6, 8]
    seeded = mode(ops.GradOperation(sens_param=True)(lambda x: (x * x, x * 3)))
    assert plain(seeded(x, (Tensor([1.0, 0.0]), Tensor([0.0, 10.0])))) == [2, 30]


def test_has_aux(mode):
    def function(x):
        return x * x, x * 100

    assert plain(mode(ms.grad(function, has_aux=True))(Tensor(3.0))) == (6, (300,))
    assert plain(mode(ms.value_and_grad(function, has_aux=True))(Tensor(3.0))) == ((9, 300), 6)
    with pytest.raises(ValueError, match="has_aux"):
        mode(ms.grad(lambda x: x, has_aux=True))(Tensor(3.0))


def test_arguments_that_are_not_tensors_are_left_out(mode):
    gradient = mode(ops.GradOperation(get_all=True)(lambda x, n, y: x * n * y))
    assert plain(gradient(Tensor(2.0), 4, Tensor(3.0))) == (12, 8)


def test_keywords_take_the_next_positions(mode):
    x, y = scalars(2, 3)
    assert plain(mode(ms.grad(Product(), (0, 1)))(x, y=y)) == (15, 10)


def test_one_tensor_in_two_places_has_two_gradients(mode):
    x = Tensor(2.0)
    assert plain(mode(ms.grad(lambda a, b: a * a * b * x, (0, 1)))(x, x)) == (16, 8)


def test_frozen_weights_and_constant_results_give_zeros(mode):
    net = Product()
    net.w.requires_grad = False
    assert plain(mode(ms.grad(net, 0, [net.w, net.unused]))(*scalars(2, 3))) == (15, (0, 0))
    assert plain(mode(ms.grad(lambda x: 3.0))(Tensor([1.0]))) == [0]


def test_integer_inputs_get_integer_gradients(mode):
    gradient = mode(ms.grad(lambda x: x * x))(Tensor([3], ms.int32))
    assert (gradient.dtype, plain(gradient)) == (ms.int32, [6])


@pytest.mark.parametrize(
    "largest",
    [ops.amax, lambda x: ops.unsorted_segment_max(x, ops.zeros(x.shape, ms.int32), 1)],
    ids=["whole", "segment"],
)
def test_more_ties_than_float16_can_count_share_a_gradient(largest, mode):
    slopes = mode(ms.grad(lambda x: largest(x) * 1024))(ops.zeros(2**16, ms.float16))
    assert slopes.dtype is ms.float16 and (slopes.asnumpy() == 2**-6).all()


def test_gradients_nest(mode):
    assert float(mode(ms.grad(ms.grad(ms.grad(lambda x: x**4))))(Tensor(2.0))) == 48
    # The inner gradient must not mistake the captured `x` for its own argument.
    outer = ms.grad(lambda x: x * ms.grad(lambda y: x * y + y)(x))
    assert float(mode(outer)(Tensor(3.0))) == 7


def test_weights_passed_as_arguments_are_the_ones_that_the_cell_uses(mode):
    net = Product()
    gradient = mode(lambda weights, x, y: ms.grad(net, None, weights)(x, y))
    assert plain(gradient(net.trainable_params(), *scalars(2, 3))) == (6, 0)


def test_compiled_function_is_differentiated_from_outside():
    net = Product()
    compiled = ms.jit(net)
    compiled(*scalars(2, 3))
    gradient = ms.grad(lambda x, y: compiled(x, y) + compiled(y, y), 0, net.w)
    assert [plain(gradient(*scalars(2, 3))) for _ in range(2)] == [(15, 15)] * 2


@pytest.mark.parametrize("with_penalty", [False, True])
def test_network_against_finite_differences(with_penalty, mode, rng):
    net = nn.SequentialCell(
        nn.Dense(3, 4, dtype=ms.float64), nn.Tanh(), nn.Dense(4, 2, dtype=ms.float64)
    )
    x, labels = Tensor(rng.normal(size=(5, 3))), Tensor(rng.integers(0, 2, 5), ms.int32)
    loss = nn.WithLossCell(net, nn.SoftmaxCrossEntropyWithLogits(sparse=True, reduction="mean"))

    def objective(x):
        return (ms.grad(loss)(x, labels) ** 2).sum() if with_penalty else loss(x, labels)

    gradients = mode(ms.grad(objective, None, net.trainable_params()))(x)
    for weight, gradient in zip(net.trainable_params(), gradients, strict=True):

        def at(value, weight=weight):
            weight.set_data(Tensor(value))
            return float(objective(x))

        value = weight.asnumpy().copy()
        assert_allclose(gradient.asnumpy(), central_difference(at, value), atol=1e-7)
        at(value)


def test_bprop_replaces_the_gradient(mode):
    class Custom(Product):
        def bprop(self, x, y, out, dout):
            return out * dout, x + y

    net = Custom()
    gradient = mode(ms.value_and_grad(lambda x, y: net(x * 1, y) * 2, (0, 1), net.w))
    assert plain(gradient(*scalars(2, 3))) == (60, ((60, 5), 0))


def test_bprop_with_several_outputs_and_a_bare_result(mode):
    class Fork(nn.Cell):
        def construct(self, x):
            return x * 2, x * 3

        def bprop(self, x, out, dout):
            return dout[0] * out[1] + dout[1]

    fork = Fork()
    assert float(mode(ms.grad(lambda x: fork(x)[0] * 10))(Tensor(1.0))) == 30


def test_bprop_reads_its_inputs_as_they_were_at_the_call(mode):
    class Cube(nn.Cell):
        def construct(self, x):
            return x**3

        def bprop(self, x, out, dout):
            return 3 * x * x * dout

    def overwritten(x):
        x = x * 1
        y = Cube()(x)
        x.add_(10)
        return y

    assert float(mode(ms.grad(overwritten))(Tensor(2.0))) == 12
    assert float(mode(ms.grad(ms.grad(overwritten)))(Tensor(3.0))) == 18


@pytest.mark.parametrize("inner", [lambda f: f, ms.jit], ids=["plain", "compiled"])
def test_bprop_writes_through_views(inner, mode):
    class Marked(nn.Cell):
        def construct(self, x):
            return x * 1

        def bprop(self, x, out, dout):
            slopes = dout * x.T
            slopes[0][1] = 5
            slopes[1].add_(1)
            return slopes

    slopes = mode(ms.grad(inner(Marked())))
    for _ in range(2):
        assert slopes(Tensor([[1.0, 2.0], [3.0, 4.0]])).tolist() == [[1, 5], [3, 5]]


def test_bprop_reaches_internal_params(mode):
    class Custom(Product):
        def __init__(self):
            super().__init__()
            self.internal_params = [self.w]

        def bprop(self, x, y, out, dout):
            return (dout, dout), {self.w: dout * 7}

    net = Custom()
    assert plain(mode(ms.grad(net, 0, [net.w]))(*scalars(2, 3))) == (1, (7,))


def test_bprop_must_cover_every_input(mode):
    class Short(Product):
        def bprop(self, x, y, out, dout):
            return dout

    with pytest.raises(TypeError, match=r"Short.*2 inputs"):
        mode(ms.grad(Short()))(*scalars(2, 3))


def test_a_view_that_is_first_read_in_a_pause_passes_gradients_after_it(mode):
    weight = Parameter(Tensor([[1.0, 2.0]]))
    tied = weight.T

    def loss():
        with ms._no_grad():
            target = tied * 2
        return (tied * target).sum()

    assert mode(ms.grad(loss, None, weight))().tolist() == [[2, 4]]


def test_an_error_leaves_later_gradients_right(mode):
    with pytest.raises(ZeroDivisionError):
        mode(ms.grad(lambda x: x * (1 / 0)))(Tensor(1.0))
    assert float(mode(ms.grad(lambda x: x * x))(Tensor(4.0))) == 8


@pytest.mark.parametrize(
    "make, error",
    [
        (lambda: ms.grad(abs, None), ValueError),
        (lambda: ms.grad(abs, -1), ValueError),
        (lambda: ms.grad(abs, [0]), TypeError),
        (lambda: ms.grad(lambda x: x, 1)(Tensor(1.0)), RuntimeError),
        (lambda: ops.GradOperation(get_all=1), TypeError),
    ],
)
def test_bad_arguments(make, error):
    with pytest.raises(error, match=r"[Pp]osition|get_all"):
        make()


def test_a_flag_in_the_place_of_weights_keeps_the_other_options():
    slope, (aux,) = ms.grad(lambda x: (x * x, x + 1), 0, False, has_aux=True)(ms.Tensor(2.0))
    assert (float(slope), float(aux)) == (4, 3)
