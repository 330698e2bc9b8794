"""Helpers for making networks."""

from collections.abc import Iterator
from contextlib import contextmanager

__all__ = ["no_init_parameters"]


@contextmanager
def no_init_parameters() -> Iterator[None]:
    """Has no effect: a parameter from an initializer takes no memory until it is used."""
    yield
