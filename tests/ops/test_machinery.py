"""`HyperMap` and its kin, `RowTensor`, and the 1.x names of `C` and `F`."""

import pickle

import numpy as np
import pytest

import sporeling as ms
from sporeling import Parameter, ParameterTuple, RowTensor, Tensor, nn, ops
from sporeling.ops import composite as C
from sporeling.ops import functional as F
from sporeling.ops import operations as P

scale = C.MultitypeFuncGraph("scale")


@scale.register("Number", "Tensor")
def scale_by_number(factor, gradient):
    return gradient * factor


@scale.register("Bool", "Tensor")
def keep_or_clear(keeps, gradient):
    return gradient + 100 if keeps else F.zeros_like(gradient)


@scale.register("Tensor", "RowTensor")
def scale_rows(factor, rows):
    return RowTensor(rows.indices, rows.values * factor, rows.dense_shape)


def test_a_step_of_descent_written_as_in_1x():
    class Step(nn.Cell):
        def __init__(self, net):
            super().__init__()
            self.net, self.weights = net, ParameterTuple(net.trainable_params())
            self.hyper_map, self.rate = C.HyperMap(), 0.5

        def construct(self, x):
            gradients = C.GradOperation(get_by_list=True)(self.net, self.weights)(x)
            steps = self.hyper_map(F.partial(scale, self.rate), gradients)
            return F.depend(x, C.Map(P.AssignSub())(self.weights, steps))

    net = nn.Dense(2, 1, "ones", "zeros")
    step = Step(net)
    step(Tensor([[2.0, 4]]))
    step.rate = 2
    step(Tensor([[1.0, 1]]))
    assert (net.weight.tolist(), net.bias.tolist()) == ([[-2, -3]], [-2.5])


def test_the_most_exact_body_runs():
    x = Parameter([1.0])
    assert [float(scale(factor, x)) for factor in (2, 0.5, True, np.float32(3))] == [2, 0.5, 101, 3]
    with pytest.raises(ValueError, match=r"'scale' has no body for the types \('str', 'Parameter'"):
        scale("2", x)
    with pytest.raises(ValueError, match="Did you mean 'Tensor'"):
        scale.register("Tensr")


def test_only_hyper_map_descends():
    nested = [1, (2, [3])]
    assert ops.HyperMap()(lambda a, b: a + b, nested, nested) == (2, (4, (6,)))
    assert ops.Map()(lambda a, b: a + b, nested, nested) == (2, (2, [3], 2, [3]))
    assert F.hyper_add((1, (2,)), (10, (20,))) == (11, (22,))


def test_reverse_changes_the_order_of_calls_alone():
    calls = []
    assert ops.HyperMap(lambda x: calls.append(x) or -x, True)((1, (2, 3))) == (-1, (-2, -3))
    assert calls == [3, 2, 1]


@pytest.mark.parametrize(
    "arguments, error",
    [(((1, 2), (1,)), ValueError), (((1, 2), ops.ones(2)), TypeError), ((), TypeError)],
)
def test_structures_that_differ_are_refused(arguments, error):
    with pytest.raises(error, match="HyperMap"):
        ops.HyperMap()(max, *arguments)


def test_gradients_pass_through_a_map(mode):
    total = mode(ms.grad(lambda x: sum(ops.HyperMap()(P.Partial()(ops.mul, x), (x, 2 * x)))))
    assert total(Tensor(5.0)).item() == 30


def test_row_tensor_passes_through_compiled_functions_and_maps(mode):
    double = mode(lambda rows: ops.HyperMap()(F.partial(scale, Tensor(2.0)), (rows,))[0])
    for value in 1.0, 3.0:
        rows = double(RowTensor(Tensor([2, 0, 2]), ops.full((3, 2), value), (3, 2)))
        assert isinstance(rows, RowTensor) and rows.dense_shape == (3, 2)
        assert rows.to_dense()[:, 0].tolist() == [2 * value, 0, 4 * value]
    assert repr(pickle.loads(pickle.dumps(rows))) == repr(rows)


def test_row_tensor_refuses_rows_of_another_shape():
    with pytest.raises(ValueError, match="RowTensor"):
        RowTensor(Tensor([0]), ops.ones((1, 3)), (4, 2))


def test_functions_on_python_values():
    assert F.tuple_div(F.make_tuple(4, 6), F.tuple_reversed((3, 2))) == (2, 2)
    assert (F.shape_mul((2, 3)), F.make_range(1, 3), F.tuple_len(())) == (6, (1, 2), 0)
    assert F.scalar_cast(Tensor(2.5), ms.int64) == 2
    assert C.core(max) is C.add_flags(defer_inline=True)(max) is max
    cast = F.mixed_precision_cast(ms.float16, (ops.ones(1), [Tensor(1)], 2.0))
    assert (cast[0].dtype, cast[1][0].dtype, cast[2]) == (ms.float16, ms.int64, 2.0)
    with pytest.raises(ValueError, match="shapes"):
        F.same_type_shape(ops.ones(1), ops.ones(2))
