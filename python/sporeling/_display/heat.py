"""Numbers as colours. Zero is clear, so it is the page's own background in any theme."""

from __future__ import annotations

import math
import struct
import zlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sporeling._display.markup import (
    BLUE,
    GREEN,
    GREY,
    LINE,
    MAGENTA,
    MONO,
    ORANGE,
    Html,
    image,
    row,
    span,
    tint,
)
from sporeling._display.words import number

NAN, INFINITY = MAGENTA, GREEN

_MOST_RINGS = 12
_STEPS = 15  # From clear to full, for each sign.
_PALETTE = [
    *((BLUE if step < 0 else ORANGE, abs(step) / _STEPS) for step in range(-_STEPS, _STEPS + 1)),
    (NAN, 1.0),
    (INFINITY, 1.0),
]
_FRAME = f"box-sizing:content-box;border:{LINE};background-color:{tint(GREY, 0.05)}"


class Scale:
    """Orange above zero and blue below. Numbers of one sign are spread over their own range."""

    def __init__(self, least: float, most: float) -> None:
        self._least, self._most = least, most
        self._clear = 0.0 if least == most else float(min(max(0, least), most))
        self._reach = max(abs(most - self._clear), abs(least - self._clear)) or 1.0

    def fill(self, value: float) -> str:
        """A background for the value's digits."""
        colour, strength = _PALETTE[self._shades(np.array([value], np.float64))[0]]
        return tint(colour, 0.45 * strength) if strength else tint(GREY, 0.08)

    def heat_map(self, values: NDArray[np.float64], cell: tuple[int, int]) -> Html:
        """Each value of a matrix as a rectangle of `cell` pixels, width first."""
        # Scaling is left to no browser, which would blur it.
        shades = self._shades(values)
        pixels = shades.repeat(cell[0], axis=1).repeat(cell[1], axis=0)
        odd = np.argwhere(~np.isfinite(values))
        if len(odd) <= _MOST_RINGS and min(cell) < 8:
            # A speck is easily missed, so it gets a ring, with a clear gap inside.
            for reach, is_clear in ((5, False), (3, True), (0, False)):
                for y, x in odd:
                    across, down = (
                        slice(max(at * side - reach, 0), (at + 1) * side + reach)
                        for at, side in zip((x, y), cell, strict=True)
                    )
                    pixels[down, across] = _STEPS if is_clear else shades[y, x]
        height, width = pixels.shape
        return image("png", _png(pixels), (width, height), "heat map", _FRAME)

    def legend(self) -> Html:
        shares = np.linspace(0, 1, 32)[None]
        ramp = self.heat_map((1 - shares) * float(self._least) + shares * float(self._most), (3, 8))
        return row(6, span(MONO, number(self._least)), ramp, span(MONO, number(self._most)))

    def _shades(self, values: NDArray[np.float64]) -> NDArray[np.uint8]:
        shares = (np.where(np.isfinite(values), values, self._clear) - self._clear) / self._reach
        # The power lifts small values, which one large one would otherwise wash out.
        steps = np.rint(np.sign(shares) * np.minimum(abs(shares), 1) ** 0.8 * _STEPS) + _STEPS
        steps[np.isnan(values)] = len(_PALETTE) - 2
        steps[np.isinf(values)] = len(_PALETTE) - 1
        shades: NDArray[np.uint8] = steps.astype(np.uint8)
        return shades


def _png(pixels: NDArray[Any]) -> bytes:
    height, width = pixels.shape
    # Each row is stored as its difference from the one above (filter 2), which is mostly zero.
    differences = np.diff(pixels, axis=0, prepend=np.zeros((1, width), np.uint8))
    chunks = {
        b"IHDR": struct.pack(">IIBBBBB", width, height, 8, 3, 0, 0, 0),
        b"PLTE": bytes(part for colour, _ in _PALETTE for part in colour),
        b"tRNS": bytes(math.ceil(255 * strength) for _, strength in _PALETTE),
        b"IDAT": zlib.compress(np.insert(differences, 0, 2, axis=1).tobytes()),
        b"IEND": b"",
    }
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))
        for kind, data in chunks.items()
    )
