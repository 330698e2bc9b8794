"""The operators as functions, which programs import as `F`."""

from sporeling._autodiff import grad, value_and_grad
from sporeling._operators import ROWS as _ROWS
from sporeling._transforms import get_grad, jacfwd, jacrev, jvp, linearize, vjp, vmap
from sporeling.common._companions import is_tensor
from sporeling.ops import _plain
from sporeling.ops._mapping import partial

_public = {name: row.body for row in _ROWS for name in row.functions}
_public |= {older: _public[name] for older, name in _plain.OLDER_NAMES.items()} | _plain.FUNCTIONS
__all__ = ["grad", "is_tensor", "partial", "value_and_grad"]
__all__ += ["get_grad", "jacfwd", "jacrev", "jvp", "linearize", "vjp", "vmap"]
__all__ += sorted(_public)
globals().update(_public)
