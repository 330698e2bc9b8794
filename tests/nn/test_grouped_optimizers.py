"""`experimental.optim`: groups, rules and schedulers."""

import numpy as np
import pytest

import sporeling as ms
from sporeling import Parameter, Tensor
from sporeling.experimental import optim
from sporeling.experimental.optim import lr_scheduler as schedulers

ONE = (Tensor([1.0]),)


@pytest.mark.parametrize(
    "make, expected",
    [
        (lambda w: optim.SGD(w, 0.5, 0.5, 0.5), [0.5, 0]),
        (lambda w: optim.SGD(w, 0.5, 0.5, nesterov=True, maximize=True), [1.75, 2.625]),
        (lambda w: optim.Adam(w, 0.25), [0.75, 0.5]),
        (lambda w: optim.AdamW(w, 0.25, weight_decay=2), [0.25, -0.125]),
        (lambda w: optim.Adamax(w, 0.25), [0.75, 0.5]),
        (lambda w: optim.RMSprop(w, 0.25, 0.75), [0.5, 0.5 - 7**-0.5]),
        (lambda w: optim.Adagrad(w, 0.5, 1.0, 0, 3.0), [0.75, 0.75 - 5**-0.5 / 4]),
        (lambda w: optim.Adadelta(w, 1.0, 0.0, 1.0), [1 - 0.5**0.5, 1 - 0.5**0.5 - 0.75**0.5]),
    ],
)
def test_two_steps_on_a_slope_of_one(make, expected):
    weight = Parameter([1.0], "w")
    optimizer = make([weight])
    assert [optimizer(ONE) and float(weight) for _ in range(2)] == pytest.approx(expected, abs=1e-4)


def test_one_graph_follows_a_scheduler_and_notices_other_changes():
    first, second = Parameter([0.0], "a"), Parameter([0.0], "b")
    optimizer = optim.SGD([first], 4.0)
    scheduler, step = schedulers.ExponentialLR(optimizer, 0.5), ms.jit(lambda g: optimizer(g))
    for _ in range(3):
        step(ONE)
        scheduler.step()
    assert float(first) == -7 and len(ms.compilations(step)) == 1
    optimizer.param_groups[0]["lr"] = 3.0
    step(ONE)
    optimizer.add_param_group({"params": [second], "lr": 2.0})
    step(ONE * 2)
    assert (float(first), float(second)) == (-13, -2)


def test_a_scheduler_inside_a_compiled_function_still_moves(capfd):
    scheduler = schedulers.StepLR(optim.SGD([Parameter([0.0], "w")], 8.0), 2, 0.5)
    step = ms.jit(lambda: (scheduler.step(), scheduler.get_last_lr()[0])[1])
    assert [float(step()) for _ in range(4)] == [8, 4, 4, 2]
    assert "scheduler" in capfd.readouterr().err


@pytest.mark.parametrize(
    "make, expected",
    [
        (lambda o: schedulers.MultiStepLR(o, [3, 1, 3], 0.5), [8, 4, 4, 1, 1]),
        (lambda o: schedulers.LinearLR(o, 0, 0.75, 3), [0, 2, 4, 6, 6]),
        (lambda o: schedulers.PolynomialLR(o, 2, 2.0), [8, 2, 0, 0, 0]),
        (lambda o: schedulers.LambdaLR(o, lambda epoch: epoch % 2), [0, 8, 0, 8, 0]),
        (lambda o: schedulers.MultiplicativeLR(o, lambda epoch: epoch), [8, 8, 16, 48, 192]),
        (lambda o: schedulers.CosineAnnealingLR(o, 2, 2), [8, 5, 2, 5, 8]),
        (lambda o: schedulers.CosineAnnealingWarmRestarts(o, 1, 3), [8, 8, 6, 2, 8]),
        (lambda o: schedulers.CyclicLR(o, 1, 5, 1, 2, "triangular2"), [1, 5, 3, 1, 3]),
        (
            lambda o: schedulers.SequentialLR(
                o, [schedulers.ConstantLR(o, 0.25), schedulers.ExponentialLR(o, 0.5)], [2]
            ),
            [2, 2, 8, 4, 2],
        ),
    ],
)
def test_a_scheduler_sets_the_rates(make, expected):
    optimizer = optim.SGD([Parameter([0.0], "w")], 8.0)
    scheduler = make(optimizer)
    rates = [(float(optimizer.param_groups[0]["lr"]), scheduler.step())[0] for _ in range(5)]
    np.testing.assert_allclose(rates, expected, atol=1e-6)


def test_a_plateau_cuts_the_rate_down_to_its_floor():
    optimizer = optim.SGD([Parameter([0.0], "w")], 8.0)
    scheduler = schedulers.ReduceLROnPlateau(optimizer, "max", 0.5, 1, min_lr=3)
    rates = [(scheduler.step(x), float(optimizer.lrs[0]))[1] for x in (1, 1, 2, 2, np.nan, 1, 1)]
    assert rates == [8, 8, 8, 8, 4, 4, 3]


def test_a_group_that_joins_late_counts_its_own_steps():
    early, late, one = Parameter(Tensor(0.0), "a"), Parameter(Tensor(0.0), "b"), Tensor(1.0)
    optimizer = optim.Adam([early], 0.1)
    for _ in range(50):
        optimizer((one,))
    optimizer.add_param_group({"params": [late]})
    for _ in range(10):
        optimizer((one, one))
    assert (float(early), float(late)) == pytest.approx((-6, -1), rel=1e-3)
    assert "steps_before_group_1" in optimizer.parameters_dict()
