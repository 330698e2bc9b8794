"""Runs the same expressions on `mint` or on PyTorch, and records their results and gradients.

MindSpore has no CPU kernel for much of `mint`, whose contract is to behave as PyTorch does.

    python mint_program.py mint|torch RESULTS.pickle
"""

import pickle
import sys
import zlib
from pathlib import Path

import numpy as np
from expressions import INPUTS, lines, named

UNARY = """
abs asinh atan ceil cos cosh erf erfc exp exp2 expm1 fix floor frac isfinite isinf isnan isneginf
logical_not neg negative ravel reciprocal round sigmoid sign sin sinc sinh square t tan tanh trunc
clone ones_like zeros_like flatten trace tril triu diag nonzero
"""
BINARY = """
add atan2 div divide eq fmod ge greater greater_equal gt isclose le less less_equal
logaddexp logaddexp2 logical_and logical_or logical_xor lt maximum minimum mul ne not_equal
remainder sub xlogy allclose equal max min
"""
REDUCTIONS = "all any amax amin argmax argmin max min mean median prod sum nansum std var logsumexp"
ACTIVATIONS = """
ELU GELU GLU Hardshrink Hardsigmoid Hardswish Hardtanh Identity LogSigmoid Mish
PReLU ReLU ReLU6
SELU SiLU Sigmoid Softshrink Tanh Flatten
"""
FUNCTIONS = """
m.acos(unit); m.asin(unit); m.atanh(unit); m.erfinv(unit); m.acosh(p + 1); m.log(p); m.log2(p)
m.log10(p); m.log1p(p); m.sqrt(p); m.rsqrt(p); m.pow(p, v); m.float_power(p, 2); m.gcd(i, j)
m.add(x, v, alpha=2); m.div(i, divisors, rounding_mode='floor'); m.clamp(x, max=0.5)
m.floor_divide(i, divisors)
m.bitwise_not(i); m.bitwise_xor(i, j); m.lerp(x, y, 0.3); m.addcmul(x, y, v, value=2)
m.addcdiv(x, y, p, value=2); m.nan_to_num(odd); m.round(x, decimals=1); m.where(mask, x, 0.5)
m.where(mask); m.sum(i); m.sum(c, dim=(0, 2)); m.prod(i, 1); m.max(x); m.min(ties, dim=1)
m.argmin(ties); m.median(x); m.median(gaps, 1)[0]; m.kthvalue(x, 2); m.var_mean(x, 1, correction=0)
m.std_mean(c); m.nansum(gaps, 1); m.count_nonzero(ties, 0); m.cumsum(i, 1); m.cumsum(x, -1)
m.cumprod(ties, 1); m.cummax(ties, 1); m.cummin(gaps, 1); m.diff(x, 2, dim=1); m.norm(c)
m.norm(x, 1); m.norm(c, 3, (0, 1), True); m.norm(ties * 0); m.linalg.vector_norm(x, 1, dim=0)
m.linalg.matrix_norm(c, 2); m.linalg.norm(x, float('inf')); m.linalg.inv(square); m.cdist(x, y, 1.0)
m.topk(x, 2); m.topk(c, 1, 1, False); m.sort(x, dim=0, descending=True); m.sort(s)
m.argsort(ties, dim=1, stable=True); m.bincount(runs); m.histc(ties, 3).sum(); m.unique(i)
m.unique(runs, return_inverse=True, return_counts=True); m.unique(places % 2, dim=0)
m.unique_consecutive(runs, return_counts=True); m.searchsorted(rising, ties, right=True)
m.searchsorted(rising, v, out_int32=True); m.cat([x, col], dim=-1); m.concat((x, i))
m.stack([x, y], dim=1); m.hstack([x, col]); m.dstack([x, y]); m.split(x, 3, dim=1); m.chunk(x, 3, 1)
m.unbind(c, 1); m.reshape(c, (-1, 3)); m.flatten(c, 1); m.squeeze(col, -1); m.unsqueeze(x, dim=-1)
m.permute(c, (2, 0, 1)); m.transpose(c, 0, -1); m.swapaxes(c, 1, 2); m.flip(c, (0, 2))
m.roll(x, 1, 1); m.roll(c, (-5, 2), (0, 2)); m.roll(x, -5); m.tile(v, (2, 2)); m.diag(v, 1)
m.broadcast_to(col, (2, 3, 4)); m.repeat_interleave(x, rows.long(), dim=0); m.meshgrid(three, v)
m.narrow(x, 1, -3, 2); m.select(c, 1, -1); m.index_select(x, 1, rows); m.gather(x, 1, places)
m.take(x, places); m.masked_select(x, mask); m.scatter(x, 1, places, y[:, :2])
m.scatter(x, 1, places, 7.0); m.scatter_add(x, 0, places // 2, y[:, :2])
m.index_add(x, 0, rows, y, alpha=2); m.matmul(c, v); m.mm(x, y.T); m.bmm(square, c); m.mv(x, v)
m.dot(u, v); m.outer(three, v); m.cross(x, y, 0); m.addmm(three, x, y.T, beta=0, alpha=2)
m.baddbmm(c, square, d, beta=2); m.addbmm(x, square, c); m.addmv(three, x, v); m.inverse(square)
m.einsum('bij,bkj->bik', c, d); m.einsum('...ii->...i', square); m.einsum('ij,ij', x, col)
m.einsum('ij,jk,kl', x, y.T, z); m.einsum('...j,j', [c, v]); m.einsum('i,j->ji', three, v)
m.einsum('ij->', x); m.einsum('ij,kj->ik', empty, x); m.einsum('ij,ik->jk', empty, empty)
m.softmax(x, 0); m.zeros((2, 3)); m.ones(2); m.full((2,), 7); m.full((1,), 0.5); m.full_like(i, 2)
m.arange(3); m.arange(1, 0, -0.25); m.eye(2, 3); m.linspace(0, 1, 5); m.empty(2, 3).shape
m.special.erfc(x); m.special.log_softmax(x, 0); m.rand(2, 3) * 0; m.randn((2,)) * 0
m.rand_like(x) * 0; m.randn_like(wide) * 0; m.randint(1, (2,)); m.randint(4, 5, (2,))
m.randint_like(x, 1); m.randperm(4).sort()[0]; m.normal(x, 0.0); m.normal(2.0, 0.0, (3,))
m.bernoulli(mask.float()); m.multinomial(m.eye(3), 1); m.multinomial(m.eye(3)[1], 2, True)
x.sort(dim=0)[0]; x.narrow(1, -2, 1); x.clone().masked_fill_(mask, 2.0); x.new_full((2,), 3)
x.index_add(1, rows, y[:, :3]); x.scatter_add(1, places, y[:, :2]); x.quantile(0.3, 1)
x.clone().index_put_((rows.long(), distinct.long()), three); gaps.nanquantile(0.5, 0)
"""
LAYERS = """
F.linear(c, x, three); F.leaky_relu(x); F.normalize(x); F.normalize(c, 1, -1); F.softplus(x, 2, 1)
F.gelu(x, approximate='tanh'); F.relu_(x * 1); F.silu(x * 1, inplace=True); F.one_hot(places)
F.one_hot(places, 5); F.log_softmax(c); F.embedding(rows, x, 2); F.embedding(places % 3, x, 0)
F.embedding(rows, x, scale_grad_by_freq=True); F.dropout(x, 0.5, False); F.pad(x, (1, 0, -1, 2))
F.batch_norm(images, None, None, training=True); F.interpolate(images, scale_factor=2)
F.interpolate(images, (3, 7), mode='bilinear'); F.conv2d(images[0], more[..., :2, :3], None, 2)
F.interpolate(images, (3, 7), mode='bicubic'); F.pad(images, (2, -1, -1, 1), 'circular')
nn.ConvTranspose2d(4, 2, 2, (1, 2), (0, 1), (1, 2), dilation=3)(images); m.flip(x, ())
nn.Linear(4, 2)(c); nn.Linear(4, 2, bias=False)(v); nn.Embedding(4, 2, padding_idx=-2)(places)
nn.Conv1d(3, 2, 2, padding='same', dilation=3)(c); nn.Conv1d(3, 3, 3, 2, 1, groups=3)(x)
nn.Conv2d(4, 2, 3)(images); nn.Conv2d(4, 2, (2, 3), (2, 1), (1, 2), groups=2, bias=False)(images)
nn.Conv2d(4, 2, (2, 4), padding='same')(images); nn.Conv3d(2, 3, 2, (1, 2, 1), (1, 0, 1))(images)
nn.Conv2d(4, 2, 3, padding=(1, 2), padding_mode='reflect')(images)
nn.Conv1d(3, 2, 3, padding=2, padding_mode='replicate')(c); nn.ConvTranspose2d(4, 3, 2)(images)
nn.ConvTranspose2d(4, 6, 3, (2, 3), (1, 0), (1, 2), groups=2, dilation=(1, 2))(images)
nn.LayerNorm(4)(c); nn.LayerNorm((3, 4), 0.1, bias=False)(c); nn.GroupNorm(2, 4)(images)
nn.BatchNorm1d(4)(x); nn.BatchNorm1d(3, affine=False)(c); nn.BatchNorm2d(4, momentum=0.3)(images)
nn.BatchNorm3d(2, track_running_stats=False)(images[None]); nn.PReLU(4, 0.1)(images)
nn.MaxPool2d(2)(images); nn.MaxPool2d(3, 2, 1, 1, True, True)(images); nn.AvgPool2d(2)(images)
nn.AvgPool2d(3, 2, (1, 0), True, False)(images); nn.AvgPool1d(3, 2, 1)(c); nn.AvgPool3d(2)(images)
nn.AdaptiveAvgPool1d(3)(c); nn.AdaptiveAvgPool2d((1, None))(images); nn.AdaptiveAvgPool3d(3)(images)
nn.AdaptiveMaxPool1d(3, True)(c); nn.AdaptiveMaxPool2d(3)(images); nn.PixelShuffle(2)(images)
nn.Upsample(scale_factor=2.0)(images); nn.UpsamplingBilinear2d((5, 3))(images); nn.Unfold(2)(images)
nn.UpsamplingNearest2d(scale_factor=1.5)(images); nn.Fold((2, 4), (1, 3))(c); nn.Softmax(0)(x)
nn.Softmax()(c)
nn.LogSoftmax(dim=-1)(x); nn.Threshold(0.1, 7.0)(x); nn.Dropout(0.0)(x); nn.Dropout2d(1.0)(images)
nn.ZeroPad1d(1)(c); nn.ZeroPad2d((1, 0, 2, 1))(images); nn.ConstantPad3d(1, 7.0)(images)
nn.ReflectionPad1d((1, 2))(c); nn.ReflectionPad2d(1)(images); nn.ReplicationPad3d(1)(images)
nn.L1Loss()(x, y); nn.MSELoss(reduction='sum')(x, y); nn.SmoothL1Loss(beta=2.0)(x, y)
nn.SmoothL1Loss(beta=0.0)(x, y); nn.BCELoss(m.ones(4) * 2)(share, p / 3); nn.KLDivLoss()(x, share)
nn.KLDivLoss(reduction='batchmean', log_target=True)(x, y); nn.NLLLoss()(x, rows.long())
nn.BCEWithLogitsLoss(pos_weight=m.arange(4.0))(x, share); nn.SoftMarginLoss()(x, mask * 2.0 - 1)
nn.CrossEntropyLoss(m.arange(4.0) + 1, ignore_index=0, label_smoothing=0.1)(x, rows.long())
nn.CosineEmbeddingLoss(0.1)(x, y, rows - 1)
"""

