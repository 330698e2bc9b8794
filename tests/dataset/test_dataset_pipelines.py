"""Sources and stages, against plain Python lists."""

import itertools

import numpy as np
import pytest

import sporeling as ms
import sporeling.dataset as ds


@pytest.fixture(params=["arrays", "indexable", "generator"])
def numbers(request):
    """Makes the rows 0, 1, 2, … from sources that cut them into different chunks."""
    return {
        "arrays": lambda n: ds.NumpySlicesDataset(np.arange(n), "x", shuffle=False),
        "indexable": lambda n: ds.GeneratorDataset(range(n), "x", shuffle=False),
        "generator": lambda n: ds.GeneratorDataset(lambda: iter(range(n)), ["x"]),
    }[request.param]


def values(rows):
    return [row[0].tolist() for row in rows]


def table(dataset):
    return [
        [(name, value.tolist()) for name, value in row.items()]
        for row in dataset.create_dict_iterator(output_numpy=True)
    ]


@pytest.mark.parametrize(
    "build, expected",
    [
        (lambda d: d.batch(2), [[0, 1], [2, 3], [4]]),
        (lambda d: d.batch(2, drop_remainder=True), [[0, 1], [2, 3]]),
        (lambda d: d.batch(9, drop_remainder=True).repeat(), []),
        (lambda d: d.repeat(2).batch(4), [[0, 1, 2, 3], [4, 0, 1, 2], [3, 4]]),
        (lambda d: d.batch(4).repeat(2), [[0, 1, 2, 3], [4]] * 2),
        (lambda d: d.repeat().take(7), [0, 1, 2, 3, 4, 0, 1]),
        (lambda d: d.skip(2).take(9), [2, 3, 4]),
        (lambda d: d.filter(lambda x: x % 2).map(lambda x: x * 1.5), [1.5, 4.5]),
        (lambda d: d.take(4).batch(2).batch(2), [[[0, 1], [2, 3]]]),
        (lambda d: d.map(np.arange).batch(1).take(3), [[[]], [[0]], [[0, 1]]]),
    ],
)
def test_rows_and_their_count(numbers, build, expected):
    dataset = build(numbers(5))
    assert len(dataset) == len(expected)
    assert values(dataset) == values(dataset) == expected


@pytest.mark.parametrize("size", [1, 7, 1024, 1500])
def test_batches_span_chunks(numbers, size):
    expected = [list(range(at, min(at + size, 2500))) for at in range(0, 2500, size)]
    assert values(numbers(2500).batch(size)) == expected


