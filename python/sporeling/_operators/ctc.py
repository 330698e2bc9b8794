"""Connectionist temporal classification: the loss of a labelling, summed over its alignments."""

from __future__ import annotations

from collections.abc import Sequence
from math import inf

from sporeling import _checks
from sporeling._native import Tensor
from sporeling._operators import engine
from sporeling._operators.arguments import checked_tensor, widened
from sporeling._operators.losses import reduced
from sporeling._operators.padding import pad
from sporeling._operators.table import Table
from sporeling.common.dtype import int64

table = Table()

# The logarithm of 0. It is finite, since the gradient of a sum of infinities would be NaN.
_NEVER = -1e30

Lengths = Tensor | Sequence[int]


@table.row(function="ctc_loss")
def ctc_loss(
    log_probs: Tensor,
    targets: Tensor,
    input_lengths: Lengths,
    target_lengths: Lengths,
    blank: int = 0,
    reduction: str = "mean",
    zero_infinity: bool = False,
) -> tuple[Tensor, Tensor]:
    """The loss of (time, batch, classes) against padded (batch, length), and the forward table.

    `'mean'` divides each loss by its target's length first. A target that its input is too short
    for has an infinite loss, or 0 with `zero_infinity`.
    """
    shapes = checked_tensor("ctc_loss", log_probs).shape, checked_tensor("ctc_loss", targets).shape
    if log_probs.ndim != 3 or targets.ndim != 2 or shapes[0][1] != shapes[1][0] or not shapes[0][0]:
        raise ValueError(f"For 'ctc_loss', the shapes must be (T, N, C) and (N, S), not {shapes}.")
    if targets.dtype.is_floating_point:
        raise TypeError(f"For 'ctc_loss', 'targets' must hold class indices, not {targets.dtype}.")
    (steps, batch, classes), longest = shapes[0], shapes[1][1]
    _checks.integer("ctc_loss", "blank", blank, 0, classes - 1)
    durations = _column("input_lengths", input_lengths, batch, steps)
    lengths = _column("target_lengths", target_lengths, batch, longest)

    # The states are the labels, with a blank before, between and after them.
    is_label = engine.arange(0, longest, 1, int64) < lengths
    labels = engine.select(is_label, engine.cast(targets, int64), blank)
    pairs = pad(engine.expand_dims(labels, 2), (1, 0), value=blank)
    states = pad(engine.flatten(pairs, 1, 2), (0, 1), value=blank)
    may_skip = states != _shifted(states, 2, blank)
    chosen = engine.broadcast_to(states, (steps, *states.shape))
    emitted = engine.maximum(engine.gather_elements(widened(log_probs), 2, chosen), _NEVER)

    alpha = pad(engine.full((batch, 1), 0, emitted.dtype), (0, 2 * longest), value=_NEVER)
    history = []
    for time, emission in enumerate(engine.unstack(emitted, 0)):
        skipped = engine.select(may_skip, _shifted(alpha, 2, _NEVER), _NEVER)
        reached = _log_sum(alpha, _shifted(alpha, 1, _NEVER), skipped) + emission
        alpha = engine.select(durations > time, reached, alpha)
        history.append(alpha)

    ends = (
        engine.gather_elements(each, 1, 2 * lengths) for each in (alpha, _shifted(alpha, 1, _NEVER))
    )
    losses = -engine.squeeze(_log_sum(*ends), 1)
    losses = engine.select(losses > -_NEVER / 2, 0 if zero_infinity else inf, losses)
    if reduction == "mean":
        losses = losses / engine.maximum(engine.squeeze(lengths, 1), 1)
    forward = engine.stop_gradient(engine.stack(history, 1))
    results = (
        reduced("ctc_loss", losses, reduction),
        engine.select(forward < _NEVER / 2, -inf, forward),
    )
    return engine.cast(results[0], log_probs.dtype), engine.cast(results[1], log_probs.dtype)


def _column(name: str, lengths: Lengths, batch: int, most: int) -> Tensor:
    if isinstance(lengths, tuple | list):
        lengths = Tensor([_checks.integer("ctc_loss", name, n, 0, most) for n in lengths], int64)
    lengths = _checks.instance("ctc_loss", name, lengths, Tensor)
    if lengths.shape != (batch,):
        raise ValueError(f"For 'ctc_loss', '{name}' needs shape {(batch,)}, not {lengths.shape}.")
    column = engine.expand_dims(engine.cast(lengths, int64), 1)
    # Looking each length up raises for one that is too large, in a graph too.
    return engine.gather(engine.arange(0, most + 1, 1, int64), column, 0)


def _shifted(x: Tensor, count: int, filling: float) -> Tensor:
    return pad(x, (count, 0), value=filling)[:, :-count]


def _log_sum(*terms: Tensor) -> Tensor:
    stacked = engine.stack(terms, 0)
    largest = engine.stop_gradient(engine.amax(stacked, 0, False))
    return engine.log(engine.reduce_sum(engine.exp(stacked - largest), 0, False)) + largest