EXPRESSIONS = [
    *(f"m.{name}(x)" for name in UNARY.split()),
    *(f"m.{name}(x, p)" for name in BINARY.split()),
    *(f"m.{name}(c, dim=1, keepdim=True)" for name in REDUCTIONS.split()),
    *(f"nn.{name}()(x)" for name in ACTIVATIONS.split()),
    *lines(FUNCTIONS + LAYERS),
]


class Mint:
    def __init__(self):
        import mindspore

        self.ms, self.module, self.tensor = mindspore, mindspore.mint, mindspore.Tensor

    def state(self, layer):
        return dict(layer.set_train().parameters_and_names())

    def write(self, parameter, array):
        parameter.set_data(self.tensor(array))

    def gradients(self, loss, inputs, positions, weights):
        return self.ms.grad(loss, positions or None, weights or None)(*inputs)


class Torch:
    def __init__(self):
        import torch

        self.module, self.tensor = torch, torch.tensor

    def state(self, layer):
        return {} if "Loss" in type(layer).__name__ else layer.state_dict(keep_vars=True)

    def write(self, parameter, array):
        parameter.data = self.tensor(array)

    def gradients(self, loss, inputs, positions, weights):
        sources = [*(inputs[at].requires_grad_() for at in positions), *weights]
        total = loss(*inputs) + 0 * sum(x.nan_to_num(0, 0, 0).sum() for x in sources)
        return self.module.autograd.grad(total, sources)


