"""Transforms that pick, turn or blank a region of each image in a way of its own."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from math import inf
from typing import Any

import numpy as np

from sporeling import _checks
from sporeling.dataset._chunks import Array, as_row
from sporeling.dataset._transform import Transform, is_image
from sporeling.dataset.vision import _pillow, _resampling
from sporeling.dataset.vision._basic import (
    Crop,
    OnOneImage,
    Random,
    Resize,
    Size,
    read_ints,
    read_range,
    read_size,
)
from sporeling.dataset.vision._decoding import decoded
from sporeling.dataset.vision.utils import Inter

_Range = Sequence[float]


class _RandomRegion:
    """Rectangles whose share of the area is within `scale`, and whose shape is within `ratio`."""

    def __init__(self, owner: str, scale: _Range, ratio: _Range, max_attempts: int) -> None:
        self.scale = read_range(owner, "scale", scale, 0, inf)
        self.ratio = read_range(owner, "ratio", ratio, 1e-9, inf)
        self.attempts = _checks.integer(owner, "max_attempts", max_attempts, 1)

    def fitting(self, height: int, width: int, random: Random) -> Iterator[tuple[slice, slice]]:
        for _ in range(self.attempts):
            area = height * width * random.uniform(*self.scale)
            ratio = np.exp(random.uniform(*np.log(self.ratio)))
            down, across = round((area / ratio) ** 0.5), round((area * ratio) ** 0.5)
            if 0 < down <= height and 0 < across <= width:
                top, left = random.integers([height - down + 1, width - across + 1])
                yield slice(top, top + down), slice(left, left + across)

    def any(self, height: int, width: int, random: Random) -> tuple[slice, slice]:
        """If none fits, it is the largest one in the middle that has an allowed shape."""
        down = max(1, min(height, round(width / self.ratio[0])))
        across = max(1, min(width, round(height * self.ratio[1])))
        top, left = (height - down) // 2, (width - across) // 2
        middle = slice(top, top + down), slice(left, left + across)
        return next(self.fitting(height, width, random), middle)


class RandomResizedCrop(OnOneImage):
    """Cuts out a region of random area and shape, and resizes it to `size`."""

    def __init__(
        self,
        size: Size,
        scale: _Range = (0.08, 1.0),
        ratio: _Range = (3 / 4, 4 / 3),
        interpolation: Inter = Inter.BILINEAR,
        max_attempts: int = 10,
    ) -> None:
        owner = type(self).__name__
        self.size = read_size(owner, size)
        self.interpolation = _checks.instance(owner, "interpolation", interpolation, Inter)
        self._region = _RandomRegion(owner, scale, ratio, max_attempts)

    def _row(self, data: Any, random: Random) -> Any:
        if not is_image(data):
            return super()._row(data, random)
        rows, columns = self._region.any(data.height, data.width, random)
        part = data.crop((columns.start, rows.start, columns.stop, rows.stop))
        return part.resize(self.size[::-1], _resampling.pillow_filter(self.interpolation))

    def _on_image(self, image: Array, random: Random) -> Array:
        part = image[self._region.any(image.shape[0], image.shape[1], random)]
        return np.asarray(_resampling.resize(part[None], self.size, self.interpolation)[0])


class RandomCropDecodeResize(RandomResizedCrop):
    """`Decode`, and then `RandomResizedCrop`."""

    def _row(self, data: Any, random: Random) -> Any:
        return self._on_image(decoded(data), random)


class ResizedCrop(Transform):
    """`Crop`, and then `Resize`."""

    def __init__(
        self,
        top: int,
        left: int,
        height: int,
        width: int,
        size: Size,
        interpolation: Inter = Inter.BILINEAR,
    ) -> None:
        self._crop, self._resize = Crop((top, left), (height, width)), Resize(size, interpolation)

    def _apply(self, rows: Array, random: Random) -> Array:
        return self._resize._apply(self._crop._apply(rows, random), random)


class Rotate(OnOneImage):
    """Turns anticlockwise about `center`, which is (x, y). With `expand`, nothing is cut off."""

    def __init__(
        self,
        degrees: float,
        resample: Inter = Inter.NEAREST,
        expand: bool = False,
        center: tuple[float, float] | None = None,
        fill_value: int | Sequence[int] = 0,
    ) -> None:
        owner = type(self).__name__
        self._degrees = (_checks.number(owner, "degrees", degrees),) * 2
        self.resample = _checks.instance(owner, "resample", resample, Inter)
        if resample not in (Inter.NEAREST, Inter.BILINEAR, Inter.BICUBIC):
            raise _checks.unsupported(owner, "resample", resample)
        self.expand, self.center = _checks.instance(owner, "expand", expand, bool), center
        self.fill_value = read_ints(owner, "fill_value", fill_value, (1, 3), 0, 255)

    def _on_image(self, image: Array, random: Random) -> Array:
        degrees, style = random.uniform(*self._degrees), _resampling.pillow_filter(self.resample)

        def turned(plane: Any, channel: int) -> Any:
            fill = self.fill_value[channel % 3]
            return plane.rotate(degrees, style, self.expand, self.center, fillcolor=fill)

        return _pillow.each_plane(image, turned)


class RandomRotation(Rotate):
    """Turns by an angle within `degrees`, which is a range, or one number for either way."""

    def __init__(
        self,
        degrees: float | _Range,
        resample: Inter = Inter.NEAREST,
        expand: bool = False,
        center: tuple[float, float] | None = None,
        fill_value: int | Sequence[int] = 0,
    ) -> None:
        super().__init__(0, resample, expand, center, fill_value)
        if not isinstance(degrees, list | tuple):
            most = _checks.number("RandomRotation", "degrees", degrees, 0)
            degrees = -most, most
        self._degrees = read_range("RandomRotation", "degrees", degrees, -inf, inf)


class RandomErasing(Transform):
    """With the chance `prob`, fills a region of a (C, H, W) image with `value`, or `"random"`."""

    _is_python_only = True

    def __init__(
        self,
        prob: float = 0.5,
        scale: _Range = (0.02, 0.33),
        ratio: _Range = (0.3, 3.3),
        value: float | Sequence[float] | str = 0,
        inplace: bool = False,
        max_attempts: int = 10,
    ) -> None:
        owner = "RandomErasing"
        self.prob = _checks.number(owner, "prob", prob, 0, 1)
        self._region = _RandomRegion(owner, scale, ratio, max_attempts)
        self.value, self.inplace = value, _checks.instance(owner, "inplace", inplace, bool)
        if isinstance(value, str):
            _checks.choice(owner, "value", value, ["random"])

    def _row(self, data: Any, random: Random) -> Array:
        image = data if self.inplace and isinstance(data, np.ndarray) else as_row([data])[0]
        if image.ndim != 3:
            raise ValueError(f"it needs an image of shape (C, H, W), not {image.shape}")
        region = next(self._region.fitting(image.shape[1], image.shape[2], random), None)
        if region and random.random() < self.prob:
            part = image[:, *region]
            is_random = isinstance(self.value, str)
            part[:] = (
                random.normal(size=part.shape) if is_random else np.reshape(self.value, (-1, 1, 1))
            )
        return image


class CutOut(Transform):
    """Blanks `num_patches` squares with sides of `length`, which may reach past the edges."""

    def __init__(self, length: int, num_patches: int = 1, is_hwc: bool = True) -> None:
        self.length = _checks.integer("CutOut", "length", length, 1)
        self.num_patches = _checks.integer("CutOut", "num_patches", num_patches, 1)
        self.is_hwc = _checks.instance("CutOut", "is_hwc", is_hwc, bool)

    def _row(self, data: Any, random: Random) -> Array:
        (image,) = as_row([data])
        if image.ndim != 3:
            raise ValueError(f"it needs an image with three axes, not {image.shape}")
        pixels = image if self.is_hwc else np.moveaxis(image, 0, 2)
        for top, left in random.integers(pixels.shape[:2], size=(self.num_patches, 2)):
            top, left = top - self.length // 2, left - self.length // 2
            pixels[max(0, top) : top + self.length, max(0, left) : left + self.length] = 0
        return image
