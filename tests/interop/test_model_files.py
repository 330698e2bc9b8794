"""`export` to our own format, `load` and `GraphCell`."""

import copy
import pickle
import struct
import zlib
from pathlib import Path

import pytest
from numpy.testing import assert_allclose

import sporeling as ms
from sporeling import Parameter, Tensor, nn, ops


@pytest.fixture
def path(tmp_path):
    return tmp_path / "net.mindir"


@pytest.fixture
def reloaded(path):
    def export_and_load(net, *inputs, **options):
        ms.export(net, *inputs, file_name=path.with_suffix(""), file_format="MINDIR")
        return nn.GraphCell(ms.load(path), **options)

    return export_and_load


@pytest.fixture
def images(rng):
    return Tensor(rng.normal(size=(4, 1, 6, 6)), ms.float32)


def small_net():
    layers = nn.Conv2d(1, 2, 3), nn.BatchNorm2d(2), nn.ReLU(), nn.MaxPool2d(2, 2), nn.Flatten()
    return nn.SequentialCell(*layers, nn.Dropout(p=0.25), nn.Dense(18, 3))


def values(net):
    return {p.name: (p.requires_grad, p.tolist()) for p in net.get_parameters()}


def training_step(net):
    loss = nn.WithLossCell(net, nn.CrossEntropyLoss())
    return nn.TrainOneStepCell(loss, nn.Adam(net.trainable_params(), 0.05))


def assert_trains_alike(expected, found, *batch):
    ms.set_seed(1)
    losses = [expected(*batch).item() for _ in range(4)]
    ms.set_seed(1)
    assert_allclose([found(*batch).item() for _ in range(4)], losses, rtol=1e-4)
    assert len(set(losses)) == 4


@pytest.mark.parametrize("is_training", [False, True])
def test_a_loaded_network_is_fine_tuned_as_the_original_is(is_training, reloaded, images):
    net = small_net().set_train(is_training)
    before = values(net)
    loaded = reloaded(net, images)
    assert values(loaded) == values(net) == before
    assert_trains_alike(training_step(net), training_step(loaded), images, Tensor([0, 1, 2, 0]))
    name = "1.moving_mean"
    assert_allclose(values(loaded)[name][1], values(net)[name][1], atol=1e-5)


@pytest.mark.parametrize("exported", [1, 4])
def test_a_loaded_network_takes_batches_of_any_size(exported, reloaded, images):
    net = small_net()

    def function(x, labels):
        return net(x)[::-1] / len(x), ops.cross_entropy(net(x), labels)

    labels = Tensor([0, 1, 2, 0])
    loaded = reloaded(function, images[:exported], labels[:exported])
    for size in 1, 2, 3:
        batch = images[:size], labels[:size]
        for found, expected in zip(loaded(*batch), function(*batch), strict=True):
            assert_allclose(found.asnumpy(), expected.asnumpy(), atol=1e-6, strict=True)
    with pytest.raises(ValueError, match="was exported as"):
        loaded(images[:3], labels[:2])


@pytest.mark.parametrize(
    "function",
    [
        lambda x: sum(row for row in x),
        lambda x: x if len(x) < 1000 else -x,
        lambda x: x if len(x) != 4 else -x,
        lambda x: x * Tensor([1, 1 / len(x)]),
        lambda x: x * len(x) ** 2,
        lambda x: x.reshape(8),
        lambda x: (x, len(x)),
    ],
)
def test_a_network_that_depends_on_its_batch_size_keeps_that_size(function, reloaded):
    x = ops.ones((4, 2))
    loaded = reloaded(function, x)
    assert repr(loaded(x)) == repr(function(x))
    with pytest.raises(ValueError, match=r"exported as Float32\[4, 2\]"):
        loaded(x[:3])


def test_trying_other_batch_sizes_leaves_no_trace(reloaded):
    sizes, masks = [], {}

    def function(x):
        sizes.append(len(x))
        return x * masks.setdefault("mask", ops.ones(len(x)))

    assert reloaded(function, ops.ones(2))(ops.ones(2)).tolist() == [1, 1]
    assert sizes == [2] and masks["mask"].tolist() == [1, 1]


def test_a_whole_training_step_can_be_exported(reloaded, images):
    step, labels = training_step(small_net().set_train()), Tensor([0, 1, 2, 0])
    assert_trains_alike(step, reloaded(step, images, labels), images, labels)


def test_a_loaded_network_can_be_sharded_copied_batched_and_exported_again(reloaded, images):
    net = small_net()
    loaded, expected = reloaded(net, images), net(images).asnumpy()
    twins = copy.deepcopy(loaded), pickle.loads(pickle.dumps(loaded)), reloaded(loaded, images)
    for run in *twins, lambda x: ms.vmap(loaded)(x[None])[0]:
        assert_allclose(run(images).asnumpy(), expected, atol=1e-6)
    ms.set_auto_parallel_context(parallel_mode="semi_auto_parallel", device_num=4, full_batch=True)
    assert_allclose(loaded(images).asnumpy(), expected, atol=1e-6)


