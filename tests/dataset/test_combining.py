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


@pytest.mark.parametrize(
    ("seed", "shards", "agree"),
    [(None, {}, False), (7, {}, True), (None, {"num_shards": 2, "shard_id": 1}, True)],
)
def test_joined_datasets_shuffle_alike_only_if_seeded_or_sharded(seed, shards, agree, monkeypatch):
    monkeypatch.setattr("sporeling.common.seed._dataset_seed", seed)
    x, y = numbers(100, **shards), numbers(100, "y", **shards)
    ((first, second),) = x.zip(y).batch(100)
    assert (first.tolist() == second.tolist()) == agree
    twice = column(x + x)
    assert (twice[: len(x)] == twice[len(x) :]) == agree


def test_what_is_cut_from_an_endless_dataset_has_an_end():
    endless, finite = numbers(3, shuffle=False).repeat(), numbers(10, "y")
    assert len(endless.take(5).zip(finite)) == 5
    assert len(endless.take(5).filter(lambda x: x > 0)) == 3
    assert len(endless.zip(finite).filter(lambda x, y: y > 0)) == 9
    assert [column(part) for part in endless.split([2, 1], randomize=False)] == [[0, 1], [2]]
    for unending in endless.repeat(2), numbers(3) + endless:
        with pytest.raises(RuntimeError, match="no count"):
            len(unending.filter(lambda x: True))


@pytest.mark.parametrize(("own", "samplers"), [(5, 2), (2, 5), (0, 2), (2, None)])
def test_the_smaller_limit_holds_beside_a_distributed_sampler(own, samplers):
    sampler = ds.DistributedSampler(2, 0, shuffle=False, num_samples=samplers)
    assert column(numbers(16, sampler=sampler, num_samples=own)) == [0, 2]
