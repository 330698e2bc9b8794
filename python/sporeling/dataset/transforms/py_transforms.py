"""The Python transforms of MindSpore before 1.8."""

from sporeling.dataset.transforms.transforms import (
    Compose,
    OneHot,
    RandomApply,
    RandomChoice,
    RandomOrder,
)

__all__ = ["Compose", "OneHotOp", "RandomApply", "RandomChoice", "RandomOrder"]

OneHotOp = OneHot
