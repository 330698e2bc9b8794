"""The operators as functions, which programs import as `F`."""

from typing import TYPE_CHECKING, Any

from sporeling._autodiff import grad, value_and_grad
from sporeling._operators import ROWS as _ROWS

_public = {name: row.body for row in _ROWS for name in row.functions}
__all__ = ["grad", "value_and_grad"]
__all__ += sorted(_public)
globals().update(_public)

if TYPE_CHECKING:

    def __getattr__(name: str) -> Any: ...
