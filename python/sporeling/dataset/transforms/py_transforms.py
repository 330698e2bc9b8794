"""The Python transforms of MindSpore before 1.8."""

from sporeling.dataset.transforms.transforms import Compose, OneHot

__all__ = ["Compose", "OneHotOp"]

OneHotOp = OneHot
