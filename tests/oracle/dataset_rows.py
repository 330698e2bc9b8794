"""Sources, samplers, the stages of a pipeline, iterators and MindRecord files."""

import itertools

import numpy as np
from dataset_samples import run
from differential import Raises, Value

_files = itertools.count()

SOURCES = [
    "ds.NumpySlicesDataset([1, 2, 3], shuffle=False)",
    "ds.NumpySlicesDataset([[1.5, 2], [3, 4.5]], ['x'], shuffle=False)",
    "ds.NumpySlicesDataset(([1, 2], ['a', 'bc'], [True, False]), shuffle=False)",
    "ds.NumpySlicesDataset({'b': [1, 2], 'a': np.eye(2, dtype='f2')}, shuffle=False)",
    "numbers(num_samples=3)",
    "numbers(num_samples=30)",
    "numbers(num_shards=3, shard_id=2)",
    "numbers(num_shards=3, shard_id=1, num_samples=2)",
    "ds.GeneratorDataset(counting, ['i', 'half'])",
    "ds.GeneratorDataset(counting, ['i', 'half'], num_samples=2)",
    "ds.GeneratorDataset(ragged, 'x')",
    "ds.GeneratorDataset(Indexed(), ['x', 'y'], shuffle=False)",
    "ds.GeneratorDataset(Indexed(), ['x', 'y'], shuffle=False, num_shards=2, shard_id=1)",
    "ds.GeneratorDataset([np.ones(2), np.zeros(0)], ['x'], shuffle=False)",
    "ds.GeneratorDataset([('a', b'b')], ['text', 'bytes'])",
    *(
        f"ds.{kind}('mnist', {usage!r}, shuffle=False)"
        for kind in ("MnistDataset", "FashionMnistDataset")
        for usage in ("train", "test", None)
    ),
    "ds.KMnistDataset('mnist', 'train', shuffle=False)",
    "ds.Cifar10Dataset('cifar10', 'test', num_samples=3, shuffle=False)",
    "ds.Cifar100Dataset('cifar100', 'test', num_samples=3, shuffle=False)",
    "ds.ImageFolderDataset('pets', shuffle=False)",
    "ds.ImageFolderDataset('pets', shuffle=False, decode=True)",
    "ds.ImageFolderDataset('pets', shuffle=False, extensions=['.bmp'])",
    "ds.ImageFolderDataset('pets', shuffle=False, class_indexing={'dog': 0, 'ant': 7})",
    "ds.ImageFolderDataset('pets').get_class_indexing()",
    "ds.ImageFolderDataset('pets').num_classes()",
    "ds.TextFileDataset('lines.txt', shuffle=False)",
    "ds.CSVDataset('table.csv', shuffle=False)",
    "ds.CSVDataset('table.csv', column_defaults=[0, 0.0, ''], shuffle=False)",
    "ds.CSVDataset('words.txt', column_names=['word', 'n'], shuffle=False)",
]

SAMPLERS = [
    "numbers(sampler=ds.SequentialSampler(2, 3))",
    "numbers(sampler=ds.SequentialSampler(4))",
    "numbers(sampler=ds.SubsetSampler([5, 0, 5]))",
    "numbers(sampler=ds.SubsetSampler([5, 0, 2], num_samples=2))",
    "numbers(sampler=[6, 1])",
    "numbers(sampler=ds.DistributedSampler(3, 2, shuffle=False))",
    "numbers(sampler=ds.DistributedSampler(2, 1, shuffle=False, num_samples=2))",
    "numbers(sampler=ds.WeightedRandomSampler([0, 0, 1, 0, 0, 0, 0], 3))",
    *(
        f"sorted(int(x) for x, _ in numbers({options}))"
        for options in (
            "shuffle=True",
            "sampler=ds.RandomSampler()",
            "sampler=ds.SubsetRandomSampler([4, 1, 3])",
            "sampler=ds.WeightedRandomSampler([1, 0, 2, 0, 0, 0, 5], 3, replacement=False)",
        )
    ),
    "len(numbers(sampler=ds.RandomSampler(True, 3)))",
    "len(numbers(sampler=ds.RandomSampler(True, 30)))",
    "len(numbers(sampler=ds.WeightedRandomSampler([1] * 7, 30)))",
]

