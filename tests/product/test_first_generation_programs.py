"""Programs in the manner of MindSpore 1.x's PyNative tests, with its imports and its spellings.

Each runs in both modes. Expected values are NumPy's, or a network must learn its task.
"""

import numpy as np
import pytest

import mindspore.common.dtype as mstype
import mindspore.dataset as ds
import mindspore.dataset.transforms.c_transforms as C2
import mindspore.dataset.vision.c_transforms as CV
import mindspore.nn as nn
import mindspore.ops.operations as P
from mindspore import Parameter, ParameterTuple, Tensor, context, ms_function
from mindspore import log as logger
from mindspore._checkparam import Rel
from mindspore._checkparam import Validator as validator
from mindspore.common.api import _executor
from mindspore.common.initializer import TruncatedNormal, initializer
from mindspore.nn.loss.loss import _Loss
from mindspore.nn.metrics import Accuracy
from mindspore.nn.optim.momentum import Momentum
from mindspore.nn.optim.optimizer import Optimizer
from mindspore.nn.wrap.cell_wrapper import WithLossCell
from mindspore.ops import composite as C
from mindspore.ops import functional as F
from mindspore.ops import prim_attr_register
from mindspore.ops.operations import _grad_ops as G
from mindspore.ops.primitive import PrimitiveWithInfer, constexpr
from mindspore.train.callback import Callback
from mindspore.train.loss_scale_manager import FixedLossScaleManager
from mindspore.train.model import Model
from mindspore.train.serialization import load_checkpoint, load_param_into_net, save_checkpoint


@pytest.fixture(autouse=True, params=["PYNATIVE_MODE", "GRAPH_MODE"])
def context_mode(request, clean_context):
    context.set_context(mode=getattr(context, request.param), device_target="CPU")


def bars(count, rng):
    """Noisy 8 by 8 images of a horizontal bar, a vertical bar, or neither."""
    images, labels = rng.integers(0, 60, (count, 8, 8, 1)), rng.integers(0, 3, count)
    for image, label, at in zip(images, labels, rng.integers(1, 7, count), strict=True):
        (image if label == 1 else image.swapaxes(0, 1))[at] += 190 * (label > 0)
    return images.astype(np.uint8), labels


class ResidualNet(nn.Cell):
    def __init__(self, num_class=3):
        super().__init__()
        self.conv1 = nn.Conv2d(1, 8, 3, padding=0, weight_init=TruncatedNormal(0.3))
        self.conv2 = nn.Conv2d(8, 8, 3, pad_mode="pad", padding=1, weight_init="xavier_uniform")
        self.bn = nn.BatchNorm2d(8, eps=1e-4, momentum=0.5, gamma_init=1, beta_init=0)
        self.relu, self.add = P.ReLU(), P.TensorAdd()
        self.pool = P.MaxPoolWithArgmax(kernel_size=2, strides=2, pad_mode="SAME")
        self.mean, self.squeeze = P.ReduceMean(keep_dims=True), P.Squeeze((2, 3))
        self.fc = nn.Dense(8, num_class, TruncatedNormal(0.3), "zeros")

    def construct(self, x):
        x = self.relu(self.conv1(x))
        x = self.pool(self.relu(self.add(self.bn(self.conv2(x)), x)))[0]
        return self.fc(self.squeeze(self.mean(x, (2, 3))))


class CrossEntropy(_Loss):
    def __init__(self):
        super().__init__()
        self.cross_entropy, self.one_hot = P.SoftmaxCrossEntropyWithLogits(), P.OneHot()
        self.on, self.off = Tensor(1.0, mstype.float32), Tensor(0.0, mstype.float32)

    def construct(self, logits, label):
        label = self.one_hot(label, F.shape(logits)[1], self.on, self.off)
        return self.get_loss(self.cross_entropy(logits, label)[0])


class GradWrap(nn.Cell):
    def __init__(self, network):
        super().__init__(auto_prefix=False)
        self.network = network
        self.weights = ParameterTuple(filter(lambda x: x.requires_grad, network.get_parameters()))

    def construct(self, *inputs):
        return C.grad_by_list(self.network, self.weights)(*inputs)


