"""Which tensors and arrays share memory, and which are copies."""

import copy
import gc
import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import sporeling as ms
from sporeling import Tensor, ops

VIEWS = {
    "row": lambda x: x[1],
    "strided": lambda x: x[::-1, 1::2],
    "chained": lambda x: x[1:][0][None],
    "reshape": lambda x: x.reshape(2, 6)[1],
    "T": lambda x: x.T[1],
    "swapaxes": lambda x: x.swapaxes(0, 1)[:2, 0],
}


@pytest.mark.parametrize("view", VIEWS.values(), ids=VIEWS)
def test_write_to_a_view_reaches_its_base_and_back(view, mode):
    def program(x):
        part = view(x)
        part[...] = -1
        x[1] *= 2
        return part + 0

    array = np.arange(12.0).reshape(3, 4)
    x, compiled = Tensor(array), mode(program)
    for _ in range(2):
        assert_array_equal(compiled(x).asnumpy(), program(array))
        assert_array_equal(x.asnumpy(), array)


def test_gradient_follows_a_write_through_a_view(mode):
    def loss(x):
        y = x * 2
        y.T[0] = x[:, 1] * 10
        return y

    assert mode(ms.grad(loss))(ops.ones((2, 2))).tolist() == [[0, 12], [0, 12]]


def test_gradient_uses_the_value_from_before_a_write(mode):
    def loss(x):
        y = x * 1
        square = y * y
        y[0] = 100
        return square

    assert mode(ms.grad(loss))(Tensor([2.0, 3.0])).tolist() == [4, 6]


@pytest.mark.parametrize(
    "duplicate",
    [
        Tensor.copy,
        copy.copy,
        copy.deepcopy,
        lambda x: x.astype(x.dtype),
        lambda x: x.to(x.dtype, copy=True),
        lambda x: x[[0, 1]],
        lambda x: x * 1,
        lambda x: x.tile((1,)),
        lambda x: ops.concat([x]),
        lambda x: ops.addn([x]),
    ],
)
def test_copies_are_independent(duplicate, mode):
    x = Tensor([1.0, 2.0])
    twin = mode(duplicate)(x)
    twin[0] = 5
    assert (x.tolist(), twin.tolist()) == ([1, 2], [5, 2])


@pytest.mark.parametrize("make", [lambda: ops.zeros((2, 2)), lambda: ops.zeros_like(ops.eye(2))])
def test_filled_tensors_have_memory_for_each_element(make, mode):
    make = mode(make)
    x = make()
    x[0, 0] = 1
    assert (x.tolist(), make().tolist()) == ([[1, 0], [0, 0]], [[0, 0], [0, 0]])


def test_augmented_assignment_rebinds():
    x = original = Tensor([1, 2])
    x += Tensor([[0.5], [1.5]])
    assert (original.tolist(), x.shape, x.dtype) == ([1, 2], (2, 2), ms.float32)


def test_constructor_copies_an_array_and_shares_a_tensor():
    array = np.zeros(2)
    x = Tensor(array)
    array[0] = 1
    Tensor(x)[1] = 2
    assert x.tolist() == [0, 2]


@pytest.mark.parametrize("export", [Tensor.asnumpy, Tensor.numpy, np.asarray])
def test_exported_array_shares_both_ways(export):
    x = ops.zeros((2, 2))
    array = export(x.T)
    array[0, 1] = 1
    x[0, 0] = 2
    assert x.tolist() == array.T.tolist() == [[2, 0], [1, 0]]


def test_from_numpy_shares_and_a_graph_sees_the_change(mode):
    array = np.zeros(2)
    x = Tensor.from_numpy(array)
    double = mode(lambda: x * 2)
    assert double().tolist() == [0, 0]
    array[0], x[1] = 1, 3
    assert (double().tolist(), array.tolist()) == ([2, 6], [1, 3])


def test_read_only_array_is_never_written():
    array = np.zeros(2)
    array.flags.writeable = False
    try:
        Tensor.from_numpy(array)[0] = 1
    except (TypeError, ValueError) as error:
        assert "read" in str(error)
    assert array.tolist() == [0, 0]


def test_shared_memory_outlives_its_first_owner():
    array, x = ops.ones(1000).asnumpy(), Tensor.from_numpy(np.ones(1000))
    gc.collect()
    others = [(ops.zeros(1000), np.zeros(1000)) for _ in range(10)]
    assert array.sum() == x.sum().item() == 100 * len(others)


def test_numpy_can_ask_for_a_copy_or_a_type():
    x = ops.zeros(2)
    np.array(x)[0] = 1
    assert x.tolist() == [0, 0]
    assert np.asarray(x, np.int8).dtype == np.int8
    assert isinstance(np.ones(2) - x, np.ndarray)


def test_numpy_scalar_on_the_left_keeps_the_gradient(mode):
    assert mode(ms.grad(lambda x: np.float32(3) * x))(ops.ones(2)).tolist() == [3, 3]


@pytest.mark.parametrize("dtype", [ms.bool_, ms.uint64, ms.bfloat16, ms.float64])
def test_pickle_keeps_type_and_values(dtype):
    x = Tensor([[0, 1, 3]], dtype).T
    loaded, loaded_dtype = pickle.loads(pickle.dumps((x, dtype)))
    assert loaded.dtype is loaded_dtype is copy.deepcopy(dtype) is dtype
    assert loaded.tolist() == x.tolist()


def test_moving_to_another_device_keeps_values_and_gradients():
    x = Tensor([1.0, 2.0])
    moved = x.to("Ascend")
    assert moved.device.startswith("Ascend") and moved.tolist() == [1, 2]
    assert x.int().to(moved).device == moved.device
    assert ms.grad(lambda x: x.move_to("Ascend") * 3)(x).tolist() == [3, 3]
