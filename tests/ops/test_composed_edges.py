"""Where a formula in Python could lose digits, make a NaN, or share memory by accident."""

import math

import numpy as np
import pytest
from operator_cases import COMPOSED
from operator_harness import leaves, tensors

import sporeling as ms
from sporeling import Parameter, Tensor, ops

VIEWS = {"positive", ".narrow", ".squeeze", "movedim", "adjoint", "ConvertToDynamic"}
VIEWS |= {"tensor_split", "vsplit", "hsplit", "dsplit", "SplitV", ".select", "FlattenGrad"}
VIEWS |= {"atleast_1d", "atleast_2d", "atleast_3d"}


def test_only_views_share_memory_with_their_inputs(rng):
    sharing = set()
    for case in [case for case in COMPOSED if case.name != "DynamicBroadcastTo"]:
        arrays = case.arrays(rng)
        inputs = tensors(arrays)
        for result in leaves(case.operator()(*inputs)):
            if isinstance(result, Tensor):
                result[...] = 77
        pairs = zip(inputs, arrays, strict=True)
        if not all(np.array_equal(x.asnumpy(), array, equal_nan=True) for x, array in pairs):
            sharing.add(case.name)
    assert sharing == VIEWS


@pytest.mark.parametrize("dtype", [ms.float16, ms.bfloat16])
def test_results_keep_a_narrow_float_type(dtype, rng):
    widened = set()
    for case in [case for case in COMPOSED if case.positions[:1] == (0,)]:
        inputs = [x.to(dtype) if x.dtype is ms.float64 else x for x in tensors(case.arrays(rng))]
        kinds = {getattr(y, "dtype", dtype) for y in leaves(case.operator()(*inputs))}
        if any(kind.is_floating_point and kind is not dtype for kind in kinds):
            widened.add(case.name)
    assert widened == {"FloatStatus", "float_power"}


@pytest.mark.parametrize(
    "function, reference, points",
    [
        (ops.asinh, math.asinh, [1e-300, -1e-9, 3e8, -1e300]),
        (ops.acosh, math.acosh, [1 + 1e-15, 1e300]),
        (ops.atanh, math.atanh, [1e-300, 1 - 1e-15]),
        (ops.erfc, math.erfc, [-9, 2.49, 2.51, 9, 26]),
        (ops.lgamma, math.lgamma, [1e-300, 1, 2, -30.5, 1e300]),
        (lambda x: ops.erfc(ops.erfinv(1 - x)), lambda x: x, [2.0**-50, 0.25]),
        (lambda x: ops.hypot(x, x), lambda x: x * 2**0.5, [1e-300, 1e300]),
        (lambda x: ops.logaddexp(x * 0, x), lambda x: np.logaddexp(0, x), [-600, 900]),
    ],
)
def test_far_and_tiny_arguments_keep_their_digits(function, reference, points):
    found = function(Tensor(points, ms.float64)).asnumpy()
    np.testing.assert_allclose(found, [reference(x) for x in points], rtol=1e-11)


@pytest.mark.parametrize("dtype, count", [(np.float32, 11), (np.float64, 23)])
def test_logarithms_of_powers_are_whole(dtype, count):
    assert ops.log10(Tensor([10.0**n for n in range(count)], dtype)).tolist() == [*range(count)]
    assert ops.log2(Tensor([2.0**n for n in range(99)], dtype)).tolist() == [*range(99)]


@pytest.mark.parametrize(
    "function, slopes",
    [
        (ops.asinh, [1, 1]),
        (ops.erfinv, [math.pi**0.5 / 2] * 2),
        (ops.sinc, [0, 0]),
        (ops.norm, [0, 0]),
        (lambda x: ops.norm(x, 0.5), [0, 0]),
        (lambda x: ops.cdist(x[None], x[None]), [0, 0]),
        (lambda x: ops.cumprod(x + Tensor([0.0, 3]), 0), [4, 0]),
        (lambda x: ops.logaddexp(x, x[::-1]), [1, 1]),
        (lambda x: ops.xlogy(x, x), [0, 0]),
        (lambda x: ops.DivNoNan()(x + 1, x), [0, 0]),
    ],
)
def test_the_gradient_at_zero_is_finite(function, slopes):
    assert ms.grad(function)(ops.zeros(2)).tolist() == pytest.approx(slopes)


def test_integer_formulas_hold_at_the_ends_of_their_type():
    first, second = 4660046610375530309, 7540113804746346429  # Euclid's slowest pair.
    assert ops.gcd(Tensor([first, 0]), Tensor([second, 0])).tolist() == [1, 0]
    x, counts = np.int8([[-128], [-3], [127]]), np.int8([0, 1, 7, 8, 100])
    assert ops.bitwise_right_shift(Tensor(x), Tensor(counts)).tolist() == (x >> counts).tolist()
    assert ops.bitwise_left_shift(Tensor(x), Tensor(counts)).tolist() == (x << counts).tolist()


