"""Level tables and the blur against Pillow, BERT's tokenizer, and the rarer sources and stages."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image, ImageOps

import sporeling.dataset as ds
from sporeling.dataset import text, transforms, vision

PHOTO = np.random.default_rng(0).integers(30, 200, (9, 12, 3), np.uint8)


@pytest.mark.parametrize(
    ("transform", "reference"),
    [
        (vision.Invert(), ImageOps.invert),
        (vision.RandomInvert(0.0), Image.Image.copy),
        (vision.Posterize(2), lambda image: ImageOps.posterize(image, 2)),
        (vision.Solarize((100, 255)), lambda image: ImageOps.solarize(image, 100)),
        (vision.AutoContrast(5.0), lambda image: ImageOps.autocontrast(image, 5)),
        (vision.RandomGrayscale(1.0), lambda image: image.convert("L").convert("RGB")),
        (vision.AdjustGamma(2), lambda image: image.point(lambda level: round(level**2 / 255))),
    ],
)
def test_levels_change_as_in_pillow(transform, reference):
    assert_allclose(transform(PHOTO), reference(Image.fromarray(PHOTO)), atol=1)


def test_equalizing_spreads_four_levels_evenly():
    assert vision.Equalize()(np.uint8([[7, 9], [10, 50]])).tolist() == [[0, 85], [170, 255]]


def test_a_blurred_point_is_the_kernel():
    point = np.pad(np.float32([[1]]), 3)
    across = np.exp(-0.5 * np.arange(-2, 3) ** 2)
    assert_allclose(vision.GaussianBlur((5, 1), 1)(point)[3, 1:6], across / across.sum(), 1e-6)


def test_a_pillow_image_is_cropped_about_the_rounded_middle_and_composed_into_a_tuple():
    (cropped,) = transforms.Compose([vision.ToPIL(), vision.CenterCrop((6, 9))])(PHOTO)
    assert_array_equal(cropped, PHOTO[2:8, 2:11])
    assert_array_equal(transforms.Compose([vision.CenterCrop((6, 9))])(PHOTO), PHOTO[1:7, 1:10])


def test_a_sentence_becomes_bert_s_inputs():
    vocab = text.Vocab.from_list(["[PAD]", "[UNK]", "[SEP]", "cafe", "##s", ",", "\u4e2d"])
    steps = [text.BertTokenizer(vocab, lower_case=True), text.Lookup(vocab), transforms.PadEnd([8])]
    rows = ds.NumpySlicesDataset(["Caf\u00e9s,\tx[SEP]\u4e2d"], "ids").map(steps)
    rows = rows.map(transforms.Duplicate(), "ids", ["ids", "mask"])
    ((ids, mask),) = rows.map(transforms.Mask(transforms.Relational.NE, 0), "mask")
    assert ids.tolist() == [3, 4, 5, 1, 2, 6, 0, 0] and mask.tolist() == [True] * 6 + [False] * 2


def test_batches_may_grow_and_rows_may_become_datasets():
    rows = ds.NumpySlicesDataset([1, 2, 3], shuffle=False)
    rows = rows.flat_map(lambda n: ds.NumpySlicesDataset(np.full(n, n), shuffle=False))
    batches = rows.batch(lambda info: 2 + info.get_batch_num(), drop_remainder=True)
    assert [x.tolist() for (x,) in batches] == [[1, 2], [2, 3, 3]] and len(batches) == 2
    with pytest.raises(AttributeError, match="'device_que': Sporeling does not provide it"):
        batches.device_que()


def test_cifar100_has_two_labels_and_a_cut_file_is_named(tmp_path):
    planes = np.arange(3072).astype(np.uint8)
    (tmp_path / "test.bin").write_bytes(bytes([19, 99, *planes]))
    ((image, coarse, fine),) = ds.Cifar100Dataset(tmp_path)
    assert (int(coarse), int(fine)) == (19, 99)
    assert_array_equal(image.asnumpy(), planes.reshape(3, 32, 32).transpose(1, 2, 0))
    (tmp_path / "train.bin").write_bytes(bytes(3000))
    with pytest.raises(RuntimeError, match=r"train\.bin' is cut off"):
        len(ds.Cifar100Dataset(tmp_path))