STAGES = [
    "numbers().map(lambda x: x * 2)",
    "numbers().map([np.negative, np.exp], 'y', 'z')",
    "numbers().map(lambda y, x: (x, y), ['y', 'x'])",
    "numbers().map(lambda x, y: x + y, ['x', 'y'], 'sum')",
    "numbers().map(lambda y: (y, -y), 'y', ['plus', 'minus'])",
    "numbers().map(lambda x: 1.5).map(lambda y: [1, 2], 'y')",
    "numbers().batch(3)",
    "numbers().batch(3, drop_remainder=True)",
    "numbers().batch(30)",
    "numbers().batch(2, True).batch(2)",
    "numbers().batch(lambda info: info.get_batch_num() + 1)",
    "numbers().batch(3, per_batch_map=lambda x, info: ([v + info.get_batch_num() for v in x],),"
    " input_columns=['x'])",
    "numbers().batch(3, per_batch_map=lambda y, _: (y, y), input_columns='y',"
    " output_columns=['a', 'b'])",
    "numbers(3).repeat(2).batch(4)",
    "numbers(3).batch(2).repeat(2)",
    "numbers().skip(2).take(3)",
    "numbers().take(30)",
    "numbers().skip(30)",
    "numbers().filter(lambda x: x % 2 == 0, 'x')",
    "numbers().filter(lambda x, y: x > 4)",
    "numbers().project(['y', 'x'])",
    "numbers().rename('x', 'z')",
    "numbers(2) + numbers(3)",
    "numbers(2).concat([numbers(1), numbers(1)])",
    "ds.zip((numbers(3), ds.NumpySlicesDataset([9, 8], ['z'], shuffle=False)))",
    "numbers().apply(lambda rows: rows.batch(4))",
    "numbers(4).flat_map(lambda x, y: numbers(int(x) + 1))",
    "numbers().split([0.5, 0.5], randomize=False)",
    "numbers().split([0.3, 0.3, 0.4], randomize=False)",
    "numbers().map(lambda x: x).split([2, 5], randomize=False)",
    "sorted(int(x) for x, _ in numbers().shuffle(3))",
    "ds.GeneratorDataset(ragged, 'x').padded_batch(4, pad_info={})",
    "ds.GeneratorDataset(ragged, 'x').padded_batch(2, pad_info={'x': ([3], -1)})",
    "ds.GeneratorDataset(ragged, 'x').bucket_batch_by_length(['x'], [3], [2, 2], pad_info={})",
    "ds.GeneratorDataset(ragged, 'x').bucket_batch_by_length(['x'], [3, 7], [2, 2, 2],"
    " pad_info={'x': ([None], 9)}, pad_to_bucket_boundary=True)",
]

QUESTIONS = [
    "[(type(row).__name__, row) for row in numbers(2).create_tuple_iterator()]",
    "[*numbers(2).create_tuple_iterator(['y'])]",
    "[*numbers(2).create_dict_iterator()]",
    "[*numbers(2).batch(2).create_dict_iterator(output_numpy=True)]",
    "[len([*rows]) for rows in [numbers().create_tuple_iterator(num_epochs=2)] * 2]",
    "numbers().batch(3).output_shapes(), [*map(str, numbers().output_types())]",
    "numbers().batch(3).repeat(2).get_batch_size(), numbers().repeat(2).get_repeat_count()",
    "numbers().num_classes(), numbers().batch(2).skip(1).get_dataset_size()",
    "ds.config.set_seed(7), ds.config.get_seed(), ms.set_seed(9), ds.config.get_seed()",
]

