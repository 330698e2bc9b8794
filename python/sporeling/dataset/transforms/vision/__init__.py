"""The image transforms, under the path that they have before MindSpore 1.0."""

from sporeling.dataset.vision.utils import Border, Inter

__all__ = ["Border", "Inter"]
