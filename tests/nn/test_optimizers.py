"""Optimizers against NumPy models of their update rules."""

import signal

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import sporeling as ms
from sporeling import Parameter, Tensor, nn

SHAPES = {"weight": (3, 4), "bias": (3,), "norm.gamma": (5,)}


def momentum_rule(w, g, state, rate, momentum=0.9, use_nesterov=False):
    a = state["a"] = momentum * state.get("a", 0) + g
    return w - rate * (g + momentum * a if use_nesterov else a)


def sgd_rule(w, g, state, rate, momentum=0.0, dampening=0.0, nesterov=False):
    is_plain = "a" not in state or momentum == 0
    a = state["a"] = g if is_plain else momentum * state["a"] + (1 - dampening) * g
    return w - rate * (g + momentum * a if nesterov else a)


def adam_rule(w, g, state, rate, beta1=0.9, beta2=0.999, eps=1e-8, use_nesterov=False):
    t = state["t"] = state.get("t", 0) + 1
    m = state["m"] = beta1 * state.get("m", 0) + (1 - beta1) * g
    v = state["v"] = beta2 * state.get("v", 0) + (1 - beta2) * g * g
    direction = beta1 * m + (1 - beta1) * g if use_nesterov else m
    return w - rate * np.sqrt(1 - beta2**t) / (1 - beta1**t) * direction / (np.sqrt(v) + eps)


RULES = {nn.Momentum: momentum_rule, nn.SGD: sgd_rule, nn.Adam: adam_rule}
BASIC = [(nn.Momentum, {"momentum": 0.9}), (nn.SGD, {"momentum": 0.5}), (nn.Adam, {})]
VARIED = [
    (nn.Momentum, {"momentum": 0.8, "use_nesterov": True}),
    (nn.SGD, {}),
    (nn.SGD, {"dampening": 0.3}),
    (nn.SGD, {"momentum": 0.7, "dampening": 0.3}),
    (nn.SGD, {"momentum": 0.7, "nesterov": True}),
    (nn.Adam, {"beta1": 0.6, "beta2": 0.8, "eps": 0.1}),
    (nn.Adam, {"use_nesterov": True}),
]


class Halving(nn.LearningRateSchedule):
    def construct(self, global_step):
        return 0.2 * 0.5 ** global_step.astype(ms.float32)


@pytest.fixture
def weights(rng):
    return [Parameter(Tensor(rng.normal(size=s), ms.float32), n) for n, s in SHAPES.items()]


def state_of(optimizer):
    return {p.name: p.asnumpy().copy() for p in optimizer.get_parameters()}


def check_steps(step, optimizer, settings, rng, rate, adjust=lambda name, w, g: g):
    """Takes four steps. `adjust` gives the gradient that the update rule is to see."""
    expected = {w.name: w.asnumpy().astype(np.float64) for w in optimizer.parameters}
    states = {name: {} for name in expected}
    for number in range(4):
        gradients = {name: rng.normal(size=w.shape) for name, w in expected.items()}
        step(tuple(Tensor(g, ms.float32) for g in gradients.values()))
        for weight in optimizer.parameters:
            name, w = weight.name, expected[weight.name]
            g = adjust(name, w, gradients[name])
            rule = RULES[type(optimizer)]
            expected[name] = rule(w, g, states[name], rate(name, number), **settings)
            assert_allclose(weight.asnumpy(), expected[name], rtol=1e-4, atol=1e-5)
    assert optimizer.global_step.asnumpy().tolist() == [4]


@pytest.mark.parametrize("kind, settings", BASIC + VARIED)
def test_update_rule(kind, settings, weights, mode, rng):
    optimizer = kind(weights, 0.1, **settings)
    check_steps(mode(optimizer), optimizer, settings, rng, lambda *_: 0.1)


