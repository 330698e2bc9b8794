"""Built-in transforms, against NumPy and against what MindSpore 2.10 gives."""

import zlib
from importlib import import_module

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import sporeling as ms
import sporeling.dataset as ds
from sporeling.dataset import transforms, vision
from sporeling.dataset.vision import Border, Inter

IMAGES = np.random.default_rng(0).integers(0, 256, (150, 5, 6, 3), "u1")
MEAN, STD = np.float32([1, 2, 3]), np.float32([4, 5, 6])


def mapped(data, operations, source=ds.NumpySlicesDataset):
    dataset = source(data, "x", shuffle=False).map(operations).batch(len(data))
    return next(dataset.create_tuple_iterator(output_numpy=True))[0]


@pytest.mark.parametrize(
    "transform, reference",
    [
        (vision.Rescale(0.5, -1), lambda x: x.astype("f4") / 2 - 1),
        (vision.Normalize([1, 2, 3], (4, 5, 6)), lambda x: (x - MEAN) / STD),
        (vision.Normalize([1], [4]), lambda x: (x.astype("f4") - 1) / 4),
        (vision.HWC2CHW(), lambda x: x.transpose(2, 0, 1)),
        (vision.ToTensor(), lambda x: x.transpose(2, 0, 1).astype("f4") / 255),
        (vision.CenterCrop((2, 9)), lambda x: np.pad(x[1:3], [(0, 0), (2, 1), (0, 0)])),
        (vision.RandomHorizontalFlip(1), lambda x: x[:, ::-1]),
        (vision.RandomHorizontalFlip(0), lambda x: x),
        (vision.Resize(10, Inter.NEAREST), lambda x: x.repeat(2, 0).repeat(2, 1)),
        (
            vision.RandomCrop((9, 8), (1, 2), fill_value=7),
            lambda x: np.pad(x, [(2, 2), (1, 1), (0, 0)], constant_values=7),
        ),
        (
            vision.RandomCrop((8, 9), (1, 0, 2, 3), padding_mode=Border.REFLECT),
            lambda x: np.pad(x, [(0, 3), (1, 2), (0, 0)], "reflect"),
        ),
        (transforms.TypeCast(ms.float16), lambda x: x.astype("f2")),
        (
            transforms.Compose([vision.HWC2CHW(), abs, vision.py_transforms.Normalize(MEAN, STD)]),
            lambda x: ((x - MEAN) / STD).transpose(2, 0, 1),
        ),
    ],
)
def test_one_image_a_chunk_and_a_batch_agree_with_numpy(transform, reference):
    expected = np.stack([reference(image) for image in IMAGES])
    batched = mapped(IMAGES.reshape(30, 5, 5, 6, 3), transform).reshape(expected.shape)
    for result in (np.stack([*map(transform, IMAGES)]), mapped(IMAGES, transform), batched):
        assert result.dtype == expected.dtype
        assert_allclose(result, expected, rtol=1e-6)


@pytest.mark.parametrize(
    "dtype, shape, size, new_shape, checksums",
    [
        ("u1", (28, 28, 1), (32, 32), (32, 32, 1), [0x71A8185A, 0xFDC0192D]),
        ("u1", (32, 32, 3), (16, 16), (16, 16, 3), [0x5C3338CB, 0x19A54408]),
        ("u1", (7, 9, 3), (20, 13), (20, 13, 3), [0xC2ACBCBE, 0x971D1A29]),
        ("u1", (40, 33), (11, 17), (11, 17), [0x2B6936E8, 0xA53E7C7F]),
        ("u1", (1, 1, 1), (3, 2), (3, 2, 1), [0x76E71DE6, 0x76E71DE6]),
        ("u1", (2, 7, 3, 3), 4, (2, 9, 4, 3), [0xE49ED962, 0xC16E5B82]),
        ("u1", (32, 32, 3), 224, (224, 224, 3), [0x81B6678D, 0x9F716A9E]),
        ("u2", (7, 9, 3), (20, 13), (20, 13, 3), [0x6BBA29B6, 0xB717A570]),
    ],
)
def test_resize_gives_the_bytes_that_mindspore_does(dtype, shape, size, new_shape, checksums):
    image = np.random.default_rng(0).integers(0, 256, shape).astype(dtype)
    for interpolation, checksum in zip((Inter.BILINEAR, Inter.NEAREST), checksums, strict=True):
        resized = vision.Resize(size, interpolation)(image)
        assert (resized.shape, resized.dtype) == (new_shape, image.dtype)
        assert zlib.crc32(resized.tobytes()) == checksum


