"""Recurrent layers over whole sequences. A graph holds one copy of the step for each time."""

from __future__ import annotations

from typing import Any

from sporeling import _checks, _limits
from sporeling._native import Tensor
from sporeling._operators import engine
from sporeling.common.dtype import float32
from sporeling.common.parameter import ParameterTuple
from sporeling.nn.layer.basic import Dropout
from sporeling.nn.layer.rnn_cells import ElmanStep, GRUStep, LSTMStep, Recurrence, State, projected

__all__ = ["GRU", "LSTM", "RNN"]


class _Recurrent(Recurrence):
    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        num_layers: int = 1,
        has_bias: bool = True,
        batch_first: bool = False,
        dropout: float = 0.0,
        bidirectional: bool = False,
        dtype: object = float32,
    ) -> None:
        super().__init__(input_size, hidden_size, has_bias)
        owner = self.cls_name
        self.num_layers = _checks.integer(owner, "num_layers", num_layers, 1, _limits.MOST_LAYERS)
        self.batch_first = _checks.instance(owner, "batch_first", batch_first, bool)
        self.bidirectional = _checks.instance(owner, "bidirectional", bidirectional, bool)
        self.dropout = _checks.number(owner, "dropout", dropout, 0, 1)
        self.dropout_op = Dropout(p=self.dropout)
        suffixes = ("", "_reverse") if bidirectional else ("",)
        widths = {
            f"l{layer}{suffix}": hidden_size * len(suffixes) if layer else input_size
            for layer in range(num_layers)
            for suffix in suffixes
        }
        make, biased = self._parameter, widths if has_bias else ()
        self.w_ih_list = ParameterTuple(make(f"weight_ih_{k}", (widths[k],), dtype) for k in widths)
        self.w_hh_list = ParameterTuple(
            make(f"weight_hh_{k}", (hidden_size,), dtype) for k in widths
        )
        self.b_ih_list = ParameterTuple(make(f"bias_ih_{k}", (), dtype) for k in biased)
        self.b_hh_list = ParameterTuple(make(f"bias_hh_{k}", (), dtype) for k in biased)

    def construct(self, x: Tensor, hx: Any = None, seq_length: Tensor | None = None) -> Any:
        self._check_input(x, 3)
        time_axis = int(self.batch_first)
        steps, batch = x.shape[time_axis], x.shape[1 - time_axis]
        if steps == 0:
            raise ValueError(f"For '{self.cls_name}', shape {x.shape} has no time step.")
        _limits.require_room(self.cls_name, steps)
        count, shape = len(self.w_ih_list), (batch, self.hidden_size)
        if hx is None:
            states = [(engine.full(shape, 0, x.dtype),) * self._state_count] * count
        else:
            given = self._read_state(hx, (count, *shape), x)
            states = list(zip(*(engine.unstack(part, 0) for part in given), strict=True))
        live = None if seq_length is None else self._liveness(seq_length, steps, batch)
        directions = count // self.num_layers
        for first in range(0, count, directions):
            x = self.dropout_op(x) if first else x
            outputs = []
            for at in range(first, first + directions):
                output, states[at] = self._sweep(x, at, states[at], live, is_reverse=at > first)
                outputs.append(output)
            x = engine.concat(outputs, 2) if self.bidirectional else outputs[0]
        last = tuple(engine.stack(parts, 0) for parts in zip(*states, strict=True))
        return x, last if len(last) == 2 else last[0]

    def _liveness(self, seq_length: Tensor, steps: int, batch: int) -> list[Tensor]:
        """For each time, a column that says which sequences reach it."""
        owner = self.cls_name
        if _checks.instance(owner, "seq_length", seq_length, Tensor).dtype.is_floating_point:
            raise TypeError(f"For '{owner}', 'seq_length' must hold integers.")
        if seq_length.shape != (batch,):
            raise ValueError(
                f"For '{owner}', 'seq_length' must have shape ({batch},), not {seq_length.shape}."
            )
        lengths = engine.expand_dims(seq_length, 1)
        return [lengths > time for time in range(steps)]

    def _sweep(
        self, x: Tensor, at: int, state: State, live: list[Tensor] | None, is_reverse: bool
    ) -> tuple[Tensor, State]:
        """One layer in one direction. A sequence's state stands still outside its length."""
        time_axis = int(self.batch_first)
        biases: Any = (self.b_ih_list[at], self.b_hh_list[at]) if self.has_bias else (None, None)
        if self.has_bias and self._adds_projections:
            biases = biases[0] + biases[1], None
        inputs = engine.unstack(projected(x, self.w_ih_list[at], biases[0]), time_axis)
        weight = engine.cast(self.w_hh_list[at], x.dtype)
        order, outputs = -1 if is_reverse else 1, []
        for time in range(len(inputs))[::order]:
            after = self._step(inputs[time], projected(state[0], weight, biases[1]), state)
            if live is None:
                state, output = after, after[0]
            else:
                pairs = zip(after, state, strict=True)
                state = tuple(engine.select(live[time], *pair) for pair in pairs)
                output = engine.select(live[time], after[0], 0)
            outputs.append(output)
        return engine.stack(outputs[::order], time_axis), state


class RNN(ElmanStep, _Recurrent):
    """`h = nonlinearity(W_ih x + b_ih + W_hh h + b_hh)`. It is called as `GRU` is."""

    def __init__(self, *args: Any, nonlinearity: str = "tanh", **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._choose(nonlinearity)


class GRU(GRUStep, _Recurrent):
    """Gated recurrent units. It is called as `LSTM` is, with one tensor as the state."""


class LSTM(LSTMStep, _Recurrent):
    """Long short-term memory: `output, (h, c) = lstm(x, hx=None, seq_length=None)`.

    `x` is (time, batch, input_size), or with `batch_first` (batch, time, input_size). `h` and `c`
    are (num_layers * directions, batch, hidden_size), and start as zeros. Beyond a sequence's
    `seq_length`, its output is zero and its state stays. `dropout` acts between layers.
    """
