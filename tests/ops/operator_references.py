"""Plain NumPy definitions of the operators that NumPy lacks."""

import math

import numpy as np

erf = np.vectorize(math.erf)


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def softplus(x):
    return np.logaddexp(x, 0)


def hardsigmoid(x):
    return np.clip(x + 3, 0, 6) / 6


def gelu_tanh(x):
    return x * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3))) / 2


def log_softmax(x, axis=-1):
    return x - np.log(np.exp(x).sum(axis, keepdims=True))


def softmax(x, axis=-1):
    return np.exp(log_softmax(x, axis))


def one_hot(indices, depth):
    return indices[..., None] == np.arange(depth)


def binary_cross_entropy(x, target, weight=1, pos_weight=1):
    p = sigmoid(x)
    return -weight * (pos_weight * target * np.log(p) + (1 - target) * np.log(1 - p))


def cross_entropy(x, labels, weight=None, ignored=-100, smoothing=0.0):
    """The loss at each position, and what each counts for in the mean."""
    classes = x.shape[1]
    weight = np.ones(classes) if weight is None else weight
    chosen, counted = one_hot(labels, classes), labels != ignored
    shares = chosen * (1 - smoothing) + smoothing / classes
    losses = -(np.moveaxis(log_softmax(x, 1), 1, -1) * shares * weight).sum(-1)
    return losses * counted, (chosen * weight).sum(-1) * counted


def mean_cross_entropy(*args, **kwargs):
    losses, factors = cross_entropy(*args, **kwargs)
    return losses.sum() / factors.sum()
