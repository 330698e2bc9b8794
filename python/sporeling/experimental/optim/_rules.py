"""The update rules. Each but `AdamW` adds `weight_decay` times the weight to the gradient."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

from sporeling import _checks
from sporeling._native import Tensor
from sporeling._operators import engine
from sporeling._operators.steps import adadelta, averaged
from sporeling.experimental.optim.optimizer import Group, Optimizer

_FLAGS = ("amsgrad", "centered", "maximize", "nesterov")


class _Rule(Optimizer):
    def __init__(self, params: Iterable[Any], **defaults: Any) -> None:
        super().__init__(params, defaults)

    def _check(self, group: Group) -> None:
        for name in self.defaults:
            if name in _FLAGS:
                _checks.instance(self.cls_name, name, group[name], bool)
            elif name != "betas":
                _checks.number(self.cls_name, name, group[name], 0)
            elif len(group[name]) != 2 or not all(0 <= beta < 1 for beta in group[name]):
                raise ValueError(f"For '{self.cls_name}', 'betas' must be a pair in [0, 1).")
        if group.get("nesterov") and (not group["momentum"] or group["dampening"]):
            raise ValueError(
                "For 'SGD', 'nesterov' needs a positive 'momentum' and no 'dampening'."
            )


class SGD(_Rule):
    """`a = momentum * a + (1 - dampening) * g`, starting from `a = g`; then `w -= lr * a`."""

    _state_names = ("accum", "stat")

    def __init__(
        self,
        params: Iterable[Any],
        lr: float,
        momentum: float = 0,
        dampening: float = 0,
        weight_decay: float = 0.0,
        nesterov: bool = False,
        *,
        maximize: bool = False,
    ) -> None:
        options = {"momentum": momentum, "dampening": dampening, "nesterov": nesterov}
        super().__init__(params, lr=lr, weight_decay=weight_decay, maximize=maximize, **options)

    def _first_value(self, name: str, group: Group) -> float:
        return int(name == "stat")

    def _step(
        self, group: Group, count: Tensor, weight: Tensor, gradient: Tensor, *states: Tensor
    ) -> Sequence[Tensor]:
        momentum = group["momentum"]
        if not momentum:
            return weight - group["lr"] * gradient, *states
        later = states[0] * momentum + gradient * (1 - group["dampening"])
        total = engine.select(states[1] > 0, gradient, later)
        step = gradient + total * momentum if group["nesterov"] else total
        return weight - group["lr"] * step, total, states[1] * 0


class Adam(_Rule):
    """`w -= lr * m / (sqrt(v) + eps)`, where both averages are corrected for their start."""

    _state_names = ("exp_avg", "exp_avg_sq", "max_exp_avg_sq")

    def __init__(
        self,
        params: Iterable[Any],
        lr: float = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0.0,
        amsgrad: bool = False,
        *,
        maximize: bool = False,
    ) -> None:
        options = {"betas": betas, "eps": eps, "amsgrad": amsgrad}
        super().__init__(params, lr=lr, weight_decay=weight_decay, maximize=maximize, **options)

    def _step(
        self, group: Group, count: Tensor, weight: Tensor, gradient: Tensor, *states: Tensor
    ) -> Sequence[Tensor]:
        first, second = group["betas"]
        m, v = (
            averaged(states[0], gradient, first),
            averaged(states[1], gradient * gradient, second),
        )
        largest = engine.maximum(states[2], v) if group["amsgrad"] else states[2]
        spread = engine.sqrt((largest if group["amsgrad"] else v) / (1 - second**count))
        return (
            weight - group["lr"] / (1 - first**count) * m / (spread + group["eps"]),
            m,
            v,
            largest,
        )


class AdamW(Adam):
    """`Adam`, after `w *= 1 - lr * weight_decay`."""

    def __init__(
        self,
        params: Iterable[Any],
        lr: float = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 1e-2,
        amsgrad: bool = False,
        *,
        maximize: bool = False,
    ) -> None:
        super().__init__(params, lr, betas, eps, weight_decay, amsgrad, maximize=maximize)

    def _decayed(self, group: Group, weight: Tensor, gradient: Tensor) -> tuple[Tensor, Tensor]:
        return weight * (1 - group["lr"] * group["weight_decay"]), gradient


class Adamax(_Rule):
    """`Adam`, with `u = max(beta2 * u, abs(g) + eps)` in place of the root of `v`."""

    _state_names = ("exp_avg", "exp_inf")

    def __init__(
        self,
        params: Iterable[Any],
        lr: float = 2e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0.0,
        *,
        maximize: bool = False,
    ) -> None:
        super().__init__(
            params, lr=lr, betas=betas, eps=eps, weight_decay=weight_decay, maximize=maximize
        )

    def _step(
        self, group: Group, count: Tensor, weight: Tensor, gradient: Tensor, *states: Tensor
    ) -> Sequence[Tensor]:
        first, second = group["betas"]
        m = averaged(states[0], gradient, first)
        u = engine.maximum(states[1] * second, abs(gradient) + group["eps"])
        return weight - group["lr"] / (1 - first**count) * m / u, m, u


class RMSprop(_Rule):
    """`a = momentum * a + g / (sqrt(s) + eps)`, then `w -= lr * a`, where `s` averages `g ** 2`.

    `centered` takes the square of the average gradient off `s`.
    """

    _state_names = ("mean_square", "mean_grad", "moment")

    def __init__(
        self,
        params: Iterable[Any],
        lr: float = 1e-2,
        alpha: float = 0.99,
        eps: float = 1e-8,
        weight_decay: float = 0.0,
        momentum: float = 0.0,
        centered: bool = False,
        maximize: bool = False,
    ) -> None:
        options = {"alpha": alpha, "eps": eps, "momentum": momentum, "centered": centered}
        super().__init__(params, lr=lr, weight_decay=weight_decay, maximize=maximize, **options)

    def _step(
        self, group: Group, count: Tensor, weight: Tensor, gradient: Tensor, *states: Tensor
    ) -> Sequence[Tensor]:
        squares = spread = averaged(states[0], gradient * gradient, group["alpha"])
        mean = states[1]
        if group["centered"]:
            mean = averaged(mean, gradient, group["alpha"])
            spread = engine.maximum(squares - mean * mean, 0)
        step = states[2] * group["momentum"] + gradient / (engine.sqrt(spread) + group["eps"])
        return weight - group["lr"] * step, squares, mean, step


class Adagrad(_Rule):
    """`a += g ** 2`, then `w -= lr / (1 + lr_decay * (t - 1)) * g / (sqrt(a) + eps)`."""

    _state_names = ("accum",)

    def __init__(
        self,
        params: Iterable[Any],
        lr: float = 1e-2,
        lr_decay: float = 0.0,
        weight_decay: float = 0.0,
        initial_accumulator_value: float = 0.0,
        eps: float = 1e-10,
        *,
        maximize: bool = False,
    ) -> None:
        options = {
            "lr_decay": lr_decay,
            "initial_accumulator_value": initial_accumulator_value,
            "eps": eps,
        }
        super().__init__(params, lr=lr, weight_decay=weight_decay, maximize=maximize, **options)

    def _first_value(self, name: str, group: Group) -> float:
        return float(group["initial_accumulator_value"])

    def _step(
        self, group: Group, count: Tensor, weight: Tensor, gradient: Tensor, *states: Tensor
    ) -> Sequence[Tensor]:
        total, rate = (
            states[0] + gradient * gradient,
            group["lr"] / (1 + group["lr_decay"] * (count - 1)),
        )
        return weight - rate * gradient / (engine.sqrt(total) + group["eps"]), total


class Adadelta(_Rule):
    """The rule of `nn.Adadelta`."""

    _state_names = ("accum", "accum_update")

    def __init__(
        self,
        params: Iterable[Any],
        lr: float = 1.0,
        rho: float = 0.9,
        eps: float = 1e-6,
        weight_decay: float = 0.0,
        *,
        maximize: bool = False,
    ) -> None:
        super().__init__(
            params, lr=lr, rho=rho, eps=eps, weight_decay=weight_decay, maximize=maximize
        )

    def _step(
        self, group: Group, count: Tensor, weight: Tensor, gradient: Tensor, *states: Tensor
    ) -> Sequence[Tensor]:
        return adadelta((weight, *states), gradient, group["lr"], group["rho"], group["eps"])
