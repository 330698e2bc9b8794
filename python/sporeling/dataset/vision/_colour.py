"""Transforms of an RGB image's colours. Integers run to 255, and floats to 1."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from math import inf

import numpy as np

from sporeling import _checks
from sporeling.dataset._chunks import Array
from sporeling.dataset.vision import _pillow
from sporeling.dataset.vision._basic import OnOneImage, Random, read_range

_LUMA = np.array([0.299, 0.587, 0.114], np.float32)

_Factor = float | Sequence[float]


def _grey(image: Array) -> Array:
    if image.shape[2] != 3:
        raise ValueError(f"it needs an RGB image of shape (H, W, 3), not {image.shape}")
    return _pillow.like(image, image @ _LUMA)[..., None]


def _blend(image: Array, other: Array | float, factor: float) -> Array:
    mixed = image * np.float32(factor) + np.float32(1 - factor) * other
    return _pillow.like(image, mixed.clip(0, 1) if image.dtype.kind == "f" else mixed)


def _brighten(image: Array, factor: float) -> Array:
    return _blend(image, 0.0, factor)


def _contrast(image: Array, factor: float) -> Array:
    return _blend(image, float(_grey(image).mean()), factor)


def _saturate(image: Array, factor: float) -> Array:
    return _blend(image, _grey(image), factor)


def _turn_hue(image: Array, turn: float) -> Array:
    _grey(image[:1, :1])
    red, green, blue = np.moveaxis(image.astype(np.float32), 2, 0)
    value = np.maximum(np.maximum(red, green), blue)
    chroma = value - np.minimum(np.minimum(red, green), blue)
    sectors = [green - blue, blue - red + 2 * chroma, red - green + 4 * chroma]
    hue = np.select([value == red, value == green], sectors[:2], sectors[2])
    hue = hue / np.where(chroma > 0, chroma, 1) + 6 * turn
    places = (hue[..., None] + np.array([5, 3, 1], np.float32)) % 6
    dips = np.minimum(places, 4 - places).clip(0, 1)
    return _pillow.like(image, value[..., None] - chroma[..., None] * dips)


class _Adjustment(OnOneImage):
    def __init__(self, change: Callable[[Array, float], Array], name: str, factor: float) -> None:
        bounds = (-0.5, 0.5) if change is _turn_hue else (0, inf)
        self._change, self._factor = (
            change,
            _checks.number(type(self).__name__, name, factor, *bounds),
        )

    def _on_image(self, image: Array, random: Random) -> Array:
        return self._change(image, self._factor)


class AdjustBrightness(_Adjustment):
    """Multiplies by `brightness_factor`."""

    def __init__(self, brightness_factor: float) -> None:
        super().__init__(_brighten, "brightness_factor", brightness_factor)


class AdjustContrast(_Adjustment):
    """Scales the distance from the image's mean grey."""

    def __init__(self, contrast_factor: float) -> None:
        super().__init__(_contrast, "contrast_factor", contrast_factor)


class AdjustSaturation(_Adjustment):
    """Scales each pixel's distance from its own grey."""

    def __init__(self, saturation_factor: float) -> None:
        super().__init__(_saturate, "saturation_factor", saturation_factor)


class AdjustHue(_Adjustment):
    """Turns the hue by up to half a turn either way."""

    def __init__(self, hue_factor: float) -> None:
        super().__init__(_turn_hue, "hue_factor", hue_factor)


class RandomColorAdjust(OnOneImage):
    """Makes the four adjustments in a random order, each by a factor drawn from its range.

    One number `x` is the range from `1 - x` to `1 + x`; for the hue, from `-x` to `x`.
    """

    def __init__(
        self,
        brightness: _Factor = (1, 1),
        contrast: _Factor = (1, 1),
        saturation: _Factor = (1, 1),
        hue: _Factor = (0, 0),
    ) -> None:
        def around_one(name: str, given: _Factor) -> tuple[float, float]:
            if not isinstance(given, list | tuple):
                spread = _checks.number(owner, name, given, 0)
                given = max(0, 1 - spread), 1 + spread
            return read_range(owner, name, given, 0, inf)

        owner = "RandomColorAdjust"
        self.brightness = around_one("brightness", brightness)
        self.contrast = around_one("contrast", contrast)
        self.saturation = around_one("saturation", saturation)
        if not isinstance(hue, list | tuple):
            turn = _checks.number(owner, "hue", hue, 0, 0.5)
            hue = -turn, turn
        self.hue = read_range(owner, "hue", hue, -0.5, 0.5)

    def _on_image(self, image: Array, random: Random) -> Array:
        changes = [
            (_brighten, self.brightness, 1),
            (_contrast, self.contrast, 1),
            (_saturate, self.saturation, 1),
            (_turn_hue, self.hue, 0),
        ]
        for at in random.permutation(4):
            change, bounds, neutral = changes[at]
            if (factor := random.uniform(*bounds)) != neutral:
                image = change(image, factor)
        return image


class Grayscale(OnOneImage):
    """Keeps only the brightness, in one channel or in three equal ones."""

    _is_python_only = True

    def __init__(self, num_output_channels: int = 1) -> None:
        name = "num_output_channels"
        self.num_output_channels = _checks.choice("Grayscale", name, num_output_channels, (1, 3))

    def _on_image(self, image: Array, random: Random) -> Array:
        grey = image if image.shape[2] == 1 else _grey(image)
        return grey.repeat(self.num_output_channels, 2)
