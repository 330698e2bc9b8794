"""The arrays, files and sources that the rows about datasets and transforms read."""

import functools
import importlib
import io
from pathlib import Path

import numpy as np
from PIL import Image

_y, _x = np.mgrid[:13, :18]
PHOTO = np.uint8(
    np.dstack([np.sin(_x / 3 + _y / 5), np.cos(_y / 2), np.sin(_x * _y / 40)]) * 110 + 128
)
WORDS = ["the", "cat", "sat", "un", "##able", "##s", "[UNK]"]


class Indexed:
    def __len__(self):
        return 7

    def __getitem__(self, at):
        return np.float32([at, -at]), at % 3


def counting():
    for number in range(7):
        yield number, number / 2


def ragged():
    for size in 3, 1, 5, 2, 4, 1:
        yield (np.arange(1, size + 1, dtype=np.int32),)


def encoded(image, format):
    file = io.BytesIO()
    image.save(file, format)
    return np.frombuffer(file.getvalue(), np.uint8)


@functools.cache
def write_files():
    """Into the working folder, which each side has to itself."""
    rng, photo = np.random.default_rng(0), Image.fromarray(PHOTO)
    files = {
        "pets/dog/b.png": encoded(photo, "PNG"),
        "pets/dog/A.PNG": encoded(photo.convert("L"), "PNG"),
        "pets/cat/palette.png": encoded(photo.quantize(16), "PNG"),
        "pets/cat/clear.png": encoded(Image.fromarray(np.dstack([PHOTO, PHOTO[..., 0]])), "PNG"),
        "pets/ant/c.bmp": encoded(photo, "BMP"),
        "strays/a/one.png": encoded(photo, "PNG"),
        "strays/a/.DS_Store": b"\0\0\0\1Bud1",
        "damaged/a/cut.png": encoded(photo, "PNG")[:60],
        "lines.txt": "one two\n\n  three \nvier f\u00fcnf".encode(),
        "table.csv": b'n,x,name\n1,0.5,"a, b"\n2,-3,c\n',
        "words.txt": b"a,1\nb,2\nc,3\n",
    }
    for part, count in ("train", 4), ("t10k", 2):
        for kind, shape in ("images-idx3", (count, 28, 28)), ("labels-idx1", (count,)):
            header = bytes([0, 0, 8, len(shape)]) + np.array(shape, ">u4").tobytes()
            body = rng.integers(0, 10, shape, np.uint8).tobytes()
            files[f"mnist/{part}-{kind}-ubyte"] = header + body
    # MindSpore reads 10,000 rows from each of CIFAR's test files, whatever its size.
    files["cifar10/test_batch.bin"] = rng.integers(0, 10, (10_000, 3073), np.uint8)
    files["cifar100/test.bin"] = rng.integers(0, 10, (10_000, 3074), np.uint8)
    for name, contents in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(bytes(contents))


def run(ms, source):
    """The value of `source`. A dataset is read, and a Pillow image becomes an array."""
    write_files()
    ds = importlib.import_module("mindspore.dataset")
    names = {name: getattr(ds, name) for name in ("text", "transforms", "vision")}
    names |= {"ms": ms, "ds": ds, "Inter": ds.vision.Inter, "Border": ds.vision.Border}
    names |= {"mindrecord": importlib.import_module("mindspore.mindrecord")}
    names["pil"], names["vocab"] = Image.fromarray(PHOTO), ds.text.Vocab.from_list(WORDS)
    names["numbers"] = lambda count=7, **options: ds.NumpySlicesDataset(
        {"x": np.arange(count), "y": np.arange(count, dtype="f") / 2},
        **{"shuffle": None if "sampler" in options else False} | options,
    )
    return _read(eval(source, globals() | names), ds.Dataset)


def _read(value, dataset_class):
    if isinstance(value, tuple):
        return [_read(each, dataset_class) for each in value]
    if isinstance(value, Image.Image):
        return {"Pillow image": np.array(value)}
    if not isinstance(value, dataset_class):
        return value
    rows = value.create_tuple_iterator(num_epochs=1, output_numpy=True)
    rows = [[np.array(column) for column in row] for row in rows]
    return {"rows": rows, "names": value.get_col_names(), "size": value.get_dataset_size()}
