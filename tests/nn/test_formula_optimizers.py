"""The optimizers that are formulas of operators, against NumPy and against one device."""

import numpy as np
import pytest

import sporeling as ms
from sporeling import Parameter, Tensor, nn

norm = np.linalg.norm


def adam_weight_decay(w, g, s, t):
    s["m"], s["v"] = 0.9 * s.get("m", 0) + 0.1 * g, 0.999 * s.get("v", 0) + 0.001 * g**2
    return w - 0.1 * (s["m"] / (np.sqrt(s["v"]) + 1e-6) + 0.2 * w)


def amsgrad(w, g, s, t):
    s["m"], s["v"] = 0.9 * s.get("m", 0) + 0.1 * g, (s.get("v", 0) + g**2) / 2
    s["most"] = np.maximum(s.get("most", 0), s["v"])
    return w - 0.1 * np.sqrt(1 - 0.5**t) / (1 - 0.9**t) * s["m"] / (np.sqrt(s["most"]) + 1e-8)


def lamb(w, g, s, t):
    adam_weight_decay(w, g, s, t)
    step = s["m"] / (1 - 0.9**t) / np.sqrt(s["v"] / (1 - 0.999**t)) + 0.2 * w
    return w - 0.1 * norm(w) / norm(step) * step


def rms_prop(w, g, s, t):
    s["s"] = 0.9 * s.get("s", 1) + 0.1 * g**2
    s["a"] = 0.5 * s.get("a", 0) + 0.1 * g / np.sqrt(s["s"])
    return w - s["a"]


def adagrad(w, g, s, t):
    s["a"] = s.get("a", 0.1) + g**2
    return w - 0.1 * g / np.sqrt(s["a"])


def ftrl(w, g, s, t):
    before = np.sqrt(s.get("n", 0.1))
    s["n"] = before**2 + g**2
    s["z"] = s.get("z", 0) + g - (np.sqrt(s["n"]) - before) / 0.1 * w
    return (s["z"].clip(-2, 2) - s["z"]) / (np.sqrt(s["n"]) / 0.1 + 0.4)


def lars(w, g, s, t):
    g = g / 4
    return w - 0.1 * (g + 0.2 * w) * 0.5 * norm(w) / (norm(g) + 0.2 * norm(w) + 1e-5)


def centralized(w, g, s, t):
    return w - 0.1 * (g - g.mean(1, keepdims=True))


FORMULAS = {
    adam_weight_decay: lambda w: nn.AdamWeightDecay(w, 0.1, weight_decay=0.2),
    amsgrad: lambda w: nn.Adam(w, 0.1, beta2=0.5, use_amsgrad=True),
    lamb: lambda w: nn.Lamb(w, 0.1, eps=1e-12, weight_decay=0.2),
    rms_prop: lambda w: nn.RMSProp(w, momentum=0.5),
    adagrad: lambda w: nn.Adagrad(w, learning_rate=0.1),
    ftrl: lambda w: nn.FTRL(w, learning_rate=0.1, l1=2.0, l2=0.2),
    lars: lambda w: nn.LARS(nn.SGD(w, 0.1, weight_decay=0.2, loss_scale=4.0), coefficient=0.5),
    centralized: lambda w: nn.SGD([{"params": w, "grad_centralization": True}]),
}
OTHERS = [nn.Adadelta, nn.AdaMax, nn.AdaFactor, nn.ASGD, nn.Rprop, nn.ProximalAdagrad, nn.LazyAdam]
EVERY = {formula.__name__: make for formula, make in FORMULAS.items()}
EVERY |= {kind.__name__: kind for kind in OTHERS}
EVERY["schedules"] = lambda w: nn.AdamWeightDecay(
    [{"params": w[:1], "lr": nn.CosineDecayLR(0.01, 0.1, 3)}, {"params": w[1:]}],
    nn.warmup_lr(0.1, 4, 1, 2),
    weight_decay=nn.ExponentialDecayLR(0.5, 0.5, 2),
)


@pytest.mark.parametrize("formula", FORMULAS, ids=lambda formula: formula.__name__)
def test_steps_follow_the_formula(formula, rng):
    expected, state = rng.normal(size=(2, 16)), {}
    weight = Parameter(np.float32(expected), "w")
    optimizer = FORMULAS[formula]([weight])
    for count in range(1, 5):
        gradient = rng.normal(size=expected.shape)
        optimizer((Tensor(np.float32(gradient)),))
        expected = formula(expected, gradient, state, count)
    np.testing.assert_allclose(weight.asnumpy(), expected, rtol=1e-4, atol=1e-5)
    assert optimizer.global_step.tolist() == [4]


