"""`repr` as MindSpore 2.10 prints it, and `str` as NumPy does."""

import numpy as np
import pytest

import sporeling as ms
from sporeling import Tensor

TWO_FLOATS = " [ 1.00000000e+00,  2.50000000e+00]"

PRINTED = [
    (1.0, ms.float32, " 1"),
    (1 / 3, ms.float32, " 0.333333"),
    (1e10, ms.float32, " 1e+10"),
    (1234567.0, ms.float32, " 1.23457e+06"),
    (True, ms.bool_, " True"),
    (-7, ms.int64, " -7"),
    ([], ms.float32, " "),
    (np.zeros((0, 3)), ms.float32, "\n"),
    ([1, 2.5], ms.float32, TWO_FLOATS),
    ([1, 2.5], ms.float64, TWO_FLOATS),
    ([1, 2.5], ms.float16, " [ 1.0000e+00,  2.5000e+00]"),
    ([np.nan, np.inf, -1], ms.float32, " [            nan,             inf, -1.00000000e+00]"),
    ([-1, 20, 300], ms.int64, " [ -1,  20, 300]"),
    ([1, 2], ms.uint8, " [1, 2]"),
    ([True, False], ms.bool_, " [ True, False]"),
    ([[1, -20], [3, 4]], ms.int32, "\n[[  1, -20],\n [  3,   4]]"),
    ([[[0, 1]], [[2, 3]]], ms.int64, "\n[[[0, 1]],\n [[2, 3]]]"),
    (np.arange(7), ms.int64, " [0, 1, 2, 3, 4, 5, 6]"),
    (
        np.arange(26),
        ms.int64,
        " [ 0,  1,  2,  3,  4,  5,  6,  7,  8,  9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21,"
        " 22, 23, \n 24, 25]",
    ),
    (np.arange(1001), ms.int64, " [   0,    1,    2 ...  998,  999, 1000]"),
    (
        np.arange(49).reshape(7, 7),
        ms.int64,
        "\n[[ 0,  1,  2 ...  4,  5,  6],\n [ 7,  8,  9 ... 11, 12, 13],"
        "\n [14, 15, 16 ... 18, 19, 20],\n ...\n [28, 29, 30 ... 32, 33, 34],"
        "\n [35, 36, 37 ... 39, 40, 41],\n [42, 43, 44 ... 46, 47, 48]]",
    ),
]


@pytest.mark.parametrize(("data", "dtype", "text"), PRINTED)
def test_repr_is_mindspores(data, dtype, text):
    expected = f"Tensor(shape={list(np.shape(data))}, dtype={dtype}, value={text})"
    assert repr(Tensor(data, dtype)) == expected


@pytest.mark.parametrize(("data", "dtype"), [row[:2] for row in PRINTED])
def test_str_is_numpys(data, dtype):
    x = Tensor(data, dtype)
    assert str(x) == f"{x}" == str(np.array(data, ms.dtype_to_nptype(dtype)))


def test_a_view_prints_its_own_elements():
    assert repr(Tensor([[1, 2], [3, 4]]).T[0]) == "Tensor(shape=[2], dtype=Int64, value= [1, 3])"


def test_percent_formatting_takes_a_scalar():
    assert "%.2f" % Tensor(1.5) == "1.50"  # noqa: UP031