def test_a_singular_matrix_has_determinant_zero_and_no_inverse(mode):
    invert, singular = mode(ops.inverse), Tensor([[1.0, 2], [2, 4]])
    assert invert(Tensor([[0.0, 2], [4, 0]])).tolist() == [[0, 0.25], [0.5, 0]]
    assert ops.det(singular).item() == 0
    with pytest.raises(ValueError, match="singular"):
        invert(singular)


@pytest.mark.parametrize("zeros", [[0], [1], [2], [3], [0, 2]])
def test_a_singular_determinants_gradient_is_its_cofactors(zeros, mode, rng):
    x = rng.normal(size=(4, 4))
    x[:, zeros] = 0
    # The determinant is linear in each element.
    expected = [np.linalg.det(x + step.reshape(4, 4)) for step in np.eye(16)]
    found = mode(ms.grad(ops.det))(Tensor(x)).asnumpy()
    np.testing.assert_allclose(found.ravel(), expected, atol=1e-12)


def test_one_hot_keeps_a_fraction_beside_an_integer_tensor():
    assert ops.one_hot(Tensor([1]), 2, Tensor(1), 0.5).tolist() == [[0.5, 1]]


@pytest.mark.parametrize("flag", [True, False])
def test_a_boolean_index_picks_together_with_the_other_indices(flag, mode):
    array, all_ = np.arange(24).reshape(2, 3, 4), slice(None)
    for index in ([1], flag), (flag, all_, [1]), (0, all_, flag), (flag, True), (all_, flag):
        found = mode(lambda x, index=index: x[index])(Tensor(array))
        np.testing.assert_array_equal(found.asnumpy(), array[index], strict=True)
        x, expected = Tensor(array), array.copy()
        x[index] = expected[index] = -1
        np.testing.assert_array_equal(x.asnumpy(), expected)


def test_a_scatter_with_a_bad_index_writes_nothing(mode):
    table = Parameter([1.0, 2])
    with pytest.raises(RuntimeError, match="5"):
        mode(lambda rows: ops.scatter_mul(table, rows, ops.ones(2) * 3))(Tensor([0, 5]))
    assert table.tolist() == [1, 2]


@pytest.mark.parametrize(
    "equation, message",
    [
        ("ij,jk", "do not fit: 3 meets 2"),
        ("ij", "names 1 operands"),
        ("i,ij", "does not name 2 axes"),
        ("ij,ij->ii", "each once"),
        ("ij,ij->k", "each once"),
        ("i1,ij", "letters"),
        ("ii,jk", "2 meets 3"),
    ],
)
def test_a_bad_equation_is_explained(equation, message):
    with pytest.raises(ValueError, match=message):
        ops.einsum(equation, ops.ones((2, 3)), ops.ones((2, 3)))


def test_no_axes_flip_nothing(mode):
    for flip in ops.flip, Tensor.flip, ms.numpy.flip, lambda x, axes: ops.ReverseV2(axes)(x):
        assert mode(flip)(Tensor([[1, 2], [3, 4]]), ()).tolist() == [[1, 2], [3, 4]]


@pytest.mark.parametrize(
    "ends, mode_name, expected",
    [
        ((-2, 2), "circular", [2, 3, 4, 2, 3]),
        ((2, -1), "circular", [2, 3, 0, 1, 2, 3]),
        ((-2, 3), "reflect", [2, 3, 4, 3, 2, 1]),
    ],
)
def test_padding_wraps_after_a_crop_and_mirrors_before_it(ends, mode_name, expected):
    assert ops.pad(ops.arange(5)[None, None], ends, mode_name).tolist() == [[expected]]


def test_a_step_on_the_way_does_not_overflow():
    assert ops.ldexp(Tensor(0.5, ms.float16), Tensor(16)).item() == 2**15
    assert ops.hypot(Tensor(math.inf), Tensor(math.nan)).item() == math.inf


@pytest.mark.parametrize(
    "call, error, message",
    [
        (lambda x: ops.eye(2.5), TypeError, "'n' must be an int"),
        (lambda x: ops.chunk(x, 2.5), TypeError, "'chunks' must be an int"),
        (lambda x: ops.tril_indices(2, 2, 0.5), TypeError, "'offset' must be an int"),
        (lambda x: x.var(correction=0.5), TypeError, "'ddof' must be an int"),
        (lambda x: ms.mint.std(x, correction=0.5), TypeError, "'ddof' must be an int"),
        (lambda x: ops.narrow(x, 0, -1, 1), ValueError, "'start' must be in"),
        (lambda x: ops.histc(x / 0), ValueError, "not finite"),
    ],
)
def test_an_argument_without_a_meaning_is_refused(call, error, message):
    with pytest.raises(error, match=message):
        call(ops.ones(3))


def test_a_count_may_come_as_a_tensor():
    assert ops.eye(Tensor(2), Tensor(1)).tolist() == [[1], [0]]
