"""Transforms for images, which have the shape (H, W), (H, W, C) or, as batches, (..., H, W, C)."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from sporeling import _checks, _native
from sporeling.dataset._chunks import Array
from sporeling.dataset._transform import Transform
from sporeling.dataset.transforms.transforms import numpy_type
from sporeling.dataset.vision.utils import Border, Inter

__all__ = [
    "HWC2CHW",
    "Border",
    "CenterCrop",
    "Inter",
    "Normalize",
    "RandomCrop",
    "RandomHorizontalFlip",
    "Rescale",
    "Resize",
    "ToTensor",
]

_Size = int | Sequence[int]
_Random = np.random.Generator


class _OnImages(Transform):
    """Sees each row as some images with channels last, whatever its rank."""

    def _apply(self, rows: Array, random: _Random) -> Array:
        _require_images(rows)
        whole = rows[..., None] if rows.ndim == 3 else rows
        result = self._on_images(whole.reshape(len(rows), -1, *whole.shape[-3:]), random)
        result = result.reshape(*whole.shape[:-3], *result.shape[-3:])
        return result[..., 0] if rows.ndim == 3 else result

    def _on_images(self, images: Array, random: _Random) -> Array:
        """Takes and gives the shape (rows, images in a row, height, width, channels)."""
        raise NotImplementedError


class Rescale(Transform):
    """Gives `image * rescale + shift` in float32."""

    def __init__(self, rescale: float, shift: float) -> None:
        self.rescale = _checks.number("Rescale", "rescale", rescale)
        self.shift = _checks.number("Rescale", "shift", shift)

    def _apply(self, rows: Array, random: _Random) -> Array:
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

    def _apply(self, rows: Array, random: _Random) -> Array:
        if rows.ndim == 3 and not self.is_hwc:
            return super()._apply(rows[:, None], random)[:, 0]
        return super()._apply(rows, random)

    def _on_images(self, images: Array, random: _Random) -> Array:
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

    def _apply(self, rows: Array, random: _Random) -> Array:
        _require_images(rows)
        return rows if rows.ndim == 3 else np.ascontiguousarray(np.moveaxis(rows, -1, -3))


class ToTensor(HWC2CHW):
    """Divides by 255, and moves the channels to the front."""

    def __init__(self, output_type: Any = np.float32) -> None:
        self.output_type = numpy_type("ToTensor", "output_type", output_type)

    def _apply(self, rows: Array, random: _Random) -> Array:
        planes = super()._apply(rows[..., None] if rows.ndim == 3 else rows, random)
        exact = np.promote_types(self.output_type, np.float32)
        return np.asarray(np.multiply(planes, 1 / 255, dtype=exact), self.output_type)


class Resize(_OnImages):
    """Resizes to (height, width), without antialiasing. One number sets the shorter side."""

    def __init__(self, size: _Size, interpolation: Inter = Inter.BILINEAR) -> None:
        self.size = _read_size("Resize", size)
        self.interpolation = _checks.instance("Resize", "interpolation", interpolation, Inter)
        if interpolation not in (Inter.NEAREST, Inter.BILINEAR):
            raise _checks.unsupported("Resize", "interpolation", interpolation)
        self._keeps_ratio = not isinstance(size, list | tuple)

    def _on_images(self, images: Array, random: _Random) -> Array:
        (height, width), size = images.shape[2:4], self.size
        if self._keeps_ratio:
            size = size[0] * height // min(height, width), size[0] * width // min(height, width)
        flat = images.reshape(-1, *images.shape[2:])
        return np.asarray(_native.resize_images(flat, size, self.interpolation == Inter.NEAREST))


class CenterCrop(_OnImages):
    """Cuts out the middle. An image that is too small is padded with zeros."""

    def __init__(self, size: _Size) -> None:
        self.size = _read_size("CenterCrop", size)

    def _on_images(self, images: Array, random: _Random) -> Array:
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
        size: _Size,
        padding: _Size | None = None,
        pad_if_needed: bool = False,
        fill_value: int | Sequence[int] = 0,
        padding_mode: Border = Border.CONSTANT,
    ) -> None:
        owner = "RandomCrop"
        self.size = _read_size(owner, size)
        self.padding = _read_ints(owner, "padding", padding or 0, (1, 2, 4), 0)
        self.pad_if_needed = _checks.instance(owner, "pad_if_needed", pad_if_needed, bool)
        self.fill_value = _read_ints(owner, "fill_value", fill_value, (1, 3), 0, 255)
        self.padding_mode = _checks.instance(owner, "padding_mode", padding_mode, Border)

    def _on_images(self, images: Array, random: _Random) -> Array:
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

    def __init__(self, prob: float = 0.5) -> None:
        self.prob = _checks.number("RandomHorizontalFlip", "prob", prob, 0, 1)

    def _on_images(self, images: Array, random: _Random) -> Array:
        flipped = random.random(len(images)) < self.prob
        images[flipped] = np.take(images[flipped], np.arange(images.shape[3])[::-1], axis=3)
        return images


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


def _read_size(owner: str, size: _Size) -> tuple[int, int]:
    height, width = _read_ints(owner, "size", size, (1, 2), 1)
    return height, width


def _read_ints(
    owner: str, name: str, given: _Size, counts: tuple[int, ...], low: int, high: int = 2**24
) -> list[int]:
    """A number, or a list of one of the lengths `counts`, repeated to the last of them."""
    values = given if isinstance(given, list | tuple) else [given]
    if len(values) not in counts or (len(values) == 1 and values is given):
        lengths = " or ".join(map(str, counts[1:]))
        raise TypeError(f"For '{owner}', '{name}' must be an int or {lengths} ints: got {given}.")
    checked = [_checks.integer(owner, name, value, low, high) for value in values]
    return checked * (counts[-1] // len(values))
