"""The loss curve: what it draws, and how `Model.train` keeps it up to date in a notebook."""

import re
from types import SimpleNamespace

import numpy as np
import pytest
from gallery import curve
from IPython.core.interactiveshell import InteractiveShell
from reading import Page
from traitlets.config import Config

from sporeling import Tensor, nn, train


def line(picture):
    """The line's points, as steps and heights."""
    points = re.search(r'<polyline points="([^"]+)', Page(picture.html).images[0].decode())[1]
    return np.array([point.split(",") for point in points.split()], float).T


@pytest.mark.parametrize(
    "losses, scale", [([4, 1, 3, -2], np.asarray), ([50, 1, 0.2, 0.001], np.log10)]
)
def test_the_line_passes_the_labels_at_their_values(losses, scale):
    picture = curve(losses)
    labels = np.array(re.findall(r'top:(-?\d+)px">([^<]+)', picture.html), float)
    slope, offset = np.polyfit(scale(labels[:, 1]), labels[:, 0] + 10, 1)
    np.testing.assert_allclose(line(picture)[1], slope * scale(losses) + offset, atol=1)
    assert ("log scale" in picture.html) == (scale is np.log10)


def test_a_long_run_is_pooled_and_its_axis_still_reaches_one_spike():
    losses = np.ones(100_000)
    losses[51_234] = 9
    picture = curve(losses)
    assert 100 <= len(line(picture)[0]) <= 200 and len(picture.html) < 15_000
    assert "10" in Page(picture.html).words


def test_the_start_of_a_long_run_fills_the_picture_with_means():
    across, heights = line(curve([0, 4] * 350, steps=10**9))
    assert across[-1] > 400 and set(heights) == {80}


@pytest.mark.parametrize(
    "losses",
    [[0], [2, 2], [-3, -3], [1e-320, 1e308], [-1.7e308, 1.7e308], [0, 5e-324], [1, np.inf, np.nan]],
)
def test_any_losses_stay_inside_the_picture(losses):
    heights = line(curve(losses))[1]
    assert ((heights >= 0) & (heights <= 160)).all()


def test_the_first_loss_that_is_not_finite_is_named():
    assert "first not finite at step 3" in curve([2, 1, np.nan, np.inf]).text
    assert "first not finite at step 1" in Page(curve([np.nan]).html).text


class Batches:
    def get_dataset_size(self):
        return 50

    def create_tuple_iterator(self, **options):
        return [(Tensor([[1.0]]), Tensor([[3.0]]))] * 50


@pytest.fixture
def notebook(monkeypatch):
    """Trains in a shell that shows HTML, where a step takes 1/32 s. Lists what is displayed."""
    shown, clock = [], SimpleNamespace(now=0.0)
    shell = InteractiveShell.instance(config=Config(HistoryManager={"enabled": False}))
    shell.display_pub.publish = lambda data, transient, update=False, **_: shown.append(
        {**data, **transient, "update": update}
    )
    monkeypatch.setattr(train._progress, "monotonic", lambda: clock.now)

    def run(interrupt_at=None):
        class Clock(train.Callback):
            def step_begin(self, run_context):
                clock.now += 1 / 32
                if run_context.original_args().cur_step_num == interrupt_at:
                    raise KeyboardInterrupt

        net = nn.Dense(1, 1, weight_init="zeros", has_bias=False)
        model = train.Model(net, nn.MSELoss(), nn.SGD(net.trainable_params(), 0.01))
        model.train(2, Batches(), Clock())

    yield SimpleNamespace(run=run, shown=shown)
    InteractiveShell.clear_instance()
    shell.cleanup()


def test_training_updates_one_display_four_times_a_second(notebook, capsys):
    notebook.run()
    assert [shown["update"] for shown in notebook.shown] == [False] + [True] * 12
    assert len({shown["display_id"] for shown in notebook.shown}) == 1
    summary, sparks = notebook.shown[-1]["text/plain"].splitlines()
    assert summary == f"epoch 2/2, step 100/100, loss {9 * 0.98**198:.4g}, took 0:03"
    assert list(sparks) == sorted(sparks, reverse=True) and len(set(sparks)) > 5
    assert capsys.readouterr() == ("", "")


def test_an_interrupted_run_keeps_its_curve_and_says_so(notebook):
    with pytest.raises(KeyboardInterrupt):
        notebook.run(interrupt_at=41)
    assert re.search("step 40/100, .*stopped after 0:01", notebook.shown[-1]["text/html"])