def test_gradients_stop_where_they_stopped(reloaded):
    w, frozen = Parameter(Tensor(3.0), "w"), Parameter(Tensor(5.0), "w", requires_grad=False)

    def function(x):
        with ms._no_grad():
            square = w * w
        return x * w * ops.stop_gradient(w) * frozen + square

    loaded = reloaded(function, Tensor(0.0))
    assert len(loaded.trainable_params()) == 1 and len(loaded.parameters_dict()) == 2
    assert ms.grad(loaded, None, loaded.trainable_params())(Tensor(2.0))[0].item() == 30


def test_a_gradient_that_needs_a_bprop_is_refused(reloaded):
    class Rounding(nn.Cell):
        def construct(self, x):
            return x.round()

        def bprop(self, x, out, dout):
            return dout

    loaded = reloaded(nn.SequentialCell(Rounding(), nn.Dense(2, 1)), x := Tensor([[1.2, 2.7]]))
    assert ms.grad(loaded, None, loaded.trainable_params())(x)[0].tolist() == [[1, 3]]
    with pytest.raises(RuntimeError, match="custom gradient"):
        ms.grad(loaded)(x)


def test_inputs_and_results_keep_their_nesting(reloaded):
    def function(pair, scale):
        return {"sum": (pair[0] + pair[1]) * scale, 3: [pair[0], None, "text"]}

    one, two = Tensor(1.0), Tensor(2.0)
    loaded = reloaded(function, (two, two), 10)
    assert loaded((one, two), 10) == loaded(one, two) == {"sum": 30, 3: [1, None, "text"]}
    with pytest.raises(TypeError, match="same numbers"):
        loaded((one, two), 11)
    with pytest.raises(TypeError, match="takes 2 tensors, not 1"):
        loaded(one)
    with pytest.raises(
        ValueError, match=r"input 1 was exported as Float32\[\], but is Float32\[2\]"
    ):
        loaded(one, ops.ones(2))


def test_each_cell_of_a_graph_has_parameters_of_its_own(reloaded, path):
    x = ops.ones((1, 2))
    first = reloaded(nn.Dense(2, 1, "ones"), x, params_init={"bias": Tensor([5.0])})
    graph = ms.load(path)
    second, third = (nn.GraphCell(graph, {"bias": Tensor([0.0])}) for _ in range(2))
    ms.load_param_into_net(second, {"weight": Parameter(ops.zeros((1, 2)))})
    assert [cell(x).item() for cell in (first, second, third)] == [7, 0, 2]
    with pytest.raises(ValueError, match=r"'bias' is Float32 of shape \(1,\)"):
        nn.GraphCell(graph, {"bias": x})


def test_export_leaves_what_the_network_stores_usable(reloaded):
    class Remembering(nn.Cell):
        def construct(self, x):
            self.last = x * int(Tensor(1) + 1)
            return self.last + 1

    net = Remembering()
    assert reloaded(net, Tensor(4.0))(Tensor(5.0)).item() == 11
    assert net.last.item() == 8


@pytest.mark.parametrize(
    ("function", "reason"),
    [
        (lambda x: x if x.sum() > 0 else -x, "a value that can differ"),
        (lambda x: Tensor(x.asnumpy()), "hands a tensor's value to Python"),
    ],
)
def test_what_depends_on_values_is_refused_with_its_line(function, reason, reloaded, path):
    path.write_text("older")
    with pytest.raises(RuntimeError, match=f"(?s){reason}.*{Path(__file__).name}:.*lambda x"):
        reloaded(function, ops.ones(2))
    assert path.read_text() == "older" and ops.ones(2).sum().item() == 2


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"file_format": "mindir"}, ValueError, "Did you mean 'MINDIR'"),
        ({"file_format": "AIR"}, NotImplementedError, "AIR"),
        ({"enc_key": b"secret"}, NotImplementedError, r"enc_key='\.\.\.'"),
        ({"file_name": 3}, TypeError, "file_name"),
        ({"input_names": ["x"]}, ValueError, "only an ONNX file"),
    ],
)
def test_export_refuses_options_by_name(options, error, message, path):
    with pytest.raises(error, match=message):
        ms.export(ops.relu, ops.ones(2), **{"file_name": path, "file_format": "MINDIR"} | options)


def resealed(data, old, new):
    """With a change to its graph, and the checksum that goes with that."""
    end = 28 + struct.unpack_from("<Q", data, 20)[0]
    graph = data[28:end].replace(old, new)
    return data[:28] + graph + struct.pack("<I", zlib.crc32(graph)) + data[end + 4 :]


