"""Decodes images with Pillow, which is loaded on first use."""

from __future__ import annotations

import io
from collections import OrderedDict
from typing import TYPE_CHECKING, Any
from zlib import crc32

import numpy as np

from sporeling.dataset._chunks import Array

if TYPE_CHECKING:
    from PIL.Image import Image

# A column holds only a file's bytes, and may pass a shuffle before it is decoded. So an error finds
# the path by the bytes' fingerprint.
_recent_files: OrderedDict[tuple[int, int], str] = OrderedDict()
_MOST_RECENT_FILES = 1 << 17


def module() -> Any:
    try:
        from PIL import Image
    except ImportError:
        raise RuntimeError("Images need Pillow, which this Python lacks.") from None
    return Image


def remember_file(data: bytes, path: str) -> None:
    _recent_files[_fingerprint(data)] = path
    if len(_recent_files) > _MOST_RECENT_FILES:
        _recent_files.popitem(last=False)


def _fingerprint(data: bytes) -> tuple[int, int]:
    return len(data), crc32(data[-1024:], crc32(data[:1024]))


def decode(data: bytes, name: str | None = None, mode: str | None = "RGB") -> Array:
    """The pixels as uint8 (H, W, C). As in MindSpore, transparency and EXIF turns are ignored.

    Without `mode`, grey stays grey and transparency stays.
    """
    pillow = module()
    try:
        with pillow.open(io.BytesIO(data)) as image:
            pixels = np.array(_converted(image, mode))
    except Exception as error:  # Its decoders raise many classes.
        path = _recent_files.get(_fingerprint(data))
        name = name or (f"'{path}'" if path else f"An image of {len(data)} bytes")
        is_unknown = isinstance(error, pillow.UnidentifiedImageError)
        reason = "it is in no known format" if is_unknown else error
        raise RuntimeError(f"{name} cannot be decoded: {reason}.") from None
    return pixels.reshape(*pixels.shape[:2], -1)


def _converted(image: Image, mode: str | None) -> Image:
    if image.mode.startswith("I"):  # Pillow would clip 16 bits, and not scale them.
        image = module().fromarray((np.array(image) >> 8).clip(0, 255).astype(np.uint8))
    if image.mode == "P" and "transparency" in image.info:
        image = image.convert("RGBA")
    kept = {"1": "L", "L": "L", "LA": "RGBA", "RGBA": "RGBA"}
    return image.convert(mode or kept.get(image.mode, "RGB"))


def as_image(pixels: Array) -> Image:
    if pixels.dtype != np.uint8 or pixels.ndim not in (2, 3):
        raise TypeError(f"it needs uint8 (H, W) or (H, W, C), not {pixels.dtype} {pixels.shape}")
    grey = pixels.ndim == 3 and pixels.shape[2] == 1
    image: Image = module().fromarray(pixels[..., 0] if grey else pixels)
    return image


def each_plane(image: Array, change: Any) -> Array:
    """Applies `change(plane, channel)` to each channel of an (H, W, C) array of any dtype."""
    planes = [
        np.asarray(change(module().fromarray(image[..., at].astype(np.float32)), at))
        for at in range(image.shape[2])
    ]
    return like(image, np.stack(planes, -1))


def like(image: Array, values: Array) -> Array:
    """`values` in the dtype of `image`: rounded and clipped, if that holds integers."""
    if image.dtype.kind in "iu":
        values = np.rint(values).clip(np.iinfo(image.dtype).min, np.iinfo(image.dtype).max)
    return values.astype(image.dtype)