MISTAKES = [
    "ds.MnistDataset('nowhere')",
    "ds.MnistDataset('mnist', 'valid')",
    "ds.MnistDataset('pets')",
    "ds.MnistDataset(3)",
    "ds.Cifar10Dataset('mnist')",
    "ds.ImageFolderDataset('nowhere')",
    "ds.ImageFolderDataset('mnist')",
    "ds.ImageFolderDataset('damaged', decode=True)",
    "ds.ImageFolderDataset('pets', decode=1)",
    "ds.ImageFolderDataset('pets', class_indexing={'bee': 0})",
    "ds.ImageFolderDataset('pets', class_indexing=['dog'])",
    "ds.MindDataset('nowhere.mindrecord')",
    "ds.MindDataset('lines.txt')",
    "ds.TextFileDataset('nowhere.txt')",
    "ds.NumpySlicesDataset([])",
    "ds.NumpySlicesDataset(3)",
    "ds.NumpySlicesDataset(([1, 2], [1]))",
    "ds.NumpySlicesDataset(([1], [1]), ['x'])",
    "ds.GeneratorDataset(counting)",
    "ds.GeneratorDataset(3, 'x')",
    "ds.GeneratorDataset(counting, ['x', 'x'])",
    "ds.GeneratorDataset(counting, ['one'])",
    "ds.GeneratorDataset(counting, ['i', 'x'], num_shards=2, shard_id=0)",
    "ds.GeneratorDataset(ragged, 'x').batch(2)",
    "ds.MnistDataset('mnist', num_shards=2)",
    "ds.MnistDataset('mnist', num_shards=2, shard_id=2)",
    "ds.MnistDataset('mnist', num_samples=-1)",
    "ds.MnistDataset('mnist', shuffle=1)",
    "ds.MnistDataset('mnist', shuffle=True, sampler=ds.SequentialSampler())",
    "ds.MnistDataset('mnist', sampler=ds.SubsetSampler([60]))",
    "ds.MnistDataset('mnist', sampler=ds.SequentialSampler(60))",
    "ds.WeightedRandomSampler(['heavy'])",
    "numbers().batch(0)",
    "numbers().batch(2.0)",
    "numbers().batch(2, 1)",
    "numbers().shuffle(1)",
    "numbers().repeat(0)",
    "numbers().take(0)",
    "numbers().skip(-1)",
    "numbers().map(lambda x: 1 // 0)",
    "numbers().map(lambda x: x, 'z')",
    "numbers().map(lambda x: (x, x))",
    "numbers().filter(3)",
    "numbers().project(['z'])",
    "numbers().rename('x', 'y')",
    "numbers().split([3, 3])",
    "numbers().split([0.5, 0.2])",
    "numbers().zip(numbers())",
    "numbers() + numbers().rename('x', 'z')",
    "numbers().create_tuple_iterator(num_epochs=0)",
    "[[*rows] for rows in [numbers().create_tuple_iterator(num_epochs=1)] * 2]",
    "ds.config.set_seed(-1)",
]
OTHER_ERRORS = {
    "ds.DistributedSampler(2, 2)": "MindSpore finds this mistake only when it reads",
    "numbers().map(3)": "A wrong type is a TypeError",
    "mindrecord.FileWriter('a.mindrecord', 0)": "MindSpore has a class of its own",
    "mindrecord.FileWriter('b').add_schema({'x': {'type': 'int8'}})": "The same",
}

SCHEMA = {
    "label": {"type": "int32"},
    "score": {"type": "float32"},
    "name": {"type": "string"},
    "data": {"type": "bytes"},
    "ids": {"type": "int64", "shape": [-1]},
    "box": {"type": "float64", "shape": [2, 2]},
}


def records(ms, shards, reader):
    """Each side reads its own files here. tests/dataset/test_mindrecord.py exchanges them."""
    path = f"records{next(_files)}.mindrecord"
    writer = run(ms, f"mindrecord.FileWriter({path!r}, {shards})")
    writer.add_schema(SCHEMA)
    numbers = {"label": int, "score": lambda n: n / 4, "ids": lambda n: np.arange(-1, n)}
    others = {"name": "n\u00e9{}".format, "data": lambda n: bytes([n, 0, 7])}
    makers = numbers | others | {"box": lambda n: np.eye(2) * n}
    writer.write_raw_data([{name: make(n) for name, make in makers.items()} for n in range(5)])
    writer.commit()
    return run(ms, reader.format(repr(path if shards == 1 else f"{path}0")))


ROWS = [
    *(Value(run, source) for source in SOURCES + SAMPLERS + STAGES + QUESTIONS),
    *(Raises(run, source) for source in MISTAKES),
    *(Raises(run, source, differs=reason) for source, reason in OTHER_ERRORS.items()),
    Value(
        run, "ds.NumpySlicesDataset([[0.5], [3]], shuffle=False)", differs="A column has one type"
    ),
    Value(records, 1, "ds.MindDataset({}, shuffle=False)"),
    Value(records, 1, "ds.MindDataset([{}], ['name', 'ids'], shuffle=False)"),
    # Which rows MindSpore deals to which shard varies from run to run.
    Value(records, 2, "sorted(int(n) for (n,) in ds.MindDataset({}, ['label']))"),
    Value(records, 1, "ds.MindDataset({}, ['label'], shuffle=False, num_shards=2, shard_id=1)"),
    Value(records, 1, "[*mindrecord.FileReader({}).get_next()]"),
    Value(
        run,
        "numbers().batch(2).save('s.mindrecord') or ds.MindDataset('s.mindrecord', shuffle=False)",
    ),
    Value(
        run,
        "ds.ImageFolderDataset('strays', shuffle=False)",
        differs="hidden files, and those that are no image by their name, are passed over",
    ),
]