@pytest.mark.parametrize("dtype, tolerance", [("f4", 1e-3), ("f8", 1e-3), ("i2", 0.501), ("u1", 1)])
@pytest.mark.parametrize("size", [(13, 4), (2, 17)])
def test_bilinear_resize_interpolates_between_pixel_centres(dtype, tolerance, size):
    def along(line, count):
        places = (np.arange(count) + 0.5) * len(line) / count - 0.5
        return np.interp(places, np.arange(len(line)), line)

    expected = np.apply_along_axis(
        along, 2, np.apply_along_axis(along, 1, IMAGES, size[0]), size[1]
    )
    assert_allclose(mapped(IMAGES.astype(dtype), vision.Resize(size)), expected, atol=tolerance)


def test_random_transforms_reach_every_outcome_however_rows_arrive():
    images = np.tile(np.arange(12).reshape(3, 4), (300, 1, 1))
    augment = [vision.RandomCrop(2), vision.RandomHorizontalFlip()]
    results = mapped(images, augment)
    assert_array_equal(results, mapped(images, augment, ds.GeneratorDataset))
    windows = [images[0, y : y + 2, x : x + 2] for y in range(2) for x in range(3)]
    assert {r.tobytes() for r in results} == {w[:, ::s].tobytes() for w in windows for s in (1, -1)}
    ds.config.set_seed(1)
    assert (results != mapped(images, augment)).any()


def test_transforms_leave_their_input_alone():
    images = IMAGES.astype("f4")
    for transform in (
        vision.Rescale(2, 1),
        vision.Normalize([1], [2]),
        vision.RandomHorizontalFlip(1),
    ):
        transform(images[0])
        mapped(images, transform)
    assert_array_equal(images, IMAGES)


def test_one_hot():
    labels = np.array([2, 0], "u4")
    assert_array_equal(
        mapped(labels, transforms.OneHot(3)), np.eye(3, dtype="u4")[labels], strict=True
    )
    assert_allclose(transforms.OneHot(4, 0.1)([1]), [0.025, 0.925, 0.025, 0.025])


def test_a_subclass_that_defines_its_call_gets_each_row():
    class Corner(vision.HWC2CHW):
        def __call__(self, image):
            return super().__call__(image)[:, 0, 0]

    assert_array_equal(mapped(IMAGES, Corner()), IMAGES[:, 0, 0])


@pytest.mark.parametrize(
    "path, name",
    [
        ("vision.c_transforms", "Resize"),
        ("vision.py_transforms", "ToTensor"),
        ("transforms.c_transforms", "TypeCast"),
        ("transforms.py_transforms", "Compose"),
        ("transforms.vision", "Inter"),
        ("transforms.vision.c_transforms", "Rescale"),
        ("transforms.vision.py_transforms", "HWC2CHW"),
        ("engine", "MnistDataset"),
    ],
)
def test_old_paths_give_the_same_objects(path, name):
    current = vars(ds) | vars(transforms) | vars(vision)
    assert getattr(import_module(f"sporeling.dataset.{path}"), name) is current[name]


@pytest.mark.parametrize(
    "call, kind, message",
    [
        (lambda: vision.Rotate(8, Inter.AREA), NotImplementedError, "AREA"),
        (lambda: vision.Resize(0), ValueError, "'size'"),
        (lambda: vision.Resize((1, 2, 3)), TypeError, "an int or 2 ints"),
        (lambda: vision.Resize(8)(np.ones((2, 2), "i8")), RuntimeError, "not Int64"),
        (lambda: vision.Resize(2**24)(IMAGES[0]), RuntimeError, "no room|too large"),
        (lambda: vision.Resize(8)(np.ones((0, 2))), RuntimeError, "needs an image"),
        (lambda: vision.HWC2CHW()(np.ones(3)), RuntimeError, r"shape \(3,\)"),
        (lambda: vision.Normalize([0], [0]), ValueError, "'std'"),
        (lambda: vision.Normalize([0, 0], [1, 1])(IMAGES[0]), RuntimeError, "3 channels"),
        (lambda: vision.RandomCrop(6)(IMAGES[0]), RuntimeError, "does not fit"),
        (lambda: transforms.OneHot(3)(3), RuntimeError, "label 3"),
    ],
)
def test_bad_input_names_its_cause(call, kind, message):
    with pytest.raises(kind, match=message):
        call()
