"""Recurrent and attention layers, and others that MindSpore cannot run on a CPU, against NumPy."""

import numpy as np
import pytest

import sporeling as ms
from sporeling import Tensor, nn, ops


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def lstm(from_x, from_h, h, c):
    admit, keep, new, show = np.split(from_x + from_h, 4)
    c = sigmoid(keep) * c + sigmoid(admit) * np.tanh(new)
    return sigmoid(show) * np.tanh(c), c


def gru(from_x, from_h, h, c):
    reset, keep, _ = np.split(sigmoid(from_x + from_h), 3)
    new = np.tanh(np.split(from_x, 3)[2] + reset * np.split(from_h, 3)[2])
    return (1 - keep) * new + keep * h, c


def elman(from_x, from_h, h, c):
    return np.tanh(from_x + from_h), c


def sweep(step, held, suffix, sequence):
    h, c, outputs = np.zeros(4), np.zeros(4), []
    for x in sequence:
        from_x = held[f"weight_ih_l0{suffix}"] @ x + held[f"bias_ih_l0{suffix}"]
        h, c = step(from_x, held[f"weight_hh_l0{suffix}"] @ h + held[f"bias_hh_l0{suffix}"], h, c)
        outputs.append(h)
    return np.array(outputs)


def arrays(cell):
    return {parameter.name: parameter.asnumpy() for parameter in cell.get_parameters()}


@pytest.mark.parametrize("kind, step", [(nn.LSTM, lstm), (nn.GRU, gru), (nn.RNN, elman)])
def test_each_sequence_is_read_both_ways_up_to_its_length(kind, step, rng):
    layer = kind(2, 4, batch_first=True, bidirectional=True, dtype=ms.float64)
    x, lengths, held = rng.normal(size=(3, 5, 2)), [5, 1, 3], arrays(layer)
    outputs, state = layer(Tensor(x), None, Tensor(lengths))
    last = (state[0] if kind is nn.LSTM else state).asnumpy()
    for at, length in enumerate(lengths):
        ahead = sweep(step, held, "", x[at, :length])
        back = sweep(step, held, "_reverse", x[at, :length][::-1])
        expected = np.pad(np.hstack([ahead, back[::-1]]), [(0, 5 - length), (0, 0)])
        np.testing.assert_allclose(outputs.asnumpy()[at], expected)
        np.testing.assert_allclose(last[:, at], [ahead[-1], back[-1]])


def test_a_recurrent_layers_gradient_has_a_gradient(rng):
    layer, x = nn.GRU(1, 2, dtype=ms.float64), rng.normal(size=(3, 1, 1))
    slope = ms.grad(lambda x: layer(x)[0].square().sum())
    change = (slope(Tensor(x + 1e-6)) - slope(Tensor(x - 1e-6))).asnumpy() / 2e-6
    np.testing.assert_allclose(ms.grad(slope)(Tensor(x)).asnumpy(), change, atol=1e-7)


def test_attention_hides_padding_beside_a_float_mask(rng):
    layer = nn.MultiheadAttention(4, 2, has_bias=False, dtype=ms.float64)
    x, offsets, held = rng.normal(size=(3, 4)), rng.normal(size=(3, 3)), arrays(layer)
    output, weights = layer(*[Tensor(x)] * 3, Tensor([False, False, True]), True, Tensor(offsets))
    q, k, v = (x @ held["in_proj_weight"].T).reshape(3, 3, 2, 2).transpose(1, 2, 0, 3)
    shares = np.exp(q @ k.swapaxes(1, 2) / 2**0.5 + offsets) * [1, 1, 0]
    shares /= shares.sum(2, keepdims=True)
    np.testing.assert_allclose(weights.asnumpy(), shares.mean(0))
    np.testing.assert_allclose(output.asnumpy(), np.hstack(shares @ v) @ held["out_proj.weight"].T)


def test_instance_norm_uses_each_samples_statistics_and_follows_their_mean(rng):
    layer, x = nn.InstanceNorm1d(2, momentum=0.25, dtype=ms.float64), rng.normal(size=(3, 2, 5))
    expected = (x - x.mean(2, keepdims=True)) / np.sqrt(x.var(2, keepdims=True) + 1e-5)
    for is_training in False, True:
        np.testing.assert_allclose(layer.set_train(is_training)(Tensor(x)).asnumpy(), expected)
    np.testing.assert_allclose(layer.moving_mean.asnumpy(), x.mean((0, 2)) / 4)
    np.testing.assert_allclose(layer.moving_variance.asnumpy(), 0.75 + x.var(2, ddof=1).mean(0) / 4)


