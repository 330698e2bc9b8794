"""How alike two batches of images are. Each gives one number for each pair of images."""

from __future__ import annotations

from math import exp, log
from typing import Any

from sporeling import _checks, _limits
from sporeling._native import Tensor
from sporeling._operators import engine, images
from sporeling._operators.arguments import require_alike, require_rank
from sporeling.common.dtype import float32
from sporeling.nn.cell import Cell

__all__ = ["PSNR", "SSIM"]


class _Likeness(Cell):
    def __init__(self, max_val: float = 1.0) -> None:
        super().__init__()
        self.max_val = _checks.number(self.cls_name, "max_val", max_val, 0, exclusive=True)

    def _in_units(self, *pair: Tensor) -> list[Tensor]:
        require_rank(self.cls_name, pair[0], (4,))
        require_alike(self.cls_name, *pair)
        return [engine.cast(image, float32) / self.max_val for image in pair]


class PSNR(_Likeness):
    """The peak signal-to-noise ratio in decibels, for pixels that range over `max_val`."""

    def construct(self, img1: Tensor, img2: Tensor) -> Any:
        x, y = self._in_units(img1, img2)
        return engine.log(engine.mean(engine.square(x - y), (1, 2, 3), False)) * (-10 / log(10))


class SSIM(_Likeness):
    """Structural similarity, averaged over Gaussian windows and over the channels."""

    def __init__(
        self,
        max_val: float = 1.0,
        filter_size: int = 11,
        filter_sigma: float = 1.5,
        k1: float = 0.01,
        k2: float = 0.03,
    ) -> None:
        super().__init__(max_val)
        self.filter_size = _checks.integer("SSIM", "filter_size", filter_size, 1)
        sigma = _checks.number("SSIM", "filter_sigma", filter_sigma, 0, exclusive=True)
        self.k1, self.k2 = _checks.number("SSIM", "k1", k1), _checks.number("SSIM", "k2", k2)
        _limits.require_room("SSIM", filter_size)
        bell = [
            exp(-((at - (filter_size - 1) // 2) ** 2) / (2 * sigma**2)) for at in range(filter_size)
        ]
        self._bell = Tensor(bell, float32) / sum(bell)

    def construct(self, img1: Tensor, img2: Tensor) -> Any:
        x, y = self._in_units(img1, img2)
        mean_x, mean_y = self._blurred(x), self._blurred(y)
        product, squares = 2 * mean_x * mean_y, mean_x * mean_x + mean_y * mean_y
        covariance = 2 * self._blurred(x * y) - product
        variances = self._blurred(x * x + y * y) - squares
        brightness = (product + self.k1**2) / (squares + self.k1**2)
        structure = (covariance + self.k2**2) / (variances + self.k2**2)
        return engine.mean(brightness * structure, (1, 2, 3), False)

    def _blurred(self, x: Tensor) -> Tensor:
        planes = engine.expand_dims(engine.flatten(x, 0, 1), 1)
        for shape in (1, 1, -1, 1), (1, 1, 1, -1):
            planes = images.conv2d(planes, engine.reshape(self._bell, shape))
        return engine.reshape(planes, (*x.shape[:2], *planes.shape[2:]))
