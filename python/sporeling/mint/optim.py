"""Optimizers with PyTorch's arguments."""

from sporeling.experimental.optim import SGD, Adam, AdamW

__all__ = ["SGD", "Adam", "AdamW"]
