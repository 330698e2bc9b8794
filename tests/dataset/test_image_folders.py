"""Folders of images as people save them, and the transforms that need Pillow or colours."""

import colorsys

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image, ImageEnhance

import sporeling.dataset as ds
from sporeling.dataset import transforms, vision


def rows(dataset):
    return list(dataset.create_tuple_iterator(output_numpy=True))


@pytest.fixture
def photo(rng):
    return rng.integers(0, 256, (12, 16, 3), np.uint8)


@pytest.fixture
def folder(tmp_path):
    red = Image.new("RGB", (6, 4), (200, 0, 0))
    files = {
        "ant/a.PNG": red,
        "ant/b.png": red.quantize(),
        "ant/c.png": Image.new("RGBA", (6, 4), (200, 0, 0, 9)),
        "ant/d.JPEG": red.convert("CMYK"),
        "bee é/e.png": Image.new("L", (6, 4), 70),
        "bee é/f.png": Image.fromarray(np.full((4, 6), 70 * 257, np.uint16)),
        ".ipynb_checkpoints/g.png": red,
    }
    for name, image in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        image.save(tmp_path / name)
    for stray in ".DS_Store", "ant/.DS_Store", "ant/._a.PNG", "ant/Thumbs.db", "README.txt":
        (tmp_path / stray).write_bytes(b"\0stray")
    return tmp_path


@pytest.mark.parametrize("decodes_itself", [True, False])
def test_every_kind_of_image_becomes_rgb_and_strays_are_passed_over(folder, decodes_itself):
    dataset = ds.ImageFolderDataset(folder, shuffle=False, decode=decodes_itself)
    dataset = dataset if decodes_itself else dataset.map(vision.Decode(), "image")
    images, labels = rows(dataset.batch(6))[0]
    assert_array_equal(labels, np.int32([0, 0, 0, 0, 1, 1]), strict=True)
    assert images.shape == (6, 4, 6, 3) and images.dtype == np.uint8
    assert_allclose(images[:, 0, 0], [[200, 0, 0]] * 4 + [[70] * 3] * 2, atol=2)
    assert (dataset.num_classes(), dataset.get_class_indexing()) == (2, {"ant": 0, "bee é": 1})


def test_classes_and_extensions_can_be_chosen(folder):
    dataset = ds.ImageFolderDataset(folder, extensions=[".jpeg"], class_indexing={"ant": 7})
    ((data, label),) = rows(dataset)
    assert (data.tobytes(), label) == ((folder / "ant/d.JPEG").read_bytes(), 7)
    with pytest.raises(RuntimeError, match="Did you mean 'ant'"):
        ds.ImageFolderDataset(folder, class_indexing={"ants": 0})
    with pytest.raises(RuntimeError, match="subfolder of their own"):
        ds.ImageFolderDataset(folder / "ant")


@pytest.mark.parametrize("kept", [0, 20, 50])
def test_a_damaged_image_is_reported_with_its_path(folder, kept):
    damaged = folder / "ant/a.PNG"
    damaged.write_bytes(damaged.read_bytes()[:kept])
    later = ds.ImageFolderDataset(folder).shuffle(4).map(vision.RandomCropDecodeResize(4))
    for dataset in ds.ImageFolderDataset(folder, decode=True), later:
        with pytest.raises(RuntimeError, match=r"ant/a\.PNG' cannot be decoded"):
            rows(dataset)


def test_a_pillow_image_stays_one_within_a_map(photo):
    steps = [vision.ToPIL(), vision.Resize(6), vision.HorizontalFlip(), lambda x: x.convert("L")]
    ((result,),) = rows(ds.NumpySlicesDataset(photo[None]).map([*steps, vision.ToTensor()]))
    expected = np.array(Image.fromarray(photo).resize((8, 6), Image.BILINEAR).convert("L"))
    assert_allclose(result, expected[None, :, ::-1] / 255, rtol=1e-6)


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (vision.AdjustBrightness, ImageEnhance.Brightness),
        (vision.AdjustContrast, ImageEnhance.Contrast),
        (vision.AdjustSaturation, ImageEnhance.Color),
    ],
)
def test_colours_change_as_in_pillow(photo, ours, theirs):
    assert_allclose(ours(1.4)(photo), np.array(theirs(Image.fromarray(photo)).enhance(1.4)), atol=1)


def test_hue_turns_as_in_colorsys(photo):
    def turned(pixel):
        hue, *rest = colorsys.rgb_to_hsv(*pixel)
        return colorsys.hsv_to_rgb((hue - 0.3) % 1, *rest)

    expected = np.apply_along_axis(turned, 2, photo.astype(float))
    assert_allclose(vision.RandomColorAdjust(hue=(-0.3, -0.3))(photo), expected, atol=0.51)


def test_geometry(photo):
    assert_array_equal(vision.Rotate(90, expand=True)(photo), np.rot90(photo))
    assert_array_equal(vision.VerticalFlip()(photo), photo[::-1])
    assert_array_equal(vision.Crop((2, 3), (4, 5))(photo), photo[2:6, 3:8])
    assert_array_equal(vision.Pad((1, 2))(photo), np.pad(photo, [(2, 2), (1, 1), (0, 0)]))
    halved = photo.reshape(6, 2, 8, 2, 3).mean((1, 3))
    assert_allclose(vision.Resize(6, vision.Inter.AREA)(photo), halved, atol=0.5)
    assert_array_equal(vision.Resize(12, vision.Inter.BICUBIC)(photo), photo)
    whole = vision.RandomResizedCrop((12, 16), scale=(1, 1), ratio=(4 / 3, 4 / 3))
    assert_array_equal(whole(photo), photo)


def test_random_regions_follow_the_seed_and_their_bounds(photo):
    erase = vision.RandomErasing(1.0, scale=(0.25, 0.25), ratio=(4 / 3, 4 / 3), value=-1)
    steps = [transforms.RandomApply([vision.CutOut(4)], 1.0), vision.ToTensor(), erase]
    dataset = ds.NumpySlicesDataset(np.stack([photo] * 8)).map(steps).batch(8)
    (first,), (again,) = rows(dataset)[0], rows(dataset)[0]
    assert_array_equal(first, again)
    assert (first == -1).sum((1, 2, 3)).tolist() == [3 * 6 * 8] * 8
    assert len({image.tobytes() for image in first}) == 8