def leaves(value):
    if isinstance(value, tuple | list):
        return [leaf for each in value for leaf in leaves(each)]
    return [value]


def arrays(value):
    return [np.array(getattr(x, "detach", lambda x=x: x)()) for x in leaves(value)]


def record(side, expression):
    rng, names = np.random.default_rng(0), named(expression)
    scope = {"m": side.module, "nn": side.module.nn, "F": side.module.nn.functional}
    inputs, state = [side.tensor(INPUTS[name](rng)) for name in names], {}
    if expression.startswith("nn."):
        making, _, arguments = expression.rpartition(")(")
        scope["layer"], expression = eval(f"{making})", scope), f"layer({arguments}"
        state = side.state(scope["layer"])
    weights = {name: each for name, each in state.items() if each.requires_grad}
    for name, weight in weights.items():
        drawn = np.random.default_rng(zlib.crc32(name.encode())).normal(size=weight.shape)
        side.write(weight, np.float32(drawn))
    function = eval(f"lambda {', '.join(names)}: {expression}", scope)
    outputs = arrays(function(*inputs))
    found = {"outputs": outputs, "state": {name: arrays(each) for name, each in state.items()}}
    seeds = {
        at: side.tensor(np.asarray(rng.normal(size=y.shape), y.dtype))
        for at, y in enumerate(outputs)
        if y.dtype.kind == "f"
    }
    positions = tuple(at for at, x in enumerate(arrays(inputs)) if x.dtype.kind == "f")

    def loss(*values):
        results = leaves(function(*values))
        return sum((results[at] * seed).sum() for at, seed in seeds.items())

    if seeds and (positions or weights) and "histc" not in expression:
        found["gradients"] = arrays(side.gradients(loss, inputs, positions, [*weights.values()]))
    return found


if __name__ == "__main__":
    side, records = {"mint": Mint, "torch": Torch}[sys.argv[1]](), {}
    for expression in EXPRESSIONS:
        try:
            records[expression] = record(side, expression)
        except Exception as error:
            records[expression] = RuntimeError(f"{type(error).__name__}: {error}")
    Path(sys.argv[2]).write_bytes(pickle.dumps(records))
