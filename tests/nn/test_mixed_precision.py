"""Which cells compute in which type, and steps that scale the loss and skip overflows."""

import copy
import pickle

import numpy as np
import pytest

import sporeling as ms
from sporeling import Tensor, amp, nn, ops


class Probe(nn.Cell):
    """Counts the bytes of its input's type in its output."""

    def construct(self, x):
        return x * 0 + x.itemsize


class NormProbe(Probe, nn.BatchNorm1d):
    pass


class DenseProbe(Probe, nn.Dense):
    pass


class Three(nn.Cell):
    def __init__(self):
        super().__init__()
        self.parts = nn.CellList([DenseProbe(1, 1), NormProbe(1), Probe()])
        self.product = ops.MatMul()

    def construct(self, x):
        return [part(x) for part in self.parts], self.product(x * 300, x * 300)


@pytest.mark.parametrize(
    "level, widths", [("O0", [4, 4, 4]), ("O1", [2, 4, 4]), ("O2", [2, 4, 2]), ("O3", [2, 2, 2])]
)
def test_each_level_narrows_its_cells_and_primitives(level, widths):
    converted = amp.auto_mixed_precision(Three(), level)
    for net in converted, copy.deepcopy(converted), pickle.loads(pickle.dumps(converted)):
        seen, product = net(ops.ones((1, 1)))
        assert [float(width) for width in seen] == widths
        assert float(product) == (90_000 if level == "O0" else np.inf)
        assert {y.dtype for y in [*seen, product, *net.get_parameters()]} == {ms.float32}


def test_custom_lists_and_bfloat16():
    net = amp.custom_mixed_precision(Three(), black_list=[nn.Dense], dtype=ms.bfloat16)
    seen, product = net(ops.ones((1, 1)))
    assert [*map(float, seen), float(product)] == [4, 2, 2, 90_112]


@pytest.mark.parametrize("level", ["O1", "O2", "O3"])
@pytest.mark.parametrize(
    "make",
    [
        lambda: nn.SequentialCell(nn.Conv1d(3, 4, 2), nn.GroupNorm(2, 4), nn.PReLU(4)),
        lambda: nn.SequentialCell(nn.BatchNorm1d(3), nn.LayerNorm((4,)), nn.Dense(4, 2)),
        lambda: nn.SequentialCell(
            nn.Unflatten(2, (1, 2, 2)), nn.Conv3d(3, 2, 2), nn.BatchNorm3d(2)
        ),
        lambda: nn.LSTM(4, 3, 2, bidirectional=True),
        lambda: nn.TransformerEncoderLayer(4, 2, 8, 0.0),
    ],
)
def test_narrow_gradients_are_float32_and_near_the_wide_ones(make, level, rng):
    net, x = make().set_train(), Tensor(rng.normal(size=(5, 3, 4)), ms.float32)

    def gradients():
        loss = ms.grad(lambda x: net(x)[0].sin().sum(), None, net.trainable_params())
        return np.concatenate([gradient.asnumpy().ravel() for gradient in loss(x)])

    wide = gradients()
    amp.auto_mixed_precision(net, level)
    narrow = gradients()
    assert narrow.dtype == np.float32
    assert np.linalg.norm(narrow - wide) < 0.02 * np.linalg.norm(wide)


def scaled_step(scale):
    net = nn.Dense(1, 1, "ones", has_bias=False)
    optimizer = nn.Momentum(net.trainable_params(), [0.5, 0.25, 0.125], 0.5)
    return nn.TrainOneStepWithLossScaleCell(net, optimizer, scale), net.weight