def trained(make, **parallel):
    ms.reset_auto_parallel_context()
    if parallel:
        ms.set_context(mode=ms.GRAPH_MODE)
        ms.set_auto_parallel_context(device_num=4, **parallel)
    ms.set_seed(0)
    # Adam magnifies the rounding of a gradient near zero, which in float32 could hide a fault.
    first, last = nn.Dense(16, 8, dtype=ms.float64), nn.Dense(8, 4, dtype=ms.float64)
    net = nn.SequentialCell(first, nn.Tanh(), last)
    step = nn.TrainOneStepCell(nn.WithLossCell(net, nn.MSELoss()), make(net.trainable_params()))
    rng = np.random.default_rng(0)
    for _ in range(4):
        step(*(Tensor(rng.normal(size=(8, width)), ms.float64) for width in (16, 4)))
    assert [(each.guards, each.eager) for each in ms.compilations(step)] == [(0, None)] * bool(
        parallel
    )
    return np.concatenate([weight.asnumpy().ravel() for weight in net.trainable_params()])


@pytest.mark.parametrize("name", EVERY)
def test_four_ranks_compile_one_step_and_learn_what_one_device_does(name):
    expected = trained(EVERY[name])
    cut = {
        "enable_parallel_optimizer": True,
        "parallel_optimizer_config": {"parallel_optimizer_threshold": 0},
    }
    for parallel in [
        {"parallel_mode": "data_parallel", "gradients_mean": True},
        {"parallel_mode": "semi_auto_parallel", "full_batch": True},
        {"parallel_mode": "semi_auto_parallel", "full_batch": True, **cut},
    ]:
        np.testing.assert_allclose(trained(EVERY[name], **parallel), expected, rtol=0, atol=1e-9)


@pytest.mark.parametrize("name", EVERY)
def test_a_wrong_gradient_changes_nothing(name):
    optimizer = EVERY[name](nn.Dense(2, 3).trainable_params())
    before = [parameter.tolist() for parameter in optimizer.get_parameters()]
    with pytest.raises(ValueError, match="shape"):
        optimizer((ms.ops.ones((3, 2)), ms.ops.ones((2,))))
    assert [parameter.tolist() for parameter in optimizer.get_parameters()] == before


def test_an_optimizer_tells_each_weights_rate_and_decay():
    first, second = nn.Dense(2, 3).trainable_params()
    grouped = nn.SGD(
        [{"params": [first], "lr": 0.5, "weight_decay": 0.25}, {"params": [second]}], 2
    )
    assert [*map(float, grouped.get_lr_parameter([second, first]))] == [2, 0.5]
    assert grouped.get_weight_decay() == (0.25, 0)
    assert nn.SGD(iter([first]), weight_decay=0.5).get_weight_decay() == 0.5
    with pytest.raises(ValueError, match="'other' is not in the optimizer"):
        grouped.get_lr_parameter(Parameter(1.0, "other"))


@pytest.mark.parametrize(
    "schedule, listed, expected",
    [
        (
            nn.ExponentialDecayLR(8.0, 0.5, 2, True),
            nn.exponential_decay_lr(8.0, 0.5, 5, 1, 2, True),
            [8, 8, 4, 4, 2],
        ),
        (
            nn.NaturalExpDecayLR(1.0, 0.5, 2),
            nn.natural_exp_decay_lr(1.0, 0.5, 5, 1, 2),
            np.exp(np.arange(5) / -2),
        ),
        (
            nn.InverseDecayLR(6.0, 1.0, 1),
            nn.inverse_decay_lr(6.0, 1.0, 5, 1, 1),
            [6, 3, 2, 1.5, 1.2],
        ),
        (nn.CosineDecayLR(1.0, 5.0, 3), nn.cosine_decay_lr(1.0, 5.0, 5, 1, 3), [5, 4, 2, 1, 1]),
        (
            nn.PolynomialDecayLR(5.0, 1.0, 2, 2.0),
            nn.polynomial_decay_lr(5.0, 1.0, 5, 1, 2, 2.0),
            [5, 2, 1, 1, 1],
        ),
        (nn.WarmUpLR(2.0, 2), nn.warmup_lr(2.0, 5, 1, 2), [0, 1, 2, 2, 2]),
    ],
)
def test_a_schedule_and_its_list_give_the_rates(schedule, listed, expected):
    assert listed == pytest.approx(expected)
    assert [float(schedule(Tensor([step], ms.int32))) for step in range(5)] == pytest.approx(
        expected
    )
