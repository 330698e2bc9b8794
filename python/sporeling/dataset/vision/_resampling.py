"""Resizes images in each of the ways that `Inter` names."""

from __future__ import annotations

from typing import Any

import numpy as np

from sporeling import _native
from sporeling.dataset._chunks import Array
from sporeling.dataset.vision import _pillow
from sporeling.dataset.vision.utils import Inter

_SHARPNESS = -0.75  # That of OpenCV's cubic, which MindSpore calls.


def pillow_filter(interpolation: Inter) -> Any:
    names = {Inter.ANTIALIAS: "LANCZOS", Inter.PILCUBIC: "BICUBIC", Inter.AREA: "BOX"}
    return _pillow.module().Resampling[names.get(interpolation, interpolation.name)]


def resize(images: Array, size: tuple[int, int], interpolation: Inter) -> Array:
    """Takes and gives the shape (count, height, width, channels)."""
    if interpolation in (Inter.NEAREST, Inter.BILINEAR):
        return np.asarray(_native.resize_images(images, size, interpolation == Inter.NEAREST))
    if interpolation in (Inter.PILCUBIC, Inter.ANTIALIAS):
        style = pillow_filter(interpolation)
        resized = [_pillow.as_image(image).resize(size[::-1], style) for image in images]
        return np.array(resized).reshape(len(images), *size, -1)
    if interpolation == Inter.AREA and np.prod(np.subtract(size, images.shape[1:3])) < 0:
        raise ValueError(f"Inter.AREA cannot both shrink and stretch {images.shape[1:3]} to {size}")
    weights = _cubic_weights if interpolation == Inter.BICUBIC else _area_weights
    down, across = map(weights, images.shape[1:3], size)
    planes = down @ images.transpose(0, 3, 1, 2) @ across.T
    return _pillow.like(images, planes.transpose(0, 2, 3, 1))


def _cubic_weights(old: int, new: int) -> Array:
    centres = (np.arange(new) + 0.5) * old / new - 0.5
    taps = np.floor(centres).astype(int)[:, None] + np.arange(-1, 3)
    gap, a = np.abs(taps - centres[:, None]), _SHARPNESS
    near, far = ((a + 2) * gap - (a + 3)) * gap**2 + 1, a * (((gap - 5) * gap + 8) * gap - 4)
    weights = np.zeros((new, old), np.float32)
    places = np.arange(new)[:, None], taps.clip(0, old - 1)
    np.add.at(weights, places, np.where(gap <= 1, near, far))
    return weights


def _area_weights(old: int, new: int) -> Array:
    edges = np.arange(new + 1)[:, None] * old / new
    overlaps = np.minimum(edges[1:], np.arange(old) + 1) - np.maximum(edges[:-1], np.arange(old))
    return np.asarray(overlaps.clip(0) * new / old, np.float32)