def test_a_residual_net_learns_from_a_gradient_cell_and_an_optimizer(rng):
    images, labels = bars(48, rng)
    x, y = Tensor(images.transpose(0, 3, 1, 2) / 255, mstype.float32), Tensor(labels, mstype.int32)
    net = ResidualNet()
    with_loss = WithLossCell(net, CrossEntropy())
    gradients, optimizer = GradWrap(with_loss), Momentum(net.trainable_params(), 0.1, 0.9)
    gradients.set_train()
    first = with_loss(x, y).asnumpy()
    for step in range(30):
        optimizer(gradients(x, y))
        logger.debug("step %d", step)
    assert first > 0.8 and with_loss(x, y).asnumpy() < 0.1


def test_model_trains_on_c_transforms_and_its_checkpoint_scores_the_same(rng, tmp_path):
    class Losses(Callback, list):
        def step_end(self, run_context):
            self.append(run_context.original_args().net_outputs.asnumpy())

    def dataset(count):
        data = ds.NumpySlicesDataset(bars(count, rng), ["image", "label"])
        steps = [CV.RandomHorizontalFlip(), CV.Rescale(1 / 255, 0), CV.HWC2CHW()]
        data = data.map(input_columns="image", operations=steps, num_parallel_workers=2)
        data = data.map(input_columns="label", operations=C2.TypeCast(mstype.int32))
        return data.shuffle(buffer_size=16).batch(16, drop_remainder=True).repeat(1)

    net, losses, held_out = ResidualNet(), Losses(), dataset(64)
    loss = nn.SoftmaxCrossEntropyWithLogits(is_grad=False, sparse=True, reduction="mean")
    optimizer = Momentum(net.trainable_params(), 0.05, 0.9, 1e-4, loss_scale=128.0)
    scale = FixedLossScaleManager(128, drop_overflow_update=False)
    model = Model(net, loss, optimizer, {"Accuracy": Accuracy()}, loss_scale_manager=scale)
    model.train(8, dataset(96), callbacks=[losses], dataset_sink_mode=False)
    assert len(losses) == 48 and np.mean(losses[-6:]) < losses[0] / 4

    save_checkpoint(net, str(tmp_path / "net.ckpt"))
    loaded = ResidualNet()
    load_param_into_net(loaded, load_checkpoint(str(tmp_path / "net.ckpt")))
    assert Model(loaded, loss, metrics={"acc"}).eval(held_out)["acc"] >= 0.95


def test_a_hand_written_optimizer_with_clipping_fits_a_line(rng):
    clip, update = C.MultitypeFuncGraph("clip"), C.MultitypeFuncGraph("update")

    @clip.register("Number", "Tensor")
    def _clip(limit, grad):
        bound = F.cast(F.tuple_to_array((limit,)), F.dtype(grad))
        return C.clip_by_value(grad, -bound, bound)

    @update.register("Tensor", "Tensor", "Tensor")
    def _update(rate, grad, weight):
        return F.depend(True, P.AssignSub()(weight, rate * grad))

    class Descent(Optimizer):
        def __init__(self, params, learning_rate):
            super().__init__(learning_rate, params)
            self.hyper_map = C.HyperMap()

        def construct(self, grads):
            return self.hyper_map(F.partial(update, self.get_lr()), grads, self.parameters)

    class TrainStep(nn.Cell):
        def __init__(self, network, optimizer, sens=1.0):
            super().__init__(auto_prefix=False)
            self.network, self.optimizer, self.sens = network, optimizer, sens
            self.network.add_flags(defer_inline=True)
            self.grad = C.GradOperation("grad", get_by_list=True, sens_param=True)

        def construct(self, x, y):
            loss = self.network(x, y)
            sens = P.Fill()(P.DType()(loss), P.Shape()(loss), self.sens)
            grads = self.grad(self.network, self.optimizer.parameters)(x, y, sens)
            return F.depend(loss, self.optimizer(C.HyperMap()(F.partial(clip, 0.5), grads)))

    x = rng.normal(size=(32, 2)).astype(np.float32)
    net = nn.Dense(2, 1, weight_init="zeros", bias_init="zeros")
    step = TrainStep(WithLossCell(net, nn.MSELoss()), Descent(net.trainable_params(), 0.2))
    inputs = Tensor(x), Tensor(x @ np.float32([[2], [-3]]) + 1)
    _executor.compile(step, *inputs)
    step(*inputs)
    np.testing.assert_allclose(net.weight.asnumpy(), [[0.1, -0.1]], 1e-6)
    for _ in range(60):
        step(*inputs)
    np.testing.assert_allclose([*net.weight.asnumpy()[0], *net.bias.asnumpy()], [2, -3, 1], 1e-3)


