"""The Python image transforms of MindSpore before 1.8, as far as they work on arrays."""

from collections.abc import Sequence

from sporeling.dataset.vision import transforms as _transforms
from sporeling.dataset.vision.transforms import HWC2CHW, ToTensor

__all__ = ["HWC2CHW", "Normalize", "ToTensor"]


class Normalize(_transforms.Normalize):
    """Follows `ToTensor`, so it takes the channels first."""

    def __init__(self, mean: Sequence[float], std: Sequence[float]) -> None:
        super().__init__(mean, std, is_hwc=False)
