"""MNIST and CIFAR-10 files, as people have them and as they break."""

import gzip
import struct

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from sporeling.dataset import Cifar10Dataset, FashionMnistDataset, MnistDataset

_rng = np.random.default_rng(0)
IMAGES, LABELS = _rng.integers(0, 256, (7, 28, 28), "u1"), _rng.integers(0, 10, 7, "u1")
PLANES = _rng.integers(0, 256, (7, 3, 32, 32), "u1")


def idx(array, shape=None):
    shape = shape or array.shape
    return struct.pack(f">HBB{len(shape)}I", 0, 8, len(shape), *shape) + array.tobytes()


def cifar(rows):
    return np.column_stack([LABELS, PLANES.reshape(7, -1)])[rows].tobytes()


def write(folder, files):
    for name, contents in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(contents)
    return folder


def mnist(part="train", rows=slice(None), name="{}-{}-idx{}-ubyte", pack=bytes):
    return {
        name.format(part, "images", 3): pack(idx(IMAGES[rows])),
        name.format(part, "labels", 1): pack(idx(LABELS[rows])),
    }


def read(dataset):
    (columns,) = dataset.batch(100).create_tuple_iterator(output_numpy=True)
    return columns


@pytest.mark.parametrize(
    "name, pack",
    [
        ("{}-{}-idx{}-ubyte", bytes),
        ("{}-{}.idx{}-ubyte", bytes),
        ("{}-{}-idx{}-ubyte.gz", gzip.compress),
        ("{}-{}-idx{}-ubyte.gz", bytes),
        ("{}-{}-idx{}-ubyte", gzip.compress),
        ("{}-{}-idx{}-ubyte.gz", lambda raw: gzip.compress(raw[:9]) + gzip.compress(raw[9:])),
        ("MNIST/raw/{}-{}-idx{}-ubyte", bytes),
        ("{0}-{1}-idx{2}-ubyte/{0}-{1}-idx{2}-ubyte", bytes),
    ],
)
def test_mnist_under_any_name_gzipped_or_not(tmp_path, name, pack):
    folder = write(tmp_path / "mes données", mnist(name=name, pack=pack))
    images, labels = read(MnistDataset(folder, shuffle=False))
    assert_array_equal(images, IMAGES[..., None], strict=True)
    assert_array_equal(labels, LABELS.astype("u4"), strict=True)


@pytest.mark.parametrize(
    "usage, rows", [("train", slice(2, None)), ("test", slice(2)), (None, slice(None))]
)
def test_usage_chooses_the_files(tmp_path, usage, rows):
    write(tmp_path / "train", mnist("train", slice(2, None)))
    write(tmp_path / "train", mnist("train", slice(2, None), "{}-{}-idx{}-ubyte.gz", gzip.compress))
    write(tmp_path / "test", mnist("t10k", slice(2)))
    dataset = FashionMnistDataset(str(tmp_path), usage, shuffle=False)
    assert len(dataset) == len(LABELS[rows])
    assert_array_equal(read(dataset)[0][..., 0], IMAGES[rows])


@pytest.mark.parametrize("usage, rows", [("train", slice(5)), ("test", slice(5, 7)), ("all", ...)])
def test_cifar_has_its_channels_last(tmp_path, usage, rows):
    files = {
        "data_batch_1.bin": cifar(slice(3)),
        "data_batch_2.bin": gzip.compress(cifar(slice(3, 5))),
        "test_batch.bin": cifar(slice(5, 7)),
        "batches.meta.txt": b"airplane",
    }
    write(tmp_path / "cifar-10-batches-bin", files)
    images, labels = read(Cifar10Dataset(tmp_path, usage, shuffle=False))
    assert_array_equal(images, PLANES[rows].transpose(0, 2, 3, 1), strict=True)
    assert_array_equal(labels, LABELS[rows].astype("u4"), strict=True)


PACKED = gzip.compress(idx(IMAGES))


@pytest.mark.parametrize(
    "contents, reason",
    [
        (b"", "it is empty"),
        (b"\0", "cut off inside its header"),
        (idx(IMAGES)[:10], "cut off inside its header"),
        (idx(IMAGES)[:-1], r"cut off: its header promises the shape \(7, 28, 28\)"),
        (idx(IMAGES) + b"\0", "holds more than"),
        (idx(IMAGES, (2**32 - 1,) * 3), "cut off"),
        (gzip.compress(idx(IMAGES, (2**32 - 1, 28, 28))), "cut off"),
        (idx(IMAGES[:0]), "holds no data"),
        (PACKED[:-4], "cut off inside its gzip stream"),
        (PACKED[:-8] + bytes(4) + PACKED[-4:], "gzip stream is damaged"),
        (b"<!DOCTYPE html><title>404</title>", "not an IDX file"),
        (b"\0\0\x0d" + idx(IMAGES)[3:], "not unsigned bytes"),
        (idx(LABELS), "rank 1, not 3"),
        (idx(IMAGES.reshape(7, 14, 56)), r"not \(28, 28\)"),
        (idx(IMAGES[:6]), "has 6 images, but .* has 7 labels"),
    ],
    ids=lambda value: value if isinstance(value, str) else len(value),
)
def test_a_bad_mnist_file_is_named(tmp_path, contents, reason):
    write(tmp_path, mnist() | {"train-images-idx3-ubyte": contents})
    for use in (len, list):
        with pytest.raises(RuntimeError, match=f"train-images-idx3-ubyte.*{reason}"):
            use(MnistDataset(tmp_path))


@pytest.mark.parametrize(
    "contents, reason",
    [
        (b"", "it is empty"),
        (gzip.compress(b""), "it is empty"),
        (cifar(...)[:-1], "cut off inside record 7"),
        (b"\x80\x02}q" * 3073, "not in CIFAR-10's binary format"),
    ],
    ids=lambda value: value if isinstance(value, str) else len(value),
)
def test_a_bad_cifar_file_is_named(tmp_path, contents, reason):
    with pytest.raises(RuntimeError, match=f"test_batch.bin.*{reason}"):
        list(Cifar10Dataset(write(tmp_path, {"test_batch.bin": contents})))


def test_missing_and_ambiguous_files(tmp_path):
    with pytest.raises(ValueError, match=r"no folder .*absent"):
        MnistDataset(tmp_path / "absent")
    write(tmp_path / "digits", mnist())
    with pytest.raises(RuntimeError, match="no files for usage='test'"):
        len(MnistDataset(tmp_path, "test"))
    with pytest.raises(RuntimeError, match="not the Python one"):
        len(Cifar10Dataset(tmp_path))
    write(tmp_path / "fashion", mnist())
    with pytest.raises(RuntimeError, match=r"Both .*digits.* and .*fashion"):
        len(MnistDataset(tmp_path))
    (tmp_path / "digits/train-labels-idx1-ubyte").unlink()
    with pytest.raises(RuntimeError, match="no train-labels file"):
        len(MnistDataset(tmp_path / "digits"))