@pytest.mark.parametrize("parallel_mode", ["stand_alone", "data_parallel"])
def test_an_overflow_skips_the_whole_update_and_lowers_the_scale(parallel_mode):
    if parallel_mode != "stand_alone":
        ms.set_auto_parallel_context(parallel_mode=parallel_mode, device_num=2, gradients_mean=True)
    step, weight = scaled_step(nn.DynamicLossScaleUpdateCell(8.0, 2, 2))
    seen = [(*step(Tensor([[x]]))[1:], weight + 0) for x in (1.0, 1e38, np.nan, 1.0, 1.0)]
    assert [[float(each) for each in row] for row in seen] == [
        [0, 8, 0.5],
        [1, 4, 0.5],
        [1, 2, 0.5],
        [0, 2, 0.5 - 0.25 * 1.5],
        [0, 4, 0.125 - 0.125 * 1.75],
    ]
    assert len(ms.compilations(step)) <= 1


def test_four_ranks_skip_together_when_one_share_overflows():
    ms.set_auto_parallel_context(parallel_mode="semi_auto_parallel", device_num=4, full_batch=True)
    step, weight = scaled_step(Tensor(8.0))
    step.network.matmul.shard(((4, 1), (1, 1)))
    assert step(Tensor([[1.0], [1.0], [1e38], [1.0]]))[1] and float(weight) == 1
    assert not step(ops.ones((4, 1)))[1] and float(weight) == -1


def test_a_subclass_writes_its_own_scaled_step():
    class Clipping(nn.TrainOneStepWithLossScaleCell):
        def construct(self, x):
            loss = self.network(x)
            status, scale = self.start_overflow_check(loss, self.scale_sense)
            seed = ops.ones_like(loss) * scale
            gradients = self.grad_reducer(self.grad(self.network, self.weights)(x, seed))
            overflow = self.process_loss_scale(self.get_overflow_status(status, gradients))
            if not overflow:
                self.optimizer(ops.clip_by_global_norm([g / scale for g in gradients], 2.0))
            return overflow

    net = nn.Dense(1, 1, "ones", has_bias=False)
    step = Clipping(net, nn.SGD(net.trainable_params(), 1.0), Tensor(8.0))
    assert [bool(step(Tensor([[x]]))) for x in (4.0, 1e38)] == [False, True]
    assert float(net.weight) == -1


def test_a_scale_keeps_gradients_that_float16_would_lose():
    def moved(manager):
        net = nn.Dense(1, 1, "zeros", has_bias=False)
        optimizer = nn.SGD(net.trainable_params(), 1e9)
        step = amp.build_train_network(
            net, optimizer, lambda y, _: y * 1e-9, "O3", loss_scale_manager=manager
        )
        step(ops.ones((1, 1)), None)
        return float(net.weight)

    assert moved(None) == 0
    assert moved(amp.FixedLossScaleManager(2.0**24)) == pytest.approx(-1, rel=1e-3)


def test_a_dynamic_scaler_follows_overflows_in_a_graph_too(mode):
    scaler = amp.DynamicLossScaler(4, 2, 2)

    @mode
    def step(gradient):
        scaler.adjust(amp.all_finite((gradient,)))
        return scaler.scale(Tensor(1.0))

    scales = [
        float(step(Tensor([g]))) for g in (1.0, 1.0, np.inf, np.nan, np.inf, np.inf, 1.0, 1.0)
    ]
    assert scales == [4, 8, 4, 2, 1, 1, 1, 2]


@pytest.mark.parametrize(
    "call, error, words",
    [
        (lambda: amp.auto_mixed_precision(nn.ReLU(), "o2"), ValueError, "Did you mean 'O2'"),
        (lambda: amp.auto_mixed_precision(ops.relu, "O2"), TypeError, "'network'"),
        (lambda: amp.custom_mixed_precision(nn.ReLU()), ValueError, "exactly one"),
        (
            lambda: amp.custom_mixed_precision(nn.ReLU(), white_list=[nn.ReLU()]),
            TypeError,
            "classes",
        ),
        (lambda: scaled_step(Tensor([1.0, 2.0])), ValueError, "one number"),
        (lambda: scaled_step(8.0), TypeError, "a Tensor or a Cell"),
        (lambda: amp.FixedLossScaleManager(0.5), ValueError, "at least 1"),
    ],
)
def test_bad_arguments(call, error, words):
    with pytest.raises(error, match=words):
        call()
