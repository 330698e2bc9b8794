"""`shard` and `Layout`, under the path from which programs import them."""

from sporeling._layout import Layout
from sporeling._shard import shard

__all__ = ["Layout", "shard"]
