"""Parameters and the initializers that give them their first values."""

import copy
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import sporeling as ms
from sporeling import Parameter, ParameterTuple, Tensor
from sporeling.common import initializer as init
from sporeling.common.initializer import initializer


@pytest.mark.parametrize(
    "data, dtype", [(1, ms.int32), (1.0, ms.float32), ([1, 2], ms.int64), (np.ones(2), ms.float64)]
)
def test_dtype_from_data(data, dtype):
    assert Parameter(data).dtype == dtype


def test_printing():
    parameter = Parameter(Tensor([1.0]), name="a")
    text = "Parameter (name=a, shape=(1,), dtype=Float32, requires_grad=True)"
    assert repr(parameter) == str(parameter) == f"{parameter}" == text


def test_results_and_values_are_plain_tensors():
    parameter = Parameter(Tensor([1.0, 2.0]))
    assert type(parameter + 1) is type(parameter.value()) is Tensor
    assert parameter.value().asnumpy().tolist() == [1.0, 2.0]
    assert parameter.data is parameter


def test_set_data_casts_and_may_change_the_shape():
    parameter = Parameter(Tensor([1, 2], ms.int32))
    assert parameter.set_data(Tensor([1.5, 2.5, 3.5])) is parameter
    assert_array_equal(parameter.asnumpy(), np.array([1, 2, 3], np.int32), strict=True)


@pytest.mark.parametrize(
    "duplicate",
    [lambda p: p.clone(), copy.copy, copy.deepcopy, lambda p: pickle.loads(pickle.dumps(p))],
)
def test_duplicates_have_their_own_storage(duplicate):
    first = initializer("normal", (3,))
    parameter = Parameter(first, "a", requires_grad=False, layerwise_parallel=True)
    twin = duplicate(parameter)
    expected = parameter.asnumpy().copy()
    ms.ops.assign(parameter, ms.ops.zeros((3,)))
    assert_array_equal(twin.asnumpy(), expected)
    assert (twin.name, twin.requires_grad, twin.layerwise_parallel) == ("a", False, True)


def test_tuple_clones_with_a_prefix():
    (clone,) = ParameterTuple([Parameter(Tensor([5.0, 6.0]), "a")]).clone("m", "ones")
    assert (clone.name, clone.asnumpy().tolist()) == ("m.a", [1.0, 1.0])


def test_unsharded_parameter_is_one_slice():
    parameter = Parameter(Tensor([1.0, 2.0]))
    assert parameter.layout is None
    assert [piece.asnumpy().tolist() for piece in parameter.slices()] == [[1.0, 2.0]]


def test_initializers_take_no_memory_until_used():
    before = ms.runtime.memory_allocated()
    dense = ms.nn.Dense(100_000, 100_000)
    ms.nn.Adam(dense.trainable_params())
    assert ms.runtime.memory_allocated() - before < 100_000
    assert dense.weight.has_init and dense.bias.has_init
    assert not dense.bias.init_data().has_init


def test_values_do_not_depend_on_the_order_of_first_use():
    def draw(order):
        ms.set_seed(7)
        pair = [Parameter(initializer("normal", (4,))) for _ in range(2)]
        return {i: pair[i].asnumpy().tolist() for i in order}

    values = draw([0, 1])
    assert values == draw([1, 0])
    assert values[0] != values[1]


FAN_IN, FAN_OUT = 50 * 4, 200 * 4


