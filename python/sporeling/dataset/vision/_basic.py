"""Transforms that treat many images at once, and what all image transforms share."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from sporeling import _checks
from sporeling.dataset._chunks import Array, as_row
from sporeling.dataset._transform import Transform, is_image
from sporeling.dataset.transforms.transforms import TypeCast, numpy_type
from sporeling.dataset.vision import _pillow, _resampling
from sporeling.dataset.vision.utils import Border, Inter

Size = int | Sequence[int]
Random = np.random.Generator


class OnOneImage(Transform):
    """Sees each row as one image with channels last. A Pillow image stays one."""

    def _row(self, data: Any, random: Random) -> Any:
        (image,) = as_row([data])
        _require_images(image[None])
        if image.ndim > 3:
            return np.stack([self._row(each, random) for each in image])
        result = self._on_image(image.reshape(*image.shape[:2], -1), random)
        if is_image(data):
            return _pillow.as_image(result)
        return result[..., 0] if image.ndim == 2 and result.shape[2] == 1 else result

    def _on_image(self, image: Array, random: Random) -> Array:
        raise NotImplementedError


class _OnImages(Transform):
    """Sees each row as some images with channels last, whatever its rank."""

    def _row(self, data: Any, random: Random) -> Any:
        result = super()._row(data, random)
        return _pillow.as_image(result) if is_image(data) and result.dtype == np.uint8 else result

    def _apply(self, rows: Array, random: Random) -> Array:
        _require_images(rows)
        whole = rows[..., None] if rows.ndim == 3 else rows
        result = self._on_images(whole.reshape(len(rows), -1, *whole.shape[-3:]), random)
        result = result.reshape(*whole.shape[:-3], *result.shape[-3:])
        return result[..., 0] if rows.ndim == 3 else result

    def _on_images(self, images: Array, random: Random) -> Array:
        """Takes and gives the shape (rows, images in a row, height, width, channels)."""
        raise NotImplementedError


class Rescale(Transform):
    """Gives `image * rescale + shift` in float32."""

    def __init__(self, rescale: float, shift: float) -> None:
        self.rescale = _checks.number("Rescale", "rescale", rescale)
        self.shift = _checks.number("Rescale", "shift", shift)

    def _apply(self, rows: Array, random: Random) -> Array:
        result = rows.astype(np.float32, copy=False)
        result *= np.float32(self.rescale)
        if self.shift:
            result += np.float32(self.shift)
        return result


class Normalize(_OnImages):
    """Gives `(image - mean) / std` in float32, with one value for each channel or one for all."""

    def __init__(self, mean: Sequence[float], std: Sequence[float], is_hwc: bool = True) -> None:
        for name, values in (("mean", mean), ("std", std)):
            if not isinstance(values, list | tuple | np.ndarray):
                raise _checks.wrong_type("Normalize", name, "a list or a tuple", values)
        self.mean = [_checks.number("Normalize", "mean", value) for value in mean]
        self.std = [_checks.number("Normalize", "std", value, 0, exclusive=True) for value in std]
        self.is_hwc = _checks.instance("Normalize", "is_hwc", is_hwc, bool)
        if len(mean) != len(std) or not self.mean:
            raise ValueError(f"For 'Normalize', there are {len(mean)} means but {len(std)} stds.")

    def _apply(self, rows: Array, random: Random) -> Array:
        if rows.ndim == 3 and not self.is_hwc:
            return super()._apply(rows[:, None], random)[:, 0]
        return super()._apply(rows, random)

    def _on_images(self, images: Array, random: Random) -> Array:
        channels = images.shape[-1 if self.is_hwc else -3]
        if len(self.mean) not in (1, channels):
            raise ValueError(
                f"it has {len(self.mean)} means, but an image of shape {images.shape[2:]} has "
                f"{channels} channels with is_hwc={self.is_hwc}"
            )
        mean, std = np.array([self.mean, self.std], np.float32)
        if not self.is_hwc:
            mean, std = mean[:, None, None], std[:, None, None]
        elif len(mean) > 1:  # NumPy's inner loop is slow over a few channels, and fast over a line.
            mean, std = (np.tile(values, (images.shape[-2], 1)) for values in (mean, std))
        result = images.astype(np.float32, copy=False)
        result -= mean
        result /= std
        return result


class HWC2CHW(Transform):
    """Moves the channels to the front. An image without that axis stays as it is."""

    def _apply(self, rows: Array, random: Random) -> Array:
        _require_images(rows)
        return rows if rows.ndim == 3 else np.ascontiguousarray(np.moveaxis(rows, -1, -3))


class ToTensor(HWC2CHW):
    """Divides by 255, and moves the channels to the front."""

    def __init__(self, output_type: Any = np.float32) -> None:
        self.output_type = numpy_type("ToTensor", "output_type", output_type)

    def _apply(self, rows: Array, random: Random) -> Array:
        planes = super()._apply(rows[..., None] if rows.ndim == 3 else rows, random)
        exact = np.promote_types(self.output_type, np.float32)
        return np.asarray(np.multiply(planes, 1 / 255, dtype=exact), self.output_type)


class ToType(TypeCast):
    """Converts to `data_type`."""


class Resize(_OnImages):
    """Resizes to (height, width). One number sets the shorter side.

    A Pillow image is antialiased, as Pillow does it. An array is so only with `AREA`, `PILCUBIC`
    or `ANTIALIAS`.
    """

    def __init__(self, size: Size, interpolation: Inter = Inter.BILINEAR) -> None:
        self.size = read_size("Resize", size)
        self.interpolation = _checks.instance("Resize", "interpolation", interpolation, Inter)
        self._keeps_ratio = not isinstance(size, list | tuple)

    def _row(self, data: Any, random: Random) -> Any:
        if not is_image(data):
            return super()._row(data, random)
        size = self._size_for(data.height, data.width)
        return data.resize(size[::-1], _resampling.pillow_filter(self.interpolation))

    def _on_images(self, images: Array, random: Random) -> Array:
        flat = images.reshape(-1, *images.shape[2:])
        return _resampling.resize(flat, self._size_for(*images.shape[2:4]), self.interpolation)

    def _size_for(self, height: int, width: int) -> tuple[int, int]:
        side, shorter = self.size[0], min(height, width)
        return (
            (side * height // shorter, side * width // shorter) if self._keeps_ratio else self.size
        )


class Crop(_OnImages):
    """Cuts out `size` from the corner `coordinates`, which are (top, left)."""

    def __init__(self, coordinates: Sequence[int], size: Size) -> None:
        self.coordinates = read_ints("Crop", "coordinates", coordinates, (1, 2), 0)
        self.size = read_size("Crop", size)

    def _on_images(self, images: Array, random: Random) -> Array:
        (top, left), (height, width) = self.coordinates, self.size
        if top + height > images.shape[2] or left + width > images.shape[3]:
            raise ValueError(f"the region reaches past an image of {images.shape[2:4]}")
        return images[:, :, top : top + height, left : left + width]


class Pad(_OnImages):
    """`padding` is one number, (left and right, top and bottom), or (left, top, right, bottom)."""

    def __init__(
        self,
        padding: Size,
        fill_value: int | Sequence[int] = 0,
        padding_mode: Border = Border.CONSTANT,
    ) -> None:
        self.padding = read_ints("Pad", "padding", padding, (1, 2, 4), 0)
        self.fill_value = read_ints("Pad", "fill_value", fill_value, (1, 3), 0, 255)
        self.padding_mode = _checks.instance("Pad", "padding_mode", padding_mode, Border)

    def _on_images(self, images: Array, random: Random) -> Array:
        left, top, right, bottom = self.padding
        return _pad(images, (top, bottom), (left, right), self.padding_mode, self.fill_value)


class CenterCrop(_OnImages):
    """Cuts out the middle. An image that is too small is padded with zeros."""

    def __init__(self, size: Size) -> None:
        self.size = read_size("CenterCrop", size)

    def _row(self, data: Any, random: Random) -> Any:
        if not is_image(data):
            return super()._row(data, random)
        # An odd margin is rounded to even, as torchvision does it; an array's is rounded down.
        height, width = self.size
        top, left = round((data.height - height) / 2), round((data.width - width) / 2)
        return data.crop((left, top, left + width, top + height))

    def _on_images(self, images: Array, random: Random) -> Array:
        lacks = np.maximum(0, np.subtract(self.size, images.shape[2:4]))
        vertical, horizontal = ((lack - lack // 2, lack // 2) for lack in lacks)
        images = _pad(images, vertical, horizontal)
        top, left = np.subtract(images.shape[2:4], self.size) // 2
        return images[:, :, top : top + self.size[0], left : left + self.size[1]]


class RandomCrop(_OnImages):
    """Pads, and cuts out a part at random.

    `padding` is one number, (left and right, top and bottom), or (left, top, right, bottom).
    """

    def __init__(
        self,
        size: Size,
        padding: Size | None = None,
        pad_if_needed: bool = False,
        fill_value: int | Sequence[int] = 0,
        padding_mode: Border = Border.CONSTANT,
    ) -> None:
        owner = "RandomCrop"
        self.size = read_size(owner, size)
        self.padding = read_ints(owner, "padding", padding or 0, (1, 2, 4), 0)
        self.pad_if_needed = _checks.instance(owner, "pad_if_needed", pad_if_needed, bool)
        self.fill_value = read_ints(owner, "fill_value", fill_value, (1, 3), 0, 255)
        self.padding_mode = _checks.instance(owner, "padding_mode", padding_mode, Border)

    def _on_images(self, images: Array, random: Random) -> Array:
        left, top, right, bottom = self.padding
        border = self.padding_mode, self.fill_value
        images = _pad(images, (top, bottom), (left, right), *border)
        lacks = np.maximum(0, np.subtract(self.size, images.shape[2:4]))
        if lacks.any() and not self.pad_if_needed:
            raise ValueError(f"{self.size} does not fit in an image of {images.shape[2:4]}")
        images = _pad(images, (lacks[0], lacks[0]), (lacks[1], lacks[1]), *border)
        windows = np.lib.stride_tricks.sliding_window_view(
            images, (*self.size, images.shape[4]), (2, 3, 4)
        )
        tops, lefts = (random.random((len(images), 2)) * windows.shape[2:4]).astype(int).T
        return np.asarray(windows[np.arange(len(images)), :, tops, lefts, 0])


class RandomHorizontalFlip(_OnImages):
    """Mirrors left and right, with the chance `prob`."""

    _AXIS = 3

    def __init__(self, prob: float = 0.5) -> None:
        self.prob = _checks.number(type(self).__name__, "prob", prob, 0, 1)

    def _on_images(self, images: Array, random: Random) -> Array:
        flipped = random.random(len(images)) < self.prob
        backwards = np.arange(images.shape[self._AXIS])[::-1]
        images[flipped] = np.take(images[flipped], backwards, axis=self._AXIS)
        return images


class RandomVerticalFlip(RandomHorizontalFlip):
    """Mirrors top and bottom, with the chance `prob`."""

    _AXIS = 2


class HorizontalFlip(RandomHorizontalFlip):
    """Mirrors left and right."""

    def __init__(self) -> None:
        super().__init__(1.0)


class VerticalFlip(HorizontalFlip):
    """Mirrors top and bottom."""

    _AXIS = 2


def _require_images(rows: Array) -> None:
    if rows.ndim < 3 or rows.size == 0 or rows.dtype.kind not in "biuf":
        raise ValueError(f"it needs an image, but got {rows.dtype} of shape {rows.shape[1:]}")


def _pad(
    images: Array,
    vertical: tuple[int, int],
    horizontal: tuple[int, int],
    mode: Border = Border.CONSTANT,
    fill: Sequence[int] = (0,),
) -> Array:
    (top, bottom), (left, right) = vertical, horizontal
    if not (top or bottom or left or right):
        return images
    if mode != Border.CONSTANT:
        style: Any = mode.value
        return np.asarray(np.pad(images, [(0, 0), (0, 0), vertical, horizontal, (0, 0)], style))
    *leading, height, width, channels = images.shape
    shape = (*leading, top + height + bottom, left + width + right, channels)
    padded = np.full(shape, fill[0] if len(set(fill)) == 1 else fill[:channels], images.dtype)
    padded[:, :, top : top + height, left : left + width] = images
    return padded


def read_size(owner: str, size: Size) -> tuple[int, int]:
    height, width = read_ints(owner, "size", size, (1, 2), 1)
    return height, width


def read_ints(
    owner: str, name: str, given: Size, counts: tuple[int, ...], low: int, high: int = 2**24
) -> list[int]:
    """A number, or a list of one of the lengths `counts`, repeated to the last of them."""
    values = given if isinstance(given, list | tuple) else [given]
    if len(values) not in counts or (len(values) == 1 and values is given):
        lengths = " or ".join(map(str, counts[1:]))
        error = ValueError if name == "padding" else TypeError  # As in MindSpore.
        raise error(f"For '{owner}', '{name}' must be an int or {lengths} ints: got {given}.")
    checked = [_checks.integer(owner, name, value, low, high) for value in values]
    return checked * (counts[-1] // len(values))


def read_range(
    owner: str, name: str, given: Sequence[float], low: float, high: float
) -> tuple[float, float]:
    if not isinstance(given, list | tuple) or len(given) != 2:
        raise TypeError(f"For '{owner}', '{name}' must be two numbers, but got {given!r}.")
    least = _checks.number(owner, name, given[0], low, high)
    return least, _checks.number(owner, f"{name}[1]", given[1], least, high)
