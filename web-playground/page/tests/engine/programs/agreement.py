"""Computations that the browser records and the native build then repeats on the same inputs."""

import pickle
from functools import partial

import numpy as np
from operator_cases import CASES, DRAWS, WRITES
from operator_harness import leaves, tensors

import sporeling as ms
from sporeling import Tensor, nn, ops

TOLERANCES = {"float16": 4e-3, "float32": 2e-5, "float64": 1e-11}


def record(name, path):
    rng = np.random.default_rng(0)
    inputs = [draw(rng) for _, draw, _ in FAMILIES[name]()]
    with open(path, "wb") as file:
        pickle.dump((inputs, list(outcomes(name, inputs))), file)


def compare(name, path):
    """Gives the number of arrays that it compared."""
    with open(path, "rb") as file:
        inputs, recorded = pickle.load(file)
    count = 0
    for (label, theirs), (_, ours) in zip(recorded, outcomes(name, inputs), strict=True):
        for their, our in zip(theirs, ours, strict=True):
            assert (their.dtype, their.shape) == (our.dtype, our.shape), label
            if bound := TOLERANCES.get(our.dtype.name):
                scale = np.abs(our[np.isfinite(our)]).max(initial=1)
                np.testing.assert_allclose(their, our, bound, bound * scale, err_msg=label)
            else:
                np.testing.assert_array_equal(their, our, err_msg=label)
            count += 1
    return count


def outcomes(name, inputs):
    for (label, _, compute), arrays in zip(FAMILIES[name](), inputs, strict=True):
        ms.set_seed(1)
        results = leaves(compute(*tensors(arrays)))
        # NumPy's own int has 32 bits in the browser.
        yield label, [x.asnumpy() if isinstance(x, Tensor) else np.array(repr(x)) for x in results]


def table():
    """Every row's value and gradient, eagerly in float64 and compiled in float32."""
    for case in CASES + WRITES + DRAWS:
        function = partial(with_gradients, case.operator(), case.positions if case in CASES else ())
        yield f"{case}", case.arrays, function
        yield f"{case} in float32", partial(narrowed, case), ms.jit(function)


def narrowed(case, rng):
    with np.errstate(over="ignore"):
        return [a.astype(np.float32) if a.dtype == np.float64 else a for a in case.arrays(rng)]


def with_gradients(operator, positions, *inputs):
    def loss(*values):
        results = leaves(operator(*values))
        return sum(y.sin().sum() for y in results[:1] if is_real(y))

    results = leaves(operator(*inputs))
    if positions and is_real(results[0]):
        results += leaves(ms.grad(loss, positions)(*inputs))
    return results


def is_real(value):
    return isinstance(value, Tensor) and value.dtype.is_floating_point


def normal(*shapes, dtype=np.float32):
    return lambda rng: [rng.normal(size=shape).astype(dtype) for shape in shapes]


def kernels():
    """Sizes that fill vectors and tiles and leave a remainder, which the table's do not."""
    matrix, images = (67, 259), (3, 5, 19, 23)
    calls = [
        (lambda a, b: a @ b, matrix, (259, 131)),
        (lambda a, b: a.T @ b.T, matrix, (131, 67)),
        (lambda a, b: a[::-1, ::2] @ b, matrix, (130,)),
        (lambda a, b: a[:, None] @ b[None], (67,), (259,)),
        (lambda a, b: (a * b).tanh() + a.exp() / (1 + b.abs()).log1p(), matrix, (259,)),
        (lambda a: ops.gelu(a) + ops.sigmoid(a) + ops.erf(a), matrix),
        (lambda a: a.sum(0)[:67] + a.mean(1) + a.amax(1), matrix),
        (lambda a: ops.softmax(a) + ops.log_softmax(a, 0), matrix),
        (lambda x, w: ops.conv2d(x, w, pad_mode="same"), images, (18, 5, 3, 3)),
        (lambda x, w: ops.conv2d(x, w, stride=2, groups=5), images, (5, 1, 3, 3)),
        (lambda x: ops.max_pool2d(x, 2) + ops.avg_pool2d(x, 2, 2), images),
    ]
    for number, (call, *shapes) in enumerate(calls):
        # A sine of so large a sum would magnify its rounding.
        scaled = partial(lambda call, *inputs: call(*inputs) / 16, call)
        function = partial(with_gradients, scaled, tuple(range(len(shapes))))
        for dtype in (np.float32, np.float64):
            yield f"call {number} in {dtype}", normal(*shapes, dtype=dtype), function
        yield f"call {number}, compiled", normal(*shapes), ms.jit(function)


def training_step():
    """A classifier whose first layer is cut by batch and columns, and its second by rows."""
    net = nn.SequentialCell(nn.Dense(16, 32), nn.ReLU(), nn.Dropout(p=0.1), nn.Dense(32, 4))
    net[0].matmul.shard(((2, 1), (4, 1)))
    net[3].matmul.shard(((1, 8), (1, 8)))
    loss = nn.WithLossCell(net, nn.SoftmaxCrossEntropyWithLogits(sparse=True, reduction="mean"))
    return nn.TrainOneStepCell(loss, nn.Momentum(net.trainable_params(), 0.05, 0.9)).set_train()


def on_eight_ranks():
    ms.set_auto_parallel_context(parallel_mode="semi_auto_parallel", device_num=8, full_batch=True)


def train(x):
    on_eight_ranks()
    labels, step = Tensor(x.asnumpy()[:, :4].argmax(1), ms.int32), training_step()
    plan = ms.explain(step, x, labels).to_dict()
    losses = ops.stack([step(x, labels) for _ in range(30)])
    assert losses[-1] < losses[0] / 2
    sent = [(each["kind"], each["group_size"], each["bytes"]) for each in plan["collectives"]]
    assert sent
    weights = step.trainable_params()
    return [losses, *weights, *weights[0].slices(), sent, plan["peak_bytes_per_rank"]]


FAMILIES = {
    "table": table,
    "kernels": kernels,
    "training": lambda: [("training", normal((64, 16)), train)],
}
