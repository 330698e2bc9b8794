"""What these optimizers share: groups of weights, each with its own options."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import starmap
from typing import Any, ClassVar

from sporeling import _checks
from sporeling._native import Tensor
from sporeling._operators import engine
from sporeling._operators.arguments import widened
from sporeling.common.dtype import float32, int32
from sporeling.common.parameter import Parameter, ParameterTuple
from sporeling.nn.cell import Cell

__all__ = ["Optimizer"]

Group = dict[str, Any]


class Optimizer(Cell):
    """The base class. Call an optimizer with one gradient for each of its `parameters`.

    `params` is a list of weights, or of dicts with `params` and any options that differ from
    `defaults`. `param_groups` holds the dicts. Their `lr` is a parameter, so a graph follows it.
    """

    _state_names: ClassVar[tuple[str, ...]] = ()
    _is_made = False

    def __init__(self, params: Iterable[Any], defaults: Group) -> None:
        super().__init__(auto_prefix=False)
        if isinstance(params, Tensor | Cell) or not isinstance(params, Iterable):
            raise _checks.wrong_type(
                self.cls_name, "params", "a list of Parameters or of groups", params
            )
        entries = [*params]
        if not entries:
            raise ValueError(f"For '{self.cls_name}', 'params' must not be empty.")
        self.defaults, self.state_step = defaults, Parameter(Tensor(0, int32), "state_step")
        self.param_groups: list[Group] = []
        self.parameters = self.lrs = self._steps_missed = ParameterTuple(())
        for name in self._state_names:
            setattr(self, name, ParameterTuple(()))
        for group in entries if isinstance(entries[0], dict) else [{"params": entries}]:
            self.add_param_group(group)
        self._is_made = True

    def add_param_group(self, param_group: Group) -> None:
        """Adds weights, whose gradients come after those of the earlier groups."""
        owner = self.cls_name
        group = self.defaults | _checks.instance(owner, "each group", param_group, dict)
        given = group.get("params")
        if not isinstance(given, Iterable) or isinstance(given, set):
            raise _checks.wrong_type(owner, "a group's params", "a list of Parameters", given)
        weights = ParameterTuple([given] if isinstance(given, Tensor) else given)  # type: ignore[list-item]
        every = ParameterTuple((*self.parameters, *weights))
        if len({*map(id, every)}) < len(every):
            raise ValueError(f"For '{owner}', a parameter is in 'params' twice.")
        self._check(group)
        rate = Tensor(_checks.number(owner, "lr", group["lr"], 0), float32)
        group |= {
            "params": [*weights],
            "lr": Parameter(rate, f"learning_rate_group_{len(self.lrs)}"),
        }
        self.parameters, self.lrs = every, ParameterTuple((*self.lrs, group["lr"]))
        for name in self._state_names:
            added = weights.clone(name, self._first_value(name, group))
            setattr(self, name, ParameterTuple((*getattr(self, name), *added)))
        if self._is_made:
            missed = Parameter(self.state_step, f"steps_before_group_{len(self.param_groups)}")
            self._steps_missed = ParameterTuple((*self._steps_missed, missed))
        self.param_groups.append(group)

    def construct(self, gradients: Sequence[Tensor]) -> Any:
        shapes = [
            _checks.instance(self.cls_name, "each gradient", g, Tensor).shape for g in gradients
        ]
        if shapes != (expected := [weight.shape for weight in self.parameters]):
            raise ValueError(
                f"For '{self.cls_name}', the gradients need shapes {expected}, not {shapes}."
            )
        count = self.state_step + 1
        writes = [(self.state_step, count)]
        counts = [count] * (len(self.param_groups) - len(self._steps_missed))
        counts += [count - missed for missed in self._steps_missed]
        pairs = zip(self.param_groups, counts, strict=True)
        groups = [pair for pair in pairs for _ in pair[0]["params"]]
        for at, ((group, count), gradient) in enumerate(zip(groups, gradients, strict=True)):
            targets = self.parameters[at], *(getattr(self, name)[at] for name in self._state_names)
            weight, *states = map(widened, targets)
            slope = engine.cast(-gradient if group.get("maximize") else gradient, weight.dtype)
            weight, slope = self._decayed(group, weight, slope)
            values = self._step(group, engine.cast(count, weight.dtype), weight, slope, *states)
            writes += zip(targets, values, strict=True)
        # No bytecode runs between these calls, so Python cannot raise KeyboardInterrupt there.
        list(starmap(engine.assign, writes))
        return True

    def extend_repr(self) -> str:
        return ", ".join(f"{name}={value}" for name, value in self.defaults.items())

    def _check(self, group: Group) -> None:
        """A subclass of the user's may have any options."""

    def _first_value(self, name: str, group: Group) -> float:
        return 0

    def _decayed(self, group: Group, weight: Tensor, gradient: Tensor) -> tuple[Tensor, Tensor]:
        decay = group.get("weight_decay")
        return weight, gradient + weight * decay if decay else gradient

    def _step(
        self, group: Group, count: Tensor, weight: Tensor, gradient: Tensor, *states: Tensor
    ) -> Sequence[Tensor]:
        """The new weight, and then the new states. `count` is the step's number, from 1."""
        raise NotImplementedError(f"{self.cls_name} must define 'construct(gradients)'.")
