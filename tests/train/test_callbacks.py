"""The callbacks that report on a run and steer it."""

import re

import numpy as np
import pytest
from model_fixtures import RATE, Rows, batches, descend, linear_model
from numpy.testing import assert_allclose

import sporeling as ms
from sporeling import train


class Scripted(train.Metric):
    def __init__(self, *values):
        self.values = iter(values)

    def clear(self): ...
    def update(self, *inputs): ...

    def eval(self):
        return next(self.values)


def fit_with(callback, name, values):
    """Fits one step an epoch while the metric `name` takes `values`. Gives the epochs and net."""
    model, network = linear_model(metrics={name: Scripted(*values)})
    history = train.History()
    model.fit(len(values), Rows(batches(1)), Rows(batches(1)), callbacks=[callback, history])
    assert history.history[name] == values[: len(history.epoch["epoch"])]
    return len(history.epoch["epoch"]), network


def test_loss_monitor_prints_at_its_interval_in_each_run(capsys):
    monitor, losses = train.LossMonitor(2), descend(batches() * 2)[1]
    for _ in range(2):
        linear_model()[0].train(2, Rows(batches()), monitor)
        printed = capsys.readouterr()
        lines = [line.split(", loss is ") for line in printed.out.splitlines()]
        places = ["epoch: 1 step: 2", "epoch: 2 step: 1", "epoch: 2 step: 3"]
        assert [place for place, _ in lines] == places
        assert_allclose([float(loss) for _, loss in lines], losses[1::2], rtol=1e-5)
        assert printed.err == ""


def test_loss_monitor_stops_at_a_loss_that_is_not_a_number():
    rows = batches()
    rows[1][0][0, 0] = np.nan
    with pytest.raises(ValueError, match="epoch: 1 step: 2, the loss is nan"):
        linear_model()[0].train(1, Rows(rows), train.LossMonitor(100))


def test_monitors_report_an_evaluation_inside_fit(capsys):
    model = linear_model(metrics={"score": Scripted(7)})[0]
    monitors = [train.LossMonitor(), train.TimeMonitor()]
    model.fit(1, Rows(batches(1)), Rows(batches()), callbacks=monitors)
    assert re.sub(r"\d+\.\d+", "X", capsys.readouterr().out).splitlines() == [
        "epoch: 1 step: 1, loss is X",
        "Eval epoch time: X ms, per step time: X ms",
        "Eval result: epoch 1, metrics: {'score': 7}",
        "Train epoch time: X ms, per step time: X ms",
    ]


@pytest.mark.parametrize(
    "name, options, values, epochs",
    [
        ("acc", {}, [1, 2, 3, 3, 9], 4),
        ("acc", {"patience": 2}, [1, 0, 2, 1, 1, 9], 5),
        ("acc", {"min_delta": 1}, [1, 3, 3.5, 9], 3),
        ("acc", {"baseline": 5, "patience": 2}, [1, 2, 3, 9], 2),
        ("acc", {"mode": "min"}, [3, 2, 4, 1], 3),
        ("mae", {}, [3, 2, 1], 3),
        ("mae", {}, [3, float("inf"), 1], 2),
    ],
)
def test_early_stopping(name, options, values, epochs):
    assert fit_with(train.EarlyStopping(name, **options), name, values)[0] == epochs


@pytest.mark.parametrize("mode", [ms.PYNATIVE_MODE, ms.GRAPH_MODE])
def test_early_stopping_restores_the_best_weights(mode):
    ms.set_context(mode=mode)
    stopping = train.EarlyStopping("acc", patience=2, restore_best_weights=True)
    _, network = fit_with(stopping, "acc", [1, 2, 0, 0, 9])
    assert_allclose(network.weight.asnumpy(), descend(batches(1) * 2)[0], rtol=1e-5)


def test_early_stopping_watches_the_mean_validation_loss():
    stopping, model = train.EarlyStopping(), linear_model(metrics={"loss"})[0]
    model.fit(1, Rows(batches()), Rows(batches()), callbacks=stopping)
    weights = descend(batches())[0]
    expected = np.mean([(x @ weights.T - y) ** 2 for x, y in batches()])
    assert stopping.best == pytest.approx(expected, rel=1e-5)


def test_early_stopping_says_when_it_has_nothing_to_watch(capsys):
    with pytest.raises(ValueError, match="Did you mean 'acc'"):
        fit_with(train.EarlyStopping("ac"), "acc", [1])
    linear_model()[0].train(1, Rows(batches()), train.EarlyStopping())
    assert "never saw 'eval_loss'" in capsys.readouterr().err


@pytest.mark.parametrize("mode", [ms.PYNATIVE_MODE, ms.GRAPH_MODE])
def test_a_changed_rate_reaches_the_next_step(mode):
    ms.set_context(mode=mode)
    model, network = linear_model()
    model.train(1, Rows(batches()), train.LearningRateScheduler(lambda rate, step: rate / 2**step))
    expected = descend(batches(), [RATE, RATE / 2, RATE / 8])[0]
    assert_allclose(network.weight.asnumpy(), expected, rtol=1e-5)

    plateau = train.ReduceLROnPlateau("acc", 0.5, patience=1, cooldown=1, min_lr=0.03)
    _, network = fit_with(plateau, "acc", [1] * 5)
    expected = descend(batches(1) * 5, [RATE, RATE, 0.05, 0.05, 0.03])[0]
    assert_allclose(network.weight.asnumpy(), expected, rtol=1e-5)


def test_a_schedule_cannot_be_rescheduled():
    with pytest.raises(ValueError, match="one fixed learning rate"):
        linear_model([0.1] * 3)[0].train(1, Rows(batches()), train.LearningRateScheduler(max))


def test_a_run_that_was_cut_short_starts_from_its_backup(tmp_path):
    def fail(run_context):
        if run_context.original_args().cur_epoch_num == 2:
            raise InterruptedError

    backup, (whole, expected) = train.BackupAndRestore(tmp_path / "new"), linear_model()
    whole.train(2, Rows(batches()))
    with pytest.raises(InterruptedError):
        linear_model()[0].train(
            2, Rows(batches()), [train.LambdaCallback(on_train_step_end=fail), backup]
        )
    resumed, found = linear_model()
    resumed.train(1, Rows(batches()), backup)
    assert found.weight.tolist() == expected.weight.tolist()
    assert [*(tmp_path / "new").iterdir()] == []
