"""Between files, bytes, arrays and Pillow's images."""

from __future__ import annotations

import os
from typing import Any

import numpy as np

from sporeling import _checks
from sporeling.dataset._chunks import Array, as_row
from sporeling.dataset._transform import Transform, is_image
from sporeling.dataset.vision import _pillow
from sporeling.dataset.vision.utils import ImageReadMode


class Decode(Transform):
    """Turns an image file's bytes into RGB pixels, as uint8 (H, W, 3) or as a Pillow image."""

    def __init__(self, to_pil: bool = False) -> None:
        self.to_pil = self._is_python_only = _checks.instance("Decode", "to_pil", to_pil, bool)

    def _row(self, data: Any, random: np.random.Generator) -> Any:
        pixels = decoded(data)
        return _pillow.as_image(pixels) if self.to_pil else pixels


def decoded(data: Any) -> Array:
    if not isinstance(data, bytes | bytearray):
        (array,) = as_row([data])
        if array.ndim > 1 or not (array.dtype == np.uint8 or array.dtype.kind == "S"):
            raise TypeError(f"it needs a file's bytes, not {array.dtype} of shape {array.shape}")
        data = array.tobytes()
    return _pillow.decode(bytes(data))


class ToPIL(Transform):
    """Turns uint8 pixels into a Pillow image, which it stays until the end of the `map`."""

    _is_python_only = True

    def _row(self, data: Any, random: np.random.Generator) -> Any:
        return data if is_image(data) else _pillow.as_image(as_row([data])[0])


class ToNumpy(Transform):
    """Turns a Pillow image into an array."""

    _is_python_only = True

    def _apply(self, rows: Array, random: np.random.Generator) -> Array:
        return rows


def read_file(filename: str | os.PathLike[str]) -> Array:
    """A file's bytes, as uint8."""
    if not os.path.isfile(filename):
        raise RuntimeError(f"There is no file '{os.fspath(filename)}'.")
    return np.fromfile(filename, np.uint8)


def read_image(
    filename: str | os.PathLike[str], mode: ImageReadMode = ImageReadMode.UNCHANGED
) -> Array:
    """An image file's pixels, as uint8 (H, W, C)."""
    modes = {ImageReadMode.GRAYSCALE: "L", ImageReadMode.COLOR: "RGB"}
    wanted = modes.get(_checks.instance("read_image", "mode", mode, ImageReadMode))
    return _pillow.decode(read_file(filename).tobytes(), f"'{os.fspath(filename)}'", wanted)


def get_image_size(image: Any) -> list[int]:
    """[height, width] of a Pillow image, or of an array with the channels last."""
    return [image.height, image.width] if is_image(image) else _with_channels(image)[-3:-1]


def get_image_num_channels(image: Any) -> int:
    """The channels of a Pillow image, or of an array that has them last."""
    return len(image.getbands()) if is_image(image) else _with_channels(image)[-1]


def _with_channels(image: object) -> list[int]:
    shape = [*_checks.instance("vision", "image", image, np.ndarray).shape]
    if len(shape) < 2:
        raise RuntimeError(f"An image has at least two axes, but this has the shape {shape}.")
    return shape if len(shape) > 2 else [*shape, 1]
