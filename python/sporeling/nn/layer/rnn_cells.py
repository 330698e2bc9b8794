"""One step of a recurrent network."""

from __future__ import annotations

from typing import Any, ClassVar

from sporeling import _checks
from sporeling._native import Tensor
from sporeling._operators import engine
from sporeling.common.dtype import float32
from sporeling.common.initializer import Uniform, initializer
from sporeling.common.parameter import Parameter
from sporeling.nn.cell import Cell

__all__ = ["GRUCell", "LSTMCell", "RNNCell"]

State = tuple[Tensor, ...]
"""The hidden state, and for an LSTM the cell state after it."""


class Recurrence(Cell):
    """What a cell and a whole layer of one kind share."""

    _gates: ClassVar[int]
    _state_count: ClassVar[int] = 1
    _adds_projections: ClassVar[bool] = True

    def __init__(self, input_size: int, hidden_size: int, has_bias: bool) -> None:
        super().__init__()
        self.input_size = _checks.integer(self.cls_name, "input_size", input_size, 1)
        self.hidden_size = _checks.integer(self.cls_name, "hidden_size", hidden_size, 1)
        self.has_bias = _checks.instance(self.cls_name, "has_bias", has_bias, bool)

    def extend_repr(self) -> str:
        return f"input_size={self.input_size}, hidden_size={self.hidden_size}"

    def _step(self, from_input: Tensor, from_hidden: Tensor, state: State) -> State:
        """The next state, given the projections of the input and of the hidden state."""
        raise NotImplementedError

    def _parameter(self, name: str, columns: tuple[int, ...], dtype: object) -> Parameter:
        shape = (self._gates * self.hidden_size, *columns)
        return Parameter(initializer(Uniform(self.hidden_size**-0.5), shape, dtype), name)

    def _check_input(self, x: Tensor, rank: int) -> None:
        if not _checks.instance(self.cls_name, "x", x, Tensor).dtype.is_floating_point:
            raise TypeError(f"For '{self.cls_name}', 'x' must be of a float type, not {x.dtype}.")
        if x.ndim != rank or x.shape[-1] != self.input_size:
            raise ValueError(
                f"For '{self.cls_name}', 'x' needs {rank} axes, the last of size "
                f"{self.input_size}, but has shape {x.shape}."
            )

    def _read_state(self, hx: Any, shape: tuple[int, ...], x: Tensor) -> State:
        owner = self.cls_name
        if self._state_count == 2 and not (isinstance(hx, tuple | list) and len(hx) == 2):
            raise _checks.wrong_type(owner, "hx", "a pair (h, c)", hx)
        state = tuple(hx) if self._state_count == 2 else (hx,)
        for part in state:
            if _checks.instance(owner, "hx", part, Tensor).shape != shape:
                raise ValueError(f"For '{owner}', 'hx' must have shape {shape}, not {part.shape}.")
        return tuple(engine.cast(part, x.dtype) for part in state)


class ElmanStep(Recurrence):
    _gates = 1
    nonlinearity: str

    def _choose(self, nonlinearity: str) -> None:
        _checks.instance(self.cls_name, "nonlinearity", nonlinearity, str)
        choices = "tanh", "relu"
        self.nonlinearity = _checks.choice(self.cls_name, "nonlinearity", nonlinearity, choices)

    def _step(self, from_input: Tensor, from_hidden: Tensor, state: State) -> State:
        activation = engine.tanh if self.nonlinearity == "tanh" else engine.relu
        return (activation(from_input + from_hidden),)


class LSTMStep(Recurrence):
    _gates, _state_count = 4, 2

    def _step(self, from_input: Tensor, from_hidden: Tensor, state: State) -> State:
        admit, keep, candidate, show = engine.split_evenly(from_input + from_hidden, 1, 4)
        memory = engine.sigmoid(keep) * state[1] + engine.sigmoid(admit) * engine.tanh(candidate)
        return engine.sigmoid(show) * engine.tanh(memory), memory


class GRUStep(Recurrence):
    _gates, _adds_projections = 3, False

    def _step(self, from_input: Tensor, from_hidden: Tensor, state: State) -> State:
        new, old = engine.split_evenly(from_input, 1, 3), engine.split_evenly(from_hidden, 1, 3)
        reset, keep = engine.sigmoid(new[0] + old[0]), engine.sigmoid(new[1] + old[1])
        candidate = engine.tanh(new[2] + reset * old[2])
        return (candidate + keep * (state[0] - candidate),)


def projected(x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    """`x @ weight.T + bias` over the last axis, in the type of `x`."""
    rows = x if x.ndim == 2 else engine.flatten(x, 0, x.ndim - 2)
    y = engine.mat_mul(rows, engine.cast(weight, x.dtype), False, True)
    if bias is not None:
        y = engine.bias_add(y, engine.cast(bias, x.dtype))
    return y if x.ndim == 2 else engine.reshape(y, (*x.shape[:-1], y.shape[-1]))


class RNNCellBase(Recurrence):
    """Weights and biases are uniform within `1 / sqrt(hidden_size)`."""

    def __init__(
        self, input_size: int, hidden_size: int, has_bias: bool = True, dtype: object = float32
    ) -> None:
        super().__init__(input_size, hidden_size, has_bias)
        self.weight_ih = self._parameter("weight_ih", (input_size,), dtype)
        self.weight_hh = self._parameter("weight_hh", (hidden_size,), dtype)
        self.bias_ih = self._parameter("bias_ih", (), dtype) if has_bias else None
        self.bias_hh = self._parameter("bias_hh", (), dtype) if has_bias else None

    def construct(self, x: Tensor, hx: Any) -> Any:
        self._check_input(x, 2)
        state = self._read_state(hx, (x.shape[0], self.hidden_size), x)
        from_input = projected(x, self.weight_ih, self.bias_ih)
        state = self._step(from_input, projected(state[0], self.weight_hh, self.bias_hh), state)
        return state if len(state) == 2 else state[0]


class RNNCell(ElmanStep, RNNCellBase):
    """Takes `x` (batch, input_size) and `h` (batch, hidden_size), and gives the next `h`."""

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        has_bias: bool = True,
        nonlinearity: str = "tanh",
        dtype: object = float32,
    ) -> None:
        super().__init__(input_size, hidden_size, has_bias, dtype)
        self._choose(nonlinearity)


class LSTMCell(LSTMStep, RNNCellBase):
    """Takes `x` and `(h, c)`, and gives the next pair. Gates: input, forget, cell, output."""


class GRUCell(GRUStep, RNNCellBase):
    """Takes `x` and `h`, and gives the next `h`. Gates: reset, update, new."""