@pytest.mark.parametrize("kind, settings", BASIC)
def test_decay_skips_gamma_and_ignores_the_loss_scale(kind, settings, weights, mode, rng):
    optimizer = kind(weights, 0.1, weight_decay=0.3, loss_scale=4.0, **settings)

    def adjust(name, w, g):
        return g / 4 + (0 if "gamma" in name else 0.3 * w)

    check_steps(mode(optimizer), optimizer, settings, rng, lambda *_: 0.1, adjust)


@pytest.mark.parametrize("kind, settings", BASIC)
@pytest.mark.parametrize("make_rate", [lambda: [0.2, 0.1, 0.05, 0.025], Halving])
def test_schedules(kind, settings, make_rate, weights, mode, rng):
    optimizer = kind(weights, make_rate(), **settings)
    check_steps(mode(optimizer), optimizer, settings, rng, lambda _, step: 0.2 * 0.5**step)


@pytest.mark.parametrize("kind, settings", BASIC)
@pytest.mark.parametrize("is_scheduled", [False, True])
def test_groups(kind, settings, is_scheduled, weights, mode, rng):
    weight, bias, gamma = weights
    groups = [
        {"params": [gamma], "lr": Halving() if is_scheduled else 0.2},
        {"params": [bias, weight], "weight_decay": 0.0},
        {"order_params": weights},
    ]
    optimizer = kind(groups, 0.05, weight_decay=0.3, **settings)
    assert [p.name for p in optimizer.parameters] == list(SHAPES)

    def rate(name, step):
        return 0.2 * 0.5 ** (step * is_scheduled) if "gamma" in name else 0.05

    def adjust(name, w, g):
        return g + (0.3 * w if "gamma" in name else 0)

    check_steps(mode(optimizer), optimizer, settings, rng, rate, adjust)


def test_centralization_follows_decay(weights, mode, rng):
    wide = Parameter(Tensor(rng.normal(size=(3, 16)), ms.float32), "wide")
    groups = [{"params": [*weights, wide], "grad_centralization": True, "weight_decay": 0.2}]
    optimizer = nn.Momentum(groups, 0.1, 0.9)

    def adjust(name, w, g):
        g = g + 0.2 * w
        return g - g.mean(axis=1, keepdims=True) if name == "wide" else g

    check_steps(mode(optimizer), optimizer, {}, rng, lambda *_: 0.1, adjust)


def test_decay_schedule(mode):
    weight = Parameter(Tensor([1.0]), "w")
    step = mode(nn.Momentum([weight], 1.0, 0.0, weight_decay=Halving()))
    for _ in range(2):
        step((Tensor([0.0]),))
    assert_allclose(weight.asnumpy(), [0.8 * 0.9], rtol=1e-6)


def test_rate_can_be_changed_between_steps(mode):
    weight = Parameter(Tensor([1.0]), "w")
    optimizer = nn.SGD([weight], 0.5)
    step = mode(optimizer)
    step((Tensor([1.0]),))
    optimizer.learning_rate.set_data(Tensor(0.25))
    step((Tensor([1.0]),))
    assert weight.asnumpy().tolist() == [0.25]
    assert float(optimizer.get_lr()) == 0.25


@pytest.mark.parametrize(
    "kind, settings, prefixes, others",
    [
        (*BASIC[0], ["moments"], ["momentum"]),
        (*BASIC[1], ["accum", "stat"], ["momentum"]),
        (*BASIC[2], ["moment1", "moment2"], ["beta1_power", "beta2_power"]),
    ],
)
def test_state_names(kind, settings, prefixes, others, weights):
    state = state_of(kind(weights, 0.1, **settings))
    per_weight = [f"{prefix}.{name}" for prefix in prefixes for name in SHAPES]
    assert list(state) == ["global_step", "learning_rate", *SHAPES, *others, *per_weight]
    assert_array_equal(state["global_step"], np.zeros(1, np.int32), strict=True)
    assert_array_equal(state["learning_rate"], np.float32(0.1), strict=True)


def test_a_group_names_its_own_rate(weights):
    optimizer = nn.SGD([{"params": weights[:1]}, {"params": weights[1:], "lr": 0.5}])
    names = [rate.name for rate in optimizer.get_lr()]
    assert names == ["learning_rate", "learning_rate_group_1", "learning_rate_group_1"]
    assert set(names) <= set(optimizer.parameters_dict())