def test_an_embedding_and_a_loop_over_time_remember_the_first_token(rng):
    @constexpr
    def zero_state(shape):
        return Tensor(np.zeros(shape, np.float32))

    class Recurrent(nn.Cell):
        def __init__(self, vocab, width):
            super().__init__()
            self.table = Parameter(initializer(TruncatedNormal(0.5), [vocab, width]), name="table")
            self.mix = nn.Dense(2 * width, width, "xavier_uniform", activation="tanh")
            self.out, self.width = nn.Dense(width, vocab), width
            self.gather, self.unpack, self.concat = P.GatherV2(), P.Unpack(axis=1), P.Concat(1)

        def construct(self, ids):
            state = zero_state((F.shape(ids)[0], self.width))
            for embedded in self.unpack(self.gather(self.table, ids, 0)):
                state = self.mix(self.concat((embedded, state)))
            return self.out(state)

    ids, net = rng.integers(0, 4, (128, 4)).astype(np.int32), Recurrent(4, 12)
    optimizer = nn.Adam(net.trainable_params(), learning_rate=0.03)
    step = nn.TrainOneStepCell(WithLossCell(net, CrossEntropy()), optimizer).set_train()
    for _ in range(60):
        step(Tensor(ids[:96]), Tensor(ids[:96, 0]))
    assert (P.Argmax()(net(Tensor(ids[96:]))).asnumpy() == ids[96:, 0]).mean() >= 0.9


def test_a_bprop_made_of_gradient_primitives_and_hooks_see_the_right_values(rng):
    seen = {}

    class Squash(nn.Cell):
        def construct(self, x, y):
            return P.Sigmoid()(x) * y

        def bprop(self, x, y, out, dout):
            return G.SigmoidGrad()(P.Sigmoid()(x), dout * y), C.zeros_like(y) + 7

    class Net(nn.Cell):
        def __init__(self):
            super().__init__()
            self.squash, self.relu = Squash(), nn.ReLU()
            self.hook = P.HookBackward(lambda grads: seen.update(value=grads[0].asnumpy()))
            self.relu.register_backward_hook(self.note)

        def note(self, cell_id, grad_input, grad_output):
            seen.update(incoming=grad_input[0].asnumpy(), outgoing=grad_output[0].asnumpy())

        def construct(self, x, y):
            return self.relu(self.squash(self.hook(x), y))

    x, y, sens = rng.normal(size=(3, 2, 3)).astype(np.float32)
    dx, dy = C.grad_all_with_sens(Net())(Tensor(x), Tensor(y), Tensor(sens))
    passed, chance = sens * (y > 0), 1 / (1 + np.exp(-x))
    np.testing.assert_allclose(dx.asnumpy(), passed * y * chance * (1 - chance), 1e-5)
    assert (dy.asnumpy() == 7).all() and (seen["value"] == dx.asnumpy()).all()
    assert (seen["incoming"] == sens).all() and (seen["outgoing"] == passed).all()


def test_ms_function_differentiates_branches_and_loops_twice():
    @ms_function
    def power_or_negate(x, limit):
        result = x
        while result < limit:
            result = result * x
        return -result if x > 2.5 else result

    second = C.grad(C.grad(power_or_negate))
    for x, expected in (2.0, 12 * 2.0**2), (3.0, -6 * 3.0), (2.0, 12 * 2.0**2):
        assert second(Tensor(x, mstype.float32), Tensor(10, mstype.float32)).asnumpy() == expected


def test_a_primitive_of_one_s_own_checks_its_attributes_and_runs():
    class Scale(PrimitiveWithInfer):
        @prim_attr_register
        def __init__(self, factor):
            validator.check_value_type("factor", factor, [float], self.name)
            validator.check_float_range(factor, 0.0, 4.0, Rel.INC_RIGHT, "factor", self.name)
            self.init_prim_io_names(inputs=["x"], outputs=["y"])

        def __call__(self, x):
            return x * self.factor

    class Net(nn.Cell):
        def __init__(self):
            super().__init__()
            self.scale = Scale(2.5)

        def construct(self, x):
            return P.Pack()((self.scale(x), P.Gelu()(x * 0)))

    assert Net()(Tensor([1.0, 2.0])).asnumpy().tolist() == [[2.5, 5], [0, 0]]
    with pytest.raises(ValueError, match=r"For 'Scale', 'factor' must be in \(0.0, 4.0\]"):
        Scale(0.0)