def test_unfold_lays_a_window_out_by_place_and_then_channel(rng):
    x = rng.normal(size=(1, 2, 3, 4))
    patches = nn.Unfold((1, 2, 2, 1), (1, 2, 2, 1), (1, 1, 1, 1), "same")(Tensor(x))
    padded = np.pad(x, [(0, 0), (0, 0), (0, 1), (0, 0)])
    expected = np.concatenate([padded[:, :, i::2, j::2] for i, j in np.ndindex(2, 2)], 1)
    np.testing.assert_array_equal(patches.asnumpy(), expected)


def test_likeness_of_images_that_fill_one_window(rng):
    x, y = rng.integers(0, 256, (2, 2, 1, 3, 3), np.uint8)
    errors = np.mean((x / 255 - y / 255) ** 2, (1, 2, 3))
    assert nn.PSNR(255)(Tensor(x), Tensor(y)).tolist() == pytest.approx(
        -10 * np.log10(errors), 1e-5
    )
    bell = np.exp(-np.add.outer([1, 0, 1], [1, 0, 1]).ravel() / 4.5)
    for a, b, found in zip(x, y, nn.SSIM(255, 3)(Tensor(x), Tensor(y)).tolist(), strict=True):
        pair = np.float64([a.ravel(), b.ravel()])
        means, spread = np.average(pair, 1, bell), np.cov(pair, aweights=bell, ddof=0)
        brightness = (2 * means.prod() + 2.55**2) / (means @ means + 2.55**2)
        structure = (2 * spread[0, 1] + 7.65**2) / (spread.trace() + 7.65**2)
        assert found == pytest.approx(brightness * structure, abs=1e-4)


def test_channel_dropout_keeps_or_drops_whole_planes():
    planes = nn.Dropout2d(0.75).set_train()(ops.ones((40, 50, 2, 3))).asnumpy()
    assert (planes == planes[:, :, :1, :1]).all() and {*planes.ravel()} == {0, 4}
    kept, mask = ops.Dropout2D(0.25)(ops.ones((40, 50, 1, 2)))
    assert (kept == mask * 4).all() and float(kept.mean()) == pytest.approx(1, abs=0.15)
    assert planes.mean() == pytest.approx(1, abs=0.15)


def test_a_target_that_cannot_be_aligned_costs_infinity_or_nothing():
    logs, targets = ops.log_softmax(ops.zeros((2, 2, 2))), Tensor([[1, 1], [1, -1]])
    for zero_infinity, first in (False, np.inf), (True, 0):
        loss = nn.CTCLoss(reduction="none", zero_infinity=zero_infinity)
        losses, slopes = ms.value_and_grad(loss)(logs, targets, (2, 2), (2, 1))
        assert losses.tolist() == pytest.approx([first, -np.log(0.75)])
        assert not slopes[:, 0].any() and slopes[:, 1].isfinite().all()
    assert float(loss(logs[:, 0], targets[1], 2, 1)) == pytest.approx(-np.log(0.75))
    with pytest.raises(RuntimeError, match="out of range"):
        loss(logs, targets, Tensor([2, 3]), (2, 1))


@pytest.mark.parametrize(
    "call, error, words",
    [
        (lambda: nn.LSTM(2, 3)(ops.ones((4, 1, 5))), ValueError, "the last of size 2"),
        (lambda: nn.LSTM(2, 3)(ops.ones((0, 1, 2))), ValueError, "no time step"),
        (lambda: nn.GRU(2, 3)(ops.ones((4, 1, 2)), ops.ones((1, 3))), ValueError, r"\(1, 1, 3\)"),
        (lambda: nn.MultiheadAttention(4, 2)(*[ops.ones((3, 5))] * 3), ValueError, "features"),
        (lambda: nn.Conv3d(2, 2, 2)(ops.ones((1, 3, 2, 2, 2))), ValueError, "needs 2 channels"),
        (lambda: nn.Conv3d(1, 1, 3, 1, "valid")(ops.ones((1, 1, 2, 4, 4))), ValueError, "not fit"),
        (lambda: nn.ReflectionPad1d(3)(ops.ones((1, 3))), ValueError, "too short"),
        (lambda: nn.Upsample(4, mode="bilinear")(ops.ones((1, 1, 2))), ValueError, "needs 4 axes"),
        (lambda: nn.SmoothL1Loss()(ops.ones((2, 1)), ops.ones((2,))), ValueError, "differ"),
        (lambda: nn.NLLLoss()(ops.ones((1, 2)), Tensor([2])), RuntimeError, "out of range"),
    ],
)
def test_bad_input_names_its_cause(call, error, words):
    with pytest.raises(error, match=words):
        call()