@pytest.mark.parametrize(
    "given, mean, deviation, bound",
    [
        ("zeros", 0, 0, 0),
        ("One", 1, 0, 0),
        (2.5, 2.5, 0, 0),
        ("normal", 0, 0.01, None),
        (init.Normal(2.0, 1.0), 1, 2, None),
        ("uniform", 0, 0.07 / 3**0.5, 0.07),
        (init.TruncatedNormal(1.0), 0, 0.8796, 2),
        (init.TruncatedNormal(0.01), 0, 0.01, None),
        ("xavier_uniform", 0, (2 / (FAN_IN + FAN_OUT)) ** 0.5, (6 / (FAN_IN + FAN_OUT)) ** 0.5),
        (init.XavierNormal(3), 0, 3 * (2 / (FAN_IN + FAN_OUT)) ** 0.5, None),
        ("HeUniform", 0, (2 / FAN_IN) ** 0.5, (6 / FAN_IN) ** 0.5),
        (init.HeUniform(5**0.5), 0, (1 / 3 / FAN_IN) ** 0.5, FAN_IN**-0.5),
        (init.HeNormal(mode="fan_out", nonlinearity="tanh"), 0, 5 / 3 / FAN_OUT**0.5, None),
        (init.VarianceScaling(2.0, distribution="uniform"), 0, 0.1, 0.1 * 3**0.5),
    ],
)
def test_distribution(given, mean, deviation, bound):
    values = Parameter(initializer(given, (200, 50, 2, 2))).asnumpy()
    assert values.dtype == np.float32
    assert values.mean() == pytest.approx(mean, abs=deviation * 0.03)
    assert values.std() == pytest.approx(deviation, rel=0.02)
    farthest = abs(values - mean).max()
    assert farthest > 3 * deviation if bound is None else farthest == pytest.approx(bound, rel=0.01)


@pytest.mark.parametrize("shape", [(3, 5), (5, 3)])
def test_matrix_initializers(shape):
    assert_array_equal(initializer("identity", shape).asnumpy(), np.eye(*shape))
    matrix = initializer(init.Orthogonal(2.0), shape).asnumpy()
    assert_allclose(np.linalg.svd(matrix, compute_uv=False), 2.0, rtol=1e-5)


def test_subclasses_fill_an_array():
    class Ramp(init.Initializer):
        def _initialize(self, arr):
            arr[...] = np.arange(arr.size).reshape(arr.shape)

    class Positive(init.Normal):
        def _initialize(self, arr):
            super()._initialize(arr)
            np.abs(arr, out=arr)

    ramp = Tensor(shape=(2, 2), dtype=ms.int32, init=Ramp())
    assert_array_equal(Parameter(ramp).asnumpy(), np.array([[0, 1], [2, 3]], np.int32), strict=True)
    assert (initializer(Positive(), 50).asnumpy() > 0).all()


@pytest.mark.parametrize(
    "make, error, words",
    [
        (lambda: Parameter(1.0, name=3), ValueError, "name"),
        (lambda: Parameter(1.0, requires_grad=1), TypeError, "requires_grad"),
        (lambda: Parameter(1.0).set_data(np.ones(1)), TypeError, "ndarray"),
        (lambda: ParameterTuple([Tensor(1.0)]), TypeError, "Parameter"),
        (lambda: initializer("xavier_unifrom", 2), ValueError, "Did you mean 'xavier_uniform'"),
        (lambda: initializer("ones", (2, 0)), ValueError, "shape"),
        (lambda: initializer(Tensor([1.0]), (2,)), ValueError, "shape"),
        (lambda: initializer(np.ones(2), 2), TypeError, "init"),
        (lambda: initializer("he_normal", 3).asnumpy(), ValueError, "2"),
    ],
)
def test_bad_arguments(make, error, words):
    with pytest.raises(error, match=words):
        make()


def test_set_data_takes_a_numpy_scalar():
    assert float(Parameter(Tensor(1.0)).set_data(np.float32(2))) == 2


def test_backups_outlast_new_data():
    weight = Parameter(Tensor([1.0]), "w")
    value, array = weight.value(), weight.asnumpy()
    weight.set_data(Tensor([9.0]))
    later, net = weight.asnumpy(), ms.nn.Cell()
    net.w = weight
    ms.load_param_into_net(net, {"w": Parameter(Tensor([5.0]))})
    assert [each.tolist() for each in (value, array, later, weight)] == [[1], [1], [9], [5]]
