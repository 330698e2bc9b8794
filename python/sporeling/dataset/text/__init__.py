"""Vocabularies, and transforms for text."""

from sporeling.dataset.text import transforms, utils
from sporeling.dataset.text.transforms import *  # noqa: F403
from sporeling.dataset.text.utils import *  # noqa: F403

__all__ = ["transforms", "utils"]
__all__ += transforms.__all__
__all__ += utils.__all__
