"""Transforms that map each channel's levels to others, and the blur."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from sporeling import _checks
from sporeling.dataset._chunks import Array
from sporeling.dataset._transform import is_image
from sporeling.dataset.vision import _pillow
from sporeling.dataset.vision._basic import OnOneImage, Random, read_ints, read_range
from sporeling.dataset.vision._colour import Grayscale

_LEVELS = np.arange(256)


class _Levels(OnOneImage):
    """Looks each channel of a uint8 image up in a table of its own, with the chance `prob`."""

    prob = 1.0

    def _on_image(self, image: Array, random: Random) -> Array:
        if image.dtype != np.uint8:
            raise TypeError(f"it needs a uint8 image, not {image.dtype}")
        if random.random() >= self.prob:
            return image
        planes = np.moveaxis(image, 2, 0)
        return _pillow.like(image, np.dstack([self._table(plane)[plane] for plane in planes]))

    def _table(self, plane: Array) -> Array:
        raise NotImplementedError


class Invert(_Levels):
    """Gives `255 - image`."""

    def _table(self, plane: Array) -> Array:
        return 255 - _LEVELS


class RandomInvert(Invert):
    """`Invert`, with the chance `prob`."""

    def __init__(self, prob: float = 0.5) -> None:
        self.prob = _checks.number(type(self).__name__, "prob", prob, 0, 1)


class Solarize(_Levels):
    """Inverts the levels within `threshold`, which is (least, most) or one level."""

    def __init__(self, threshold: float | Sequence[float]) -> None:
        bounds = threshold if isinstance(threshold, list | tuple) else (threshold, threshold)
        self.threshold = read_range("Solarize", "threshold", bounds, 0, 255)

    def _table(self, plane: Array) -> Array:
        return np.where(_LEVELS.clip(*self.threshold) == _LEVELS, 255 - _LEVELS, _LEVELS)


class Posterize(_Levels):
    """Keeps the highest `bits` of each level."""

    def __init__(self, bits: int) -> None:
        self.bits = _checks.integer("Posterize", "bits", bits, 0, 8)

    def _table(self, plane: Array) -> Array:
        return _LEVELS & (0xFF00 >> self.bits)


class Equalize(_Levels):
    """Flattens each channel's histogram."""

    def _row(self, data: Any, random: Random) -> Any:
        if not is_image(data):
            return super()._row(data, random)
        from PIL import ImageOps

        return ImageOps.equalize(data) if random.random() < self.prob else data

    def _table(self, plane: Array) -> Array:
        up_to = np.bincount(plane.ravel(), minlength=256).cumsum()
        darkest = up_to[plane.min()]
        return (
            _LEVELS if darkest == plane.size else (up_to - darkest) * 255 / (plane.size - darkest)
        )


class RandomEqualize(Equalize):
    """`Equalize`, with the chance `prob`."""

    __init__ = RandomInvert.__init__


class AutoContrast(_Levels):
    """Stretches each channel over all levels.

    The darkest and the lightest `cutoff` per cent, and the levels `ignore`, do not count.
    """

    def __init__(self, cutoff: float = 0.0, ignore: int | Sequence[int] | None = None) -> None:
        owner = type(self).__name__
        if _checks.number(owner, "cutoff", cutoff, 0, 50) == 50:
            raise ValueError(f"For '{owner}', 'cutoff' must be below 50.")
        levels = ignore if isinstance(ignore, list | tuple) else [] if ignore is None else [ignore]
        self.ignore = [_checks.integer(owner, "ignore", level, 0, 255) for level in levels]
        self.cutoff = cutoff

    def _table(self, plane: Array) -> Array:
        counted = np.sort(plane[~np.isin(plane, self.ignore)]).astype(int)
        cut = int(counted.size * self.cutoff // 100)
        low, high = (counted[cut], counted[-1 - cut]) if counted.size else (0, 0)
        return np.trunc((_LEVELS - low) * 255 / (high - low)) if low < high else _LEVELS


class RandomAutoContrast(AutoContrast):
    """`AutoContrast`, with the chance `prob`."""

    def __init__(
        self, cutoff: float = 0.0, ignore: int | Sequence[int] | None = None, prob: float = 0.5
    ) -> None:
        super().__init__(cutoff, ignore)
        self.prob = _checks.number("RandomAutoContrast", "prob", prob, 0, 1)


class AdjustGamma(OnOneImage):
    """Gives `gain * image ** gamma`, on a scale where white is 1."""

    def __init__(self, gamma: float, gain: float = 1) -> None:
        self.gamma = _checks.number("AdjustGamma", "gamma", gamma, 0)
        self.gain = _checks.number("AdjustGamma", "gain", gain)

    def _on_image(self, image: Array, random: Random) -> Array:
        white = 1 if image.dtype.kind == "f" else 255
        return _pillow.like(image, (self.gain * (image / white) ** self.gamma).clip(0, 1) * white)


class RandomGrayscale(Grayscale):
    """With the chance `prob`, keeps only the brightness, in as many channels as there were."""

    def __init__(self, prob: float = 0.1) -> None:
        super().__init__(3)
        self.prob = _checks.number("RandomGrayscale", "prob", prob, 0, 1)

    def _on_image(self, image: Array, random: Random) -> Array:
        is_kept = random.random() >= self.prob or image.shape[2] == 1
        return image if is_kept else super()._on_image(image, random)


class GaussianBlur(OnOneImage):
    """Blurs with a kernel of odd size. `kernel_size` and `sigma` are one number or (across, down).

    Without `sigma`, it follows from the size as in OpenCV.
    """

    def __init__(
        self, kernel_size: int | Sequence[int], sigma: float | Sequence[float] | None = None
    ) -> None:
        owner = "GaussianBlur"
        sizes = read_ints(owner, "kernel_size", kernel_size, (1, 2), 1, 1023)
        if not all(size % 2 for size in sizes):
            raise ValueError(f"For '{owner}', 'kernel_size' must be odd, but got {kernel_size}.")
        sigmas = sigma if isinstance(sigma, list | tuple) else [sigma or 0] * 2
        if len(sigmas) != 2:
            raise TypeError(f"For '{owner}', 'sigma' must be one number or two, but got {sigma}.")
        self._kernels = []
        for size, given in zip(sizes, sigmas, strict=True):
            spread = _checks.number(owner, "sigma", given, 0) or 0.15 * size + 0.35
            weights = np.exp(-0.5 * ((np.arange(size) - size // 2) / spread) ** 2)
            self._kernels.append(weights / weights.sum())

    def _on_image(self, image: Array, random: Random) -> Array:
        blurred = image
        for axis, weights in zip((1, 0), self._kernels, strict=True):
            margins = [(len(weights) // 2 * (at == axis),) * 2 for at in range(3)]
            wide = np.pad(blurred, margins, "reflect")
            blurred = np.lib.stride_tricks.sliding_window_view(wide, len(weights), axis) @ weights
        return _pillow.like(image, blurred)