def test_subclass_writes_its_own_step(weights, mode):
    class Descent(nn.Optimizer):
        def construct(self, gradients):
            gradients = self.scale_grad(self.decay_weight(gradients))
            rate = self.get_lr()
            self.assignadd(self.global_step, self.global_step_increase_tensor)
            for weight, gradient in zip(self.parameters, gradients, strict=True):
                ms.ops.assign(weight, weight - rate * gradient)

    weight = Parameter(Tensor([1.0]), "w")
    step = mode(Descent([0.5, 0.25], [weight], weight_decay=1.0, loss_scale=2.0))
    for _ in range(2):
        step((Tensor([4.0]),))
    assert weight.asnumpy().tolist() == [-0.875]


@pytest.mark.parametrize("kind, settings", BASIC)
@pytest.mark.parametrize("fault", ["shape", "count", "schedule"])
def test_failed_step_changes_nothing(kind, settings, fault, weights, mode):
    groups = [{"params": weights[:2]}, {"params": weights[2:], "lr": [0.1]}]
    optimizer = kind(groups, 0.1, **settings)
    step, good = mode(optimizer), tuple(ms.ops.ones(shape) for shape in SHAPES.values())
    if fault == "schedule":
        step(good)
    before = state_of(optimizer)
    bad = {"shape": (*good[:2], ms.ops.ones((2,))), "count": good[:2], "schedule": good}[fault]
    with pytest.raises(ValueError if fault == "shape" else RuntimeError):
        step(bad)
    np.testing.assert_equal(state_of(optimizer), before)


def test_interrupts_leave_whole_steps(mode):
    first, second = Parameter(Tensor([0.0]), "first"), Parameter(Tensor([0.0]), "second")
    optimizer = nn.SGD([{"params": [first]}, {"params": [second], "lr": 2.0}], 1.0)
    step, gradients = mode(optimizer), (Tensor([-1.0]), Tensor([-1.0]))
    step(gradients)
    previous = signal.signal(signal.SIGPROF, signal.default_int_handler)
    try:
        for _ in range(40):
            with pytest.raises(KeyboardInterrupt):
                signal.setitimer(signal.ITIMER_PROF, 0.001)
                while True:
                    step(gradients)
            steps = int(optimizer.global_step)
            assert (float(first), float(second)) == (steps, 2 * steps)
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, previous)


@pytest.mark.parametrize(
    "make, error, words",
    [
        (lambda w: nn.SGD([]), ValueError, "empty"),
        (lambda w: nn.SGD([Tensor(1.0)]), TypeError, "Parameter"),
        (lambda w: nn.SGD([*w, Parameter(1.0, "bias")]), ValueError, "bias"),
        (lambda w: nn.SGD(w, -0.1), ValueError, "rate"),
        (lambda w: nn.SGD(w, nesterov=True), ValueError, "nesterov"),
        (lambda w: nn.SGD([{"params": w, "rate": 0.1}]), KeyError, "rate"),
        (lambda w: nn.SGD([{"params": w}, {"params": w}]), RuntimeError, "weight"),
        (lambda w: nn.Momentum(w, 0.1, 1), TypeError, "momentum"),
        (lambda w: nn.Adam(w, beta1=1.0), ValueError, "beta1"),
        (lambda w: nn.Adam(w, eps=0.0), ValueError, "eps"),
        (lambda w: nn.Adam(w, use_amsgrad=1), TypeError, "use_amsgrad"),
    ],
)
def test_bad_arguments(make, error, words, weights):
    with pytest.raises(error, match=words):
        make(weights)


def test_an_empty_parameter_gets_empty_state():
    empty = ms.Parameter(ms.ops.ones((0, 2)), name="empty")
    optimizer = nn.Adam([empty])
    optimizer((ms.ops.ones((0, 2)),))
    assert optimizer.parameters_dict()["moment1.empty"].shape == (0, 2)