@pytest.mark.parametrize("size", [2, 11, 300, 301])
def test_a_shuffle_buffer_is_the_same_however_rows_arrive(numbers, size):
    order = values(numbers(300).shuffle(size))
    assert sorted(order) == list(range(300)) != order
    assert all(row < place + size for place, row in enumerate(order))
    assert order == values(ds.NumpySlicesDataset(np.arange(300), shuffle=False).shuffle(size))
    ragged = ds.NumpySlicesDataset([[n] * (1 + n // 50) for n in range(300)], shuffle=False)
    assert order == [row[0] for row in values(ragged.shuffle(size))]


@pytest.mark.parametrize("set_seed", [ms.set_seed, ds.config.set_seed])
@pytest.mark.parametrize("source", [ds.NumpySlicesDataset, ds.GeneratorDataset])
def test_each_epoch_reshuffles_and_a_seed_repeats_them(source, set_seed):
    def passes(seed):
        set_seed(seed)
        rows = source(np.arange(50), "x").repeat(2).batch(50).create_tuple_iterator()
        return [tuple(order) for _ in range(2) for order in values(rows)]

    assert passes(1) == passes(1)
    assert len({*passes(1), *passes(2)}) == 8
    assert all(sorted(order) == list(range(50)) for order in passes(1))


def test_without_a_seed_iterators_differ_but_shards_agree(monkeypatch):
    monkeypatch.setattr(ms.common.seed, "_dataset_seed", None)
    dataset = ds.NumpySlicesDataset(np.arange(60))
    assert values(dataset) != values(dataset)
    shards = [ds.NumpySlicesDataset(np.arange(60), num_shards=3, shard_id=i) for i in range(3)]
    rows = [row for shard in shards for row in values(shard)]
    assert sorted(rows) == list(range(60)) and rows[:20] != sorted(rows[:20])


def test_shards_are_strided_and_wrap_around():
    def shard(at, **options):
        return values(
            ds.GeneratorDataset(range(7), "x", shuffle=False, num_shards=3, shard_id=at, **options)
        )

    assert [shard(at) for at in range(3)] == [[0, 3, 6], [1, 4, 0], [2, 5, 1]]
    assert shard(1, num_samples=2) == [1, 4]


@pytest.mark.parametrize(
    "arguments, expected",
    [
        ((lambda a: -a,), [("a", -1), ("b", 2), ("c", 3)]),
        ((lambda c, a: (c * 10, a), ["c", "a"], ["x", "y"]), [("y", 1), ("b", 2), ("x", 30)]),
        ((lambda b: (b, -b), "b", ["x", "y"]), [("x", 2), ("y", -2), ("a", 1), ("c", 3)]),
        ((lambda b, c: b + c, ["b", "c"], "x"), [("x", 5), ("a", 1)]),
        (([lambda b: (b, 5), np.add, lambda s: [s, s]], "b"), [("a", 1), ("b", [7, 7]), ("c", 3)]),
        ((lambda b: ms.Tensor(b) + 1, "b"), [("a", 1), ("b", 3), ("c", 3)]),
    ],
)
def test_map_places_its_outputs(arguments, expected):
    assert table(ds.NumpySlicesDataset({"a": [1], "b": [2], "c": [3]}).map(*arguments)) == [
        expected
    ]


def test_columns_can_be_chosen_and_renamed():
    dataset = ds.NumpySlicesDataset(([1], [2]))
    assert table(dataset.rename("column_1", "b").project(["b"])) == [[("b", 2)]]
    reordered = dataset.map(np.negative, column_order=["column_1", "column_0"])
    assert table(reordered) == [[("column_1", 2), ("column_0", -1)]]
    assert values(dataset.create_tuple_iterator(["column_1"])) == [2]


def test_python_values_become_arrays_and_tensors():
    rows = [(1, 0.5, True, "a"), (2, 1.5, False, "bcd")]
    dataset = ds.GeneratorDataset(rows, [*"ifbs"], shuffle=False).batch(2).repeat(3)
    *tensors, texts = next(iter(dataset))
    assert [tensor.dtype for tensor in tensors] == [ms.int64, ms.float64, ms.bool_]
    assert texts.tolist() == ["a", "bcd"]
    assert dataset.output_shapes() == [[2]] * 4
    assert dataset.output_types()[:2] == [np.int64, np.float64]
    assert (dataset.get_batch_size(), dataset.get_repeat_count()) == (2, 3)


def test_writes_in_user_code_reach_no_other_row_and_no_source():
    def reusing():
        buffer = np.zeros(1)
        for buffer[0] in range(200):
            yield buffer

    def double(x):
        x *= 2
        return x

    for source in (reusing, reusing()):
        assert values(ds.GeneratorDataset(source, "x").map(double).repeat(2)) == [
            [2 * n] for n in [*range(200)] * 2
        ]
    data = np.ones((3, 1))
    assert values(ds.NumpySlicesDataset(data, shuffle=False).map(double)) == [[2]] * 3
    assert (data == 1).all()


def test_a_source_that_is_its_own_iterator_serves_its_newest_pass():
    class Counting:
        def __iter__(self):
            self.numbers = itertools.count()
            return self

        def __next__(self):
            return next(self.numbers)

    dataset = ds.GeneratorDataset(Counting(), "x", num_samples=5000)
    older = iter(dataset)
    next(older)
    assert values(dataset) == list(range(5000))
    with pytest.raises(RuntimeError, match="another pass has restarted it"):
        list(older)


def pairs(**options):
    return ds.NumpySlicesDataset({"a": [1, 2], "b": [3, 4]}, **options)


@pytest.mark.parametrize(
    "make, kind, message",
    [
        (lambda: pairs().shuffle(1), ValueError, "at least 2"),
        (lambda: pairs().batch(0), ValueError, "batch_size"),
        (lambda: pairs().repeat(0), ValueError, "-1 or positive"),
        (lambda: pairs(num_shards=2), RuntimeError, "together"),
        (lambda: pairs(num_shards=2, shard_id=2), ValueError, "shard_id"),
        (lambda: pairs(sampler="all"), TypeError, "sampler"),
        (lambda: pairs().batch(2, per_batch_map=max), RuntimeError, "per_batch_map 'max'"),
        (lambda: pairs().map(ds.vision.HWC2CHW), TypeError, "transforms or functions"),
        (lambda: pairs().map(abs, "c"), RuntimeError, "no column 'c'"),
        (lambda: pairs().map(abs, "a", "b"), RuntimeError, "two of the resulting"),
        (lambda: pairs().map(max, ["a", "b"]), RuntimeError, "give 1 columns"),
        (lambda: pairs().map(lambda a: None), RuntimeError, "not NoneType"),
        (lambda: pairs().map(ds.transforms.OneHot(5), ["a", "b"]), RuntimeError, "one column"),
        (lambda: pairs().map(np.arange).batch(2), RuntimeError, r"column 'a'.*\(\d,\)"),
        (lambda: ds.GeneratorDataset([1, 0.5], "x").batch(2), RuntimeError, "shape and type"),
        (lambda: ds.NumpySlicesDataset(([1, 2], [3])), ValueError, r"\[2, 1\]"),
        (lambda: ds.GeneratorDataset([(1, 2)], "x"), RuntimeError, "2 values"),
        (lambda: ds.GeneratorDataset([1], "x", [ms.float32]), RuntimeError, "int64"),
        (lambda: ds.GeneratorDataset([1]), ValueError, "column_names"),
        (lambda: ds.GeneratorDataset(3, "x"), TypeError, "source"),
        (lambda: ds.GeneratorDataset(zip(), "x", num_shards=1, shard_id=0), ValueError, "__len__"),
    ],
)
def test_bad_input_names_its_cause(make, kind, message):
    with pytest.raises(kind, match=message):
        list(make())


@pytest.mark.parametrize("shuffles_later", [False, True])
def test_a_split_keeps_its_rows_and_draws_new_transforms(shuffles_later):
    images = np.arange(240, dtype=np.uint8).reshape(15, 4, 4, 1)
    cropped = ds.NumpySlicesDataset(images, ["x"], shuffle=True).map(ds.vision.RandomCrop(1))
    parts = (cropped.shuffle(15) if shuffles_later else cropped).split([12, 3])
    rows, rest = (part.create_tuple_iterator(num_epochs=2, output_numpy=True) for part in parts)
    first, second, others = ([x.item() for (x,) in epoch] for epoch in (rows, rows, rest))
    numbers = [[pixel // 16 for pixel in epoch] for epoch in (first, second, others)]
    assert sorted(numbers[0] + numbers[2]) == sorted(numbers[1] + numbers[2]) == [*range(15)]
    assert {*first} != {*second}
    assert (numbers[0] == numbers[1]) == shuffles_later
