"""Reading and writing by index, against NumPy on seeded random indices."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import sporeling as ms
from sporeling import Tensor, ops

SHAPE = (4, 3, 5, 2)
SEEDS = range(8)


def random_entry(rng, sizes):
    """An index entry for the leading axes of `sizes`, and how many it consumes."""
    size, kind = sizes[0], rng.integers(9)
    if kind < 2:
        return int(rng.integers(-size, size)), 1
    if kind < 5:
        bounds = [None if rng.random() < 0.4 else int(rng.integers(-7, 7)) for _ in range(2)]
        return slice(*bounds, [None, 1, 2, -1, -2][rng.integers(5)]), 1
    if kind == 5:
        return None, 0
    if kind == 6:
        return rng.integers(-size, size, 2).tolist(), 1
    if kind == 7:
        return rng.integers(-size, size, [(2,), (3, 1), (1, 2)][rng.integers(3)]), 1
    covered = sizes[: rng.integers(1, 3)]
    chosen = rng.permutation(np.prod(covered)).reshape(covered) < 2
    return chosen, len(covered)


def random_index(rng):
    entries, sizes = [], SHAPE
    while sizes and rng.random() < 0.8:
        if not any(entry is ... for entry in entries) and rng.random() < 0.15:
            entries.append(...)
            sizes = sizes[rng.integers(len(sizes)) :]
            continue
        entry, consumed = random_entry(rng, sizes)
        entries.append(entry)
        sizes = sizes[consumed:]
    if any(entry is ... for entry in entries):
        entries += [slice(None)] * len(sizes)
    return entries[0] if len(entries) == 1 else tuple(entries)


def with_tensors(index):
    if isinstance(index, tuple):
        return tuple(map(with_tensors, index))
    return Tensor(index) if isinstance(index, np.ndarray) else index


def trials(seed):
    """An array, an index, that index in tensors, and the flat positions that it picks."""
    rng = np.random.default_rng(seed)
    for _ in range(40):
        array, index = rng.normal(size=SHAPE), random_index(rng)
        yield array, index, with_tensors(index), np.arange(array.size).reshape(SHAPE)[index]


@pytest.mark.parametrize("seed", SEEDS)
def test_reading_and_its_gradient(seed, mode, rng):
    for array, index, ours, positions in trials(seed):
        result = mode(lambda x, ours=ours: x[ours])(Tensor(array))
        assert_array_equal(result.asnumpy(), array[index], err_msg=repr(index), strict=True)

        weights, slope = np.asarray(rng.normal(size=positions.shape)), np.zeros(array.size)
        np.add.at(slope, positions, weights)
        gradient = mode(ms.grad(lambda x, w, ours=ours: x[ours] * w))(
            Tensor(array), Tensor(weights)
        )
        assert_allclose(gradient.asnumpy().ravel(), slope, err_msg=repr(index))


@pytest.mark.parametrize("seed", SEEDS)
def test_writing(seed, mode, rng):
    for array, index, ours, positions in trials(seed):

        def write(x, value, ours=ours):
            x[ours] = value

        x, value = Tensor(array), np.asarray(rng.normal(size=positions.shape[rng.integers(3) :]))
        mode(write)(x, Tensor(value))
        array[index] = value
        assert_array_equal(x.asnumpy(), array, err_msg=repr(index))


@pytest.mark.parametrize("seed", SEEDS)
def test_gradient_of_writing(seed, mode, rng):
    for array, index, ours, positions in trials(seed):
        if np.unique(positions).size < positions.size:
            continue

        def loss(x, value, weights, ours=ours):
            x = x * 1
            x[ours] = value
            return x * weights

        inputs = Tensor(array), ops.zeros(positions.shape, ms.float64), Tensor(array)
        to_target, to_value = mode(ms.grad(loss, (0, 1)))(*inputs)
        assert_array_equal(to_value.asnumpy(), array[index], err_msg=repr(index))
        array[index] = 0
        assert_array_equal(to_target.asnumpy(), array, err_msg=repr(index))


def test_written_values_are_cast_to_the_target(mode):
    def write(x):
        x[0], x[1:3], x[3] = 1.9, [2, 3], Tensor(-4.5)
        x[x > 2] += 10

    x = ops.zeros(4, ms.int32)
    mode(write)(x)
    assert (x.dtype, x.tolist()) == (ms.int32, [1, 2, 13, -4])


def test_overlapping_write_reads_the_old_values(mode):
    def shift(x):
        x[1:] = x[:-1]
        x[...] = x[::-1]

    x = ops.arange(5)
    mode(shift)(x)
    assert x.tolist() == [3, 2, 1, 0, 0]


def test_tensor_indices_are_read_again_on_each_call(mode):
    pick = mode(lambda x, i: (x[i], x[:i], x[x < i]))
    for i in (1, 3, 2):
        results = pick(ops.arange(4), Tensor(i))
        assert [each.tolist() for each in results] == [i, [*range(i)], [*range(i)]]


@pytest.mark.parametrize(
    ("index", "error"),
    [
        (2, IndexError),
        (-3, IndexError),
        ((0, 0, 0), IndexError),
        (1.0, IndexError),
        ("a", IndexError),
        ([2], IndexError),
        ((..., ...), IndexError),
        (Tensor([0.0]), IndexError),
        (Tensor([2]), RuntimeError),
        (Tensor([True, False, True]), ValueError),
        (slice(None, None, 0), ValueError),
    ],
)
def test_bad_index_raises_and_writes_nothing(index, error, mode):
    x = ops.ones((2, 3))
    with pytest.raises(error):
        mode(lambda x: x[index])(x)
    with pytest.raises(error):
        mode(lambda x: x.__setitem__(index, 0))(x)
    assert x.tolist() == [[1, 1, 1]] * 2


def test_value_that_does_not_broadcast_is_refused(mode):
    with pytest.raises(ValueError, match=r"\(2,\)"):
        mode(lambda x: x.__setitem__(0, ops.ones(2)))(ops.ones((2, 3)))