def test_an_axis_that_no_tensor_has_is_refused(reloaded, path):
    x = ops.ones(3)
    reloaded(ops.Argmax(0), x)
    old, new = b"\x0a\x04axis\x12\x01\x00", b"\x0a\x04axis\x12\x01\x7e"
    path.write_bytes(resealed(path.read_bytes(), old, new))
    with pytest.raises((RuntimeError, ValueError), match="axis"):
        nn.GraphCell(ms.load(path))(x)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda data: b"", "not a model that Sporeling exported"),
        (lambda data: b"\n\x031.1\x12\tMindSpore*\x062.10.0", "MindSpore itself exported it"),
        (lambda data: data[:22], "cut off"),
        (lambda data: data[:-9], "cut off"),
        (lambda data: data[:16] + b"\2" + data[17:], "version 2"),
        (lambda data: data.replace(b"weight", b"height"), "checksum of its graph"),
        (lambda data: data[:-6] + b"\xff\xff" + data[-4:], "checksum of its tensors"),
        (
            lambda data: resealed(data, b"MatMul", b"Magnet"),
            "'Magnet', is damaged, or from a later",
        ),
    ],
)
def test_a_file_that_cannot_be_loaded_is_named(damage, message, reloaded, path):
    reloaded(nn.Dense(2, 2), ops.ones((1, 2)))
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(RuntimeError, match=f"cannot load '.*net.mindir': .*{message}"):
        ms.load(path)


@pytest.mark.parametrize("name", ["absent.mindir", "net.ckpt"])
def test_a_name_that_is_no_model_s_is_a_value_error(name, tmp_path):
    with pytest.raises(ValueError, match=name):
        ms.load(tmp_path / name)


def every_operator():
    """A function that needs each kind of node, and its input."""
    image = ops.arange(32, dtype=ms.float64).reshape(1, 2, 4, 4).cos() * 0.45 + 0.5
    weight = Parameter(image[0, :, None, :2, :2] - 0.5, "weight")
    pair, state = Parameter(image[0, :, 0, 0], "pair"), Parameter(image[0, :, 1, 1], "state")
    unary = (
        "neg abs sign square relu reciprocal sqrt rsqrt exp expm1 log log1p sin cos tan asin acos"
    )
    unary += " atan sinh cosh tanh sigmoid erf floor ceil trunc round isnan isinf isfinite gelu"
    binary = "add sub mul div floor_div fmod remainder pow maximum minimum atan2 equal not_equal"
    binary += " less less_equal greater greater_equal"

    def layers(x):
        y = ops.conv2d(x, weight, pad_mode="pad", padding=1, groups=2)
        y = ops.batch_norm(ops.bias_add(y, pair), state, state, pair, pair, training=True)
        y = ops.avg_pool2d(ops.max_pool2d(ops.relu(y), 2, 1), 2, 2)
        y = ops.layer_norm(y.reshape(4, 2), (2,), pair, pair, 0.1)
        return ops.cross_entropy(y, Tensor([0, 1, 1, 0])) + ops.softmax(y @ y.T).prod()

    def function(x):
        rows, ids = x.reshape(4, 8), ops.arange(3) - 1
        written = rows * 1
        view = written[1:, ::-3]
        written[2] = ops.stop_gradient(rows[0])
        written[ids] = rows[:3]
        small, large = rows < 0.4, rows > 0.2
        return [
            *(getattr(ops, name)(rows[0]) for name in unary.split()),
            *(getattr(ops, name)(rows[0], rows[1]) for name in binary.split()),
            *(~small & large, small | large, small ^ large, ops.where(small, rows, 2.0), view),
            *(rows.amin(1), rows.mean(0), rows.argmax(1), *rows.max(0), rows.cumsum(1)),
            *(*ops.topk(rows, 2), ops.concat([rows[ids], rows]), rows[0].broadcast_to((2, 8))),
            ops.unsorted_segment_max(rows, Tensor([0, 1, 0, 1]), 2),
            ops.rand(3) < 1,
            *ms.grad(layers, None, [weight, pair])(x),
            ms.grad(layers)(x),
        ]

    return function, image


def test_a_file_of_version_1_still_means_what_it_meant():
    """The file was exported from `every_operator`, and must never be written again."""
    loaded = nn.GraphCell(ms.load(Path(__file__).with_name("version1.mindir")))
    function, image = every_operator()
    for found, expected in zip(loaded(image), function(image), strict=True):
        assert_allclose(found.asnumpy(), expected.asnumpy(), atol=1e-12, strict=True)


def test_cells_of_one_graph_share_no_buffer(path):
    total = ops.zeros(1)
    ms.export(lambda x: total.add_(x) * 1, ops.ones(1), file_name=path, file_format="MINDIR")
    graph = ms.load(path)
    assert [nn.GraphCell(graph)(ops.ones(1)).tolist() for _ in range(3)] == [[1]] * 3
