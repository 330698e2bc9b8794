"""Making tensors, their attributes, type promotion, and conversion to Python values."""

import numpy as np
import pytest

import sporeling as ms
from sporeling import Tensor
from sporeling.common import dtype as mstype
from sporeling.common.initializer import One

NUMPY_TYPES = ["bool", "float16", "float32", "float64"] + [
    f"{kind}int{bits}" for kind in ("", "u") for bits in (8, 16, 32, 64)
]


@pytest.mark.parametrize(
    ("data", "dtype", "values"),
    [
        (1, ms.int64, 1),
        (1.5, ms.float32, 1.5),
        (True, ms.bool_, True),
        ((1, True), ms.int64, [1, 1]),
        ([[1, 2.5]], ms.float32, [[1, 2.5]]),
        ([], ms.float32, []),
        ([np.ones(2)], ms.float32, [[1, 1]]),
        ([Tensor(1.0), Tensor(2.0)], ms.float32, [1, 2]),
        ([Tensor(1, ms.float64), 0.1], ms.float64, [1, 0.1]),
        ([[0.1], [Tensor(1, ms.float64)]], ms.float64, [[0.1], [1]]),
        ([2**63, 1], ms.uint64, [2**63, 1]),
        ([2**63, -1], ms.float32, [2**63, -1]),
        (np.float64(1), ms.float64, 1),
        (np.int8(3), ms.int8, 3),
        (np.arange(6).reshape(2, 3).T[::-1], ms.int64, [[2, 5], [1, 4], [0, 3]]),
        (np.array([1, 2], ">i4"), ms.int32, [1, 2]),
    ],
)
def test_type_follows_the_data(data, dtype, values):
    for made in Tensor(data), ms.tensor(data):
        assert (made.dtype, made.tolist()) == (dtype, values)


def test_given_type_converts_straight_from_the_data():
    assert Tensor([1.7, -1.7], ms.int32).tolist() == [1, -1]
    assert Tensor([0.1], ms.float64).item() == 0.1
    assert Tensor(np.ones(2), dtype=ms.float16).dtype is ms.float16
    assert Tensor(Tensor([1]), ms.float32).dtype is ms.float32


def test_initializer_fills_the_tensor_on_first_use():
    lazy = Tensor(shape=(2,), dtype=ms.float32, init=One())
    assert lazy.has_init and lazy.shape == (2,)
    assert (lazy + 1).tolist() == [2, 2]
    assert not Tensor(shape=(2,), dtype=ms.float32, init=One()).init_data().has_init


@pytest.mark.parametrize("data", [None, {}, [[1], [1, 2]], [1, None], np.array([1j]), object()])
def test_data_that_is_no_block_of_numbers_is_a_type_error(data):
    with pytest.raises(TypeError):
        Tensor(data)


def test_attributes():
    x = Tensor(np.zeros((2, 3), np.float32))
    assert (x.shape, x.ndim, x.size, x.itemsize, x.nbytes, len(x)) == ((2, 3), 2, 6, 4, 24, 2)
    assert (x.strides, x.T.strides, x.device) == ((12, 4), (4, 12), "CPU")
    assert x.is_contiguous() and not x.T.is_contiguous() and x.T.contiguous().is_contiguous()
    assert len({x, x, x.copy()}) == 2


@pytest.mark.parametrize("name", NUMPY_TYPES)
def test_each_type_maps_to_numpy_and_python_and_back(name):
    dtype, array = getattr(mstype, name), np.ones(2, name)
    assert Tensor(array).dtype is dtype and Tensor(array).asnumpy().dtype == name
    assert ms.dtype_to_nptype(dtype) is array.dtype.type
    assert ms.pytype_to_dtype(array.dtype.type) is ms.get_py_obj_dtype(array[0]) is dtype
    assert type(Tensor(array).item(0)) is ms.dtype_to_pytype(dtype) is type(array.item(0))
    assert (str(dtype).lower(), repr(dtype)) == (name, f"mindspore.{name}")


def test_python_types_map_to_the_widest():
    assert [ms.pytype_to_dtype(each) for each in (bool, int, float)] == [
        ms.bool_,
        ms.int64,
        ms.float64,
    ]


