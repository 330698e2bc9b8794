"""Pictures of tensors, cells, plans and losses, as static HTML with a text form.

This file holds the hooks that front ends call. The modules that draw load on first use.
"""

from __future__ import annotations

import sys
from collections.abc import Callable
from importlib import import_module
from typing import Any, NamedTuple

front_end: Callable[..., Any] | None = None
"""The `display` function of a front end that shows HTML without IPython."""


class Picture(NamedTuple):
    text: str
    html: str

    def bundle(self) -> dict[str, str]:
        return {"text/plain": self.text, "text/html": str(self.html)}


def shell_shows_html() -> bool | None:
    """Whether the running shell shows HTML, as a notebook's does. None without a shell."""
    if front_end is not None:
        return True
    shell = getattr(sys.modules.get("IPython"), "get_ipython", lambda: None)()
    return None if shell is None else "text/html" in shell.display_formatter.active_types


def show_replaceably(bundle: dict[str, str]) -> Any:
    """Gives a handle, whose `update` replaces what was shown."""
    display = front_end or import_module("IPython.display").display
    return display(bundle, raw=True, display_id=True)


def repr_html(self: object) -> str:
    return str(_draw(self).html)


def repr_mimebundle(
    self: object, include: object = None, exclude: object = None
) -> dict[str, str] | None:
    # A terminal keeps the plain `repr`, and a subclass its own picture.
    if shell_shows_html() is False or getattr(type(self), "_repr_html_", None) is not repr_html:
        return None
    return _draw(self).bundle()


def _draw(subject: object) -> Picture:
    from sporeling._display import cell, plan, tensor
    from sporeling._explain import Explanation
    from sporeling._native import Tensor
    from sporeling._profile import Profile
    from sporeling._verify import Verification
    from sporeling.nn import Cell

    if isinstance(subject, Tensor):
        return tensor.draw(subject)
    if isinstance(subject, Cell):
        return cell.draw(subject)
    if isinstance(subject, Profile | Verification):
        return subject._picture()
    assert isinstance(subject, Explanation)
    return Picture(repr(subject), plan.draw(subject.to_dict()))
