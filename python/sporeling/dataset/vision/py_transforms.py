"""The image transforms of MindSpore before 1.8 that work on Pillow's images."""

from collections.abc import Sequence

from sporeling.dataset.vision import transforms as _transforms
from sporeling.dataset.vision.transforms import *  # noqa: F403
from sporeling.dataset.vision.transforms import __all__ as __all__


class Decode(_transforms.Decode):  # type: ignore[no-redef]
    """Gives a Pillow image."""

    def __init__(self) -> None:
        super().__init__(to_pil=True)


class Normalize(_transforms.Normalize):  # type: ignore[no-redef]
    """Follows `ToTensor`, so it takes the channels first."""

    def __init__(self, mean: Sequence[float], std: Sequence[float]) -> None:
        super().__init__(mean, std, is_hwc=False)
