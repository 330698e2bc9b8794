"""Samplers, and the stages that join, split and pad."""

import numpy as np
import pytest

import sporeling.dataset as ds


def column(dataset, at=0):
    return [row[at].tolist() for row in dataset.create_tuple_iterator(output_numpy=True)]


def numbers(count, name="x", **options):
    return ds.NumpySlicesDataset(np.arange(count), [name], **options)


def ragged():
    return ds.GeneratorDataset([np.arange(1, n + 1) for n in (1, 4, 2, 3)], ["x"], shuffle=False)


class Evens(ds.Sampler):
    def __iter__(self):
        return iter(range(0, self.dataset_size, 2))


@pytest.mark.parametrize(
    ("sampler", "expected"),
    [
        (ds.SequentialSampler(2, 3), [2, 3, 4]),
        (ds.SubsetSampler([5, 1]), [5, 1]),
        (ds.WeightedRandomSampler([0, 0, 1], 2), [2, 2]),
        (ds.DistributedSampler(4, 3, shuffle=False), [3, 1]),
        (Evens(), [0, 2, 4]),
        (iter([4, 4, 0]), [4, 4, 0]),
    ],
)
def test_a_sampler_chooses_the_rows(sampler, expected):
    dataset = numbers(6, sampler=sampler)
    assert (len(dataset), column(dataset)) == (len(expected), expected)


def test_random_samplers_permute_and_bad_rows_are_named():
    drawn = column(numbers(50, sampler=ds.RandomSampler()))
    assert drawn != sorted(drawn) == list(range(50))
    assert len(set(column(numbers(50, sampler=ds.RandomSampler(True))))) < 50
    with pytest.raises(RuntimeError, match="row 6, but there are 6"):
        column(numbers(6, sampler=[6]))
    with pytest.raises(RuntimeError, match="excludes 'shuffle'"):
        numbers(6, sampler=[0], shuffle=True)


@pytest.mark.parametrize("stage", [lambda d: d, lambda d: d.shuffle(8).map(lambda x: x)])
@pytest.mark.parametrize("randomize", [True, False])
def test_parts_share_no_row_in_any_epoch(stage, randomize):
    parts = stage(numbers(30)).split([0.7, 0.3], randomize)
    assert [len(part) for part in parts] == [21, 9]
    train, test = (column(part.repeat(2)) for part in parts)
    assert sorted(train + test) == sorted([*range(30)] * 2) and not set(train) & set(test)
    with pytest.raises(RuntimeError, match="do not divide 30 rows"):
        numbers(30).split([20, 5])


def test_zip_and_concat():
    short, long = numbers(3, shuffle=False), numbers(2000, "y", shuffle=False)
    both = ds.zip((short.repeat(), long))
    assert len(both) == 2000 and column(both) == [n % 3 for n in column(both, 1)]
    assert column(short + short.take(1)) == [0, 1, 2, 0]
    with pytest.raises(RuntimeError, match="'concat'"):
        short + long


def test_rows_of_unlike_lengths_are_padded():
    assert column(ragged().padded_batch(3, pad_info={})) == [
        [[1, 0, 0, 0], [1, 2, 3, 4], [1, 2, 0, 0]],
        [[1, 2, 3]],
    ]
    assert column(ragged().padded_batch(2, pad_info={"x": ([2], -1)}))[0] == [[1, -1], [1, 2]]
    buckets = ragged().bucket_batch_by_length(
        ["x"], [3, 6], [2, 2, 1], None, {"x": ([None], 9)}, True
    )
    assert column(buckets) == [[[1, 9], [1, 2]], [[1, 2, 3, 4, 9], [1, 2, 3, 9, 9]]]


def test_a_function_makes_each_batch():
    def lengths(rows, info):
        return ([len(row) + 10 * info.get_batch_num() for row in rows],)

    both = ds.zip((numbers(4, "y", shuffle=False), ragged()))
    batches = both.batch(2, per_batch_map=lengths, input_columns=["x"])
    assert (column(batches), column(batches, 1)) == ([[0, 1], [2, 3]], [[1, 4], [12, 13]])