@pytest.mark.parametrize(
    ("left", "right", "result"),
    [
        (ms.int64, ms.float16, ms.float16),
        (ms.uint8, ms.int8, ms.int16),
        (ms.uint8, ms.int32, ms.int32),
        (ms.int32, ms.int64, ms.int64),
        (ms.bool_, ms.int8, ms.int8),
        (ms.bool_, ms.bool_, ms.bool_),
        (ms.float16, ms.float32, ms.float32),
        (ms.float16, ms.bfloat16, ms.float32),
        (ms.float32, ms.float64, ms.float64),
    ],
)
def test_tensors_promote_whatever_their_rank(left, right, result, mode):
    x, y = Tensor([1], left), Tensor(1, right)
    assert [each.dtype for each in mode(lambda x, y: (x + y, y * x))(x, y)] == [result] * 2


@pytest.mark.parametrize(
    ("dtype", "value", "result"),
    [
        (ms.float16, 2.0, ms.float16),
        (ms.float16, np.float64(2), ms.float16),
        (ms.float16, [2.0], ms.float16),
        (ms.float32, np.float32(2), ms.float32),
        (ms.int8, 2, ms.int8),
        (ms.int8, True, ms.int8),
        (ms.int32, [2], ms.int32),
        (ms.int32, 2.5, ms.float32),
        (ms.bool_, 2, ms.int64),
        (ms.bool_, 2.5, ms.float32),
    ],
)
def test_python_values_are_weak(dtype, value, result, mode):
    for total in mode(lambda x: (x + value, value + x))(Tensor([1], dtype)):
        assert (total.dtype, total.tolist()) == (result, np.add([1], value).tolist())


def test_listed_numbers_do_not_wrap_before_they_are_used(mode):
    def compare(x):
        return x == [300, 200], x < [300, -1], x // [300, 100]

    results = mode(compare)(Tensor([44, 200], ms.uint8))
    assert [result.tolist() for result in results] == [[False, True], [True, False], [0, 2]]


def test_mixtures_that_mindspore_refuses():
    with pytest.raises(TypeError, match="UInt16"):
        Tensor([1], ms.uint16) + Tensor([1], ms.int32)
    with pytest.raises(TypeError):
        Tensor([1.0]) + np.ones(1)


@pytest.mark.parametrize(
    "expression",
    [
        lambda x, y: (x + y, x - y, x * y, x // y, x % y, x ** abs(y), x @ y),
        lambda x, y: (7 + y, 7 - y, 7 * y, 7 // y, 7 % y, 2 ** abs(y), -x, +x, ~x),
        lambda x, y: (x < y, x <= y, x > y, x >= y, x == y, x != y, y > 2, x / y, 3 / y),
        lambda x, y: (x & y, x | y, x ^ y, (x > 0) & (y > 0), ~(x > 0)),
    ],
)
def test_python_operators_agree_with_numpy(expression, mode):
    x, y = np.array([7, -7, 2]), np.array([-2, 4, 2])
    results = mode(expression)(Tensor(x), Tensor(y))
    assert [each.tolist() for each in results] == [each.tolist() for each in expression(x, y)]


def test_conversion_to_python_values():
    assert (int(Tensor(2.7)), float(Tensor([2])), bool(Tensor([[0]]))) == (2, 2.0, False)
    assert "abc"[Tensor([1])] == "b"
    assert [row.tolist() for row in Tensor([[1, 2], [3, 4]])] == [[1, 2], [3, 4]]
    assert Tensor([[1, 2], [3, 4]]).item((1, 0)) == 3
    assert 3 in Tensor([[1, 2], [3, 4]]) and 5 not in Tensor([[1, 2], [3, 4]])
    assert Tensor([1, 2]) not in [None, "text"]


@pytest.mark.parametrize(
    ("convert", "data", "error"),
    [
        (bool, [1, 2], ValueError),
        (bool, [], ValueError),
        (int, [1, 2], ValueError),
        (Tensor.item, [1, 2], ValueError),
        (len, 1, TypeError),
        (list, 1, TypeError),
    ],
)
def test_conversion_that_makes_no_sense_is_refused(convert, data, error):
    with pytest.raises(error):
        convert(Tensor(data))
