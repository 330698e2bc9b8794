"""Programs in the styles of MindSpore 0.2, 1.x and 2.x. They compile, and match one device."""

import re

import numpy as np
import pytest
from numpy.testing import assert_allclose

import sporeling as ms
from sporeling import Parameter, ParameterTuple, Tensor, context, nn
from sporeling.common.api import _cell_graph_executor, _executor
from sporeling.nn.wrap.cell_wrapper import _VirtualDatasetCell
from sporeling.ops import PrimitiveWithInfer, prim_attr_register
from sporeling.ops import composite as C
from sporeling.ops import operations as P
from sporeling.ops.operations.comm_ops import _VirtualDataset
from sporeling.parallel._utils import _reset_op_id
from sporeling.train import Model, ParallelMode

RNG = np.random.default_rng(0)
X, W, V = (RNG.normal(size=shape).astype(np.float32) for shape in [(32, 16), (16, 8), (8, 8)])
LABELS = RNG.integers(0, 8, 32).astype(np.int32)


def shard(mode=ParallelMode.SEMI_AUTO_PARALLEL, **settings):
    context.set_auto_parallel_context(parallel_mode=mode, **{"device_num": 8} | settings)


def assert_same(results, expected):
    for result, wanted in zip(results, expected, strict=True):
        assert_allclose(result.asnumpy(), wanted.asnumpy(), rtol=2e-4, atol=2e-5, strict=True)


class VirtualLossGrad(PrimitiveWithInfer):
    @prim_attr_register
    def __init__(self):
        pass

    def infer_shape(self, x, out, dout):
        return x

    infer_dtype = infer_shape


class VirtualLoss(PrimitiveWithInfer):
    @prim_attr_register
    def __init__(self):
        pass

    def infer_shape(self, x):
        return [1]

    def infer_dtype(self, x):
        return x

    def get_bprop(self):
        return lambda *values: (VirtualLossGrad()(*values),)


class Scored(nn.Cell):
    def __init__(self, network, loss):
        super().__init__()
        self.network, self.loss = network, loss

    def construct(self, *inputs):
        return self.loss(self.network(*inputs))


class AllGradients(nn.Cell):
    def __init__(self, network):
        super().__init__()
        self.network = network

    def construct(self, *inputs):
        return C.grad_all(self.network)(*inputs)


class Chain(nn.Cell):
    def __init__(self, inputs=None):
        super().__init__()
        self.dataset = _VirtualDataset().set_strategy(inputs) if inputs else None
        self.first = P.MatMul().set_strategy(((2, 2), (2, 2)))
        self.gelu, self.add = P.Gelu(), P.TensorAdd().set_strategy(((2, 4), (2, 4)))

    def construct(self, x, w):
        if self.dataset:
            x, w = self.dataset(x, w)
        y = self.first(x, w)
        return self.add(self.gelu(y), y)


class Classifier(nn.Cell):
    def __init__(self):
        super().__init__()
        self.w1, self.w2 = Parameter(Tensor(W), "w1"), Parameter(Tensor(V), "w2")
        self.up, self.down = P.MatMul().shard(((2, 1), (1, 4))), P.MatMul()
        self.norm, self.prelu = P.L2Normalize(axis=1).shard(((8, 1),)), nn.PReLU(8)

    def construct(self, x):
        return self.down(self.prelu(self.norm(self.up(x, self.w1))), self.w2)


class Rows:
    """A dataset as MindSpore's tests fake one."""

    def __init__(self, *row):
        self.row, self.left = row, 2

    def get_dataset_size(self):
        return 2

    def create_tuple_iterator(self, num_epochs=-1, do_copy=True):
        return self

    def __iter__(self):
        while self.left:
            self.left -= 1
            yield tuple(map(Tensor, self.row))

    def reset(self):
        self.left = 2


def test_a_stand_in_loss_compiles_and_adds_no_strategy_or_gather():
    shard(mirror_mean=False, cast_before_mirror=True)
    net = AllGradients(Scored(Chain(), VirtualLoss())).set_auto_parallel()
    _reset_op_id()
    assert _executor.compile(net, Tensor(X), Tensor(W), phase="train") == ("train", True)
    scope = "Default/network-Scored/network-Chain"
    assert _executor._get_shard_strategy(net) == {
        f"{scope}/MatMul-op0": [[2, 2], [2, 2]],
        f"{scope}/GeLU-op1": [[8, 1]],
        f"{scope}/Add-op2": [[2, 4], [2, 4]],
    }
    assert _executor._get_num_parallel_ops(net) == 3
    shard(full_batch=True)
    operators = ms.explain(net, Tensor(X), Tensor(W)).to_dict()["operators"]
    assert [op["output_shapes"] for op in operators if "LossGrad" in op["name"]] == [[(16, 2)]]
    with pytest.raises(RuntimeError, match="'VirtualLoss'"):
        net(Tensor(X), Tensor(W))


def test_graph_inputs_take_the_layout_of_their_first_user_or_of_the_dataset():
    shard()

    def layouts(net):
        _cell_graph_executor.compile(net, Tensor(X), Tensor(W), auto_parallel_mode=True)
        return {name: layout[:3] for name, layout in net.parameter_layout_dict.items()}

    assert layouts(Chain()) == {
        "x": ([2, 2, 2], [2, 1], [16, 8]),
        "w": ([2, 2, 2], [1, 0], [8, 4]),
    }
    assert layouts(Chain(((1, 8), (8, 1))))["x"] == ([8], [-1, 0], [32, 2])
    assert [*layouts(_VirtualDatasetCell(Chain())).values()] == [
        ([8], [0, -1], [4, 16]),
        ([8], [0, -1], [2, 8]),
    ]
    with pytest.raises(RuntimeError, match="one tuple for each"):
        layouts(Chain(((8, 1),)))


def test_gradients_pass_through_a_virtual_dataset():
    net = AllGradients(Scored(Chain(((2, 1), (1, 8))), P.ReduceSum()))
    expected = net(Tensor(X), Tensor(W))
    shard(full_batch=True)
    assert_same(net(Tensor(X), Tensor(W)), expected)


def trained(dataset, **options):
    net, loss = Classifier(), nn.SoftmaxCrossEntropyWithLogits(sparse=True, reduction="mean")
    loss.one_hot.shard(((1, 8), (), ()))
    model = Model(net, loss, nn.Momentum(net.trainable_params(), 0.1, 0.9))
    model.train(2, dataset, **options)
    return model, net.trainable_params()


def own_rows(count=8):
    """With `num_shards` at the world's size, each rank gets its own rows."""
    rows = ms.dataset.NumpySlicesDataset((X, LABELS), shuffle=False, num_shards=count, shard_id=0)
    return rows.batch(32 // count).repeat(2)


@pytest.mark.parametrize("sink", [False, True])
@pytest.mark.parametrize(
    "mode, settings, dataset",
    [
        ("data_parallel", {"gradients_mean": True, "parameter_broadcast": True}, own_rows),
        ("hybrid_parallel", {"gradients_mean": True}, own_rows),
        ("semi_auto_parallel", {}, own_rows),
        ("semi_auto_parallel", {"dataset_strategy": ((8, 1), (8,))}, own_rows),
        ("semi_auto_parallel", {"dataset_strategy": ((2, 1), (2,))}, lambda: own_rows(2)),
        ("semi_auto_parallel", {"full_batch": True}, lambda: Rows(X, LABELS)),
        ("auto_parallel", {}, own_rows),
        ("auto_parallel", {"search_mode": "sharding_propagation"}, own_rows),
    ],
)
def test_model_trains_as_on_one_device(mode, settings, dataset, sink):
    _, expected = trained(Rows(X, LABELS))
    context.set_context(mode=context.GRAPH_MODE, device_target="Ascend")
    shard(mode, **settings)
    model, weights = trained(dataset(), dataset_sink_mode=sink)
    assert_same(weights, expected)
    strategies = _cell_graph_executor._get_shard_strategy(model._train_network)
    one_hot = [cuts for name, cuts in strategies.items() if re.search("OneHot-op", name)]
    assert one_hot == ([[[1, 8], [], []]] if "auto" in mode else [])


def test_metrics_cover_every_row_where_replicas_share_a_shard():
    def metrics(dataset):
        loss = nn.SoftmaxCrossEntropyWithLogits(sparse=True, reduction="mean")
        return Model(Classifier(), loss, metrics={"acc", "loss"}).eval(dataset)

    expected = metrics(own_rows(1))
    shard(dataset_strategy=((2, 1), (2,)))
    assert metrics(own_rows(2)) == pytest.approx(expected, rel=1e-5)


def test_a_tuple_dataset_strategy_multiplies_the_axes_that_it_cuts():
    _, expected = trained(Rows(np.tile(X[:, :4], 4), LABELS))
    shard(dataset_strategy=((1, 4), (1,)))
    model, weights = trained(Rows(X[:, :4], LABELS))
    assert_same(weights, expected)
    assert model.predict(Tensor(X[:, :4])).shape == (32, 8)
    assert model.predict_network.parameter_layout_dict["x"][:3] == ([2, 4], [-1, 0], [32, 4])


@pytest.mark.parametrize(
    "strategy, words",
    [
        (((8,), (8,)), "2 axes"),
        (((8, 1),), "input 1"),
        (((3, 1), (3,)), "3 ranks"),
        (((4, 1), (4,)), "ranks 0 and 4"),
    ],
)
def test_a_dataset_strategy_that_does_not_fit_is_refused(strategy, words):
    shard(dataset_strategy=strategy)
    with pytest.raises(RuntimeError, match=f"dataset_strategy.*{words}"):
        trained(own_rows())


def test_replicas_of_a_block_are_compared_on_every_call():
    shard(dataset_strategy=((4, 1),))
    total = ms.jit(lambda x: x.sum())
    assert_same([total(Tensor(X[:4]))], [Tensor(X[:4].sum() * 4)])
    with pytest.raises(RuntimeError, match="ranks 0 and 4"):
        total(next(own_rows().create_tuple_iterator())[0])


def test_layouts_are_inferred_without_running():
    net = Classifier()
    model = Model(net, nn.MSELoss(), nn.Momentum(net.trainable_params(), 0.1, 0.9))
    with pytest.raises(RuntimeError, match="mode"):
        model.infer_predict_layout(Tensor(X))
    shard()
    layouts = model.infer_train_layout(Rows(X[:4], V[:4]))
    assert layouts["w1"] == layouts["moments.w1"] == ([2, 4], [-1, 0], [16, 2], 0, True, "")
    for refused in model.predict, model.infer_predict_layout:
        with pytest.raises(RuntimeError, match="full_batch"):
            refused(Tensor(X))
    shard(full_batch=True)
    assert model.infer_predict_layout(Tensor(X))["w1"] == layouts["w1"]
    assert (net.w1.asnumpy() == W).all() and not net.w1.sliced


@pytest.mark.parametrize("last, replicas", [(P.ReduceSum(), 8), (P.Neg().shard(((2, 1),)), 4)])
def test_without_loss_repeated_mean_each_replica_of_the_loss_counts(last, replicas):
    net = Scored(Classifier(), last)
    step = ms.grad(net, None, net.trainable_params())
    expected = step(Tensor(X))
    shard(full_batch=True, loss_repeated_mean=False)
    assert_same([slope / replicas for slope in step(Tensor(X))], expected)


class Sparse(nn.Cell):
    """Looks rows up, drops some of their elements, and collects them again."""

    def __init__(self, slice_mode):
        super().__init__()
        self.table = nn.EmbeddingLookup(16, 8, Tensor(W), slice_mode=slice_mode)
        self.make_mask, self.keep = P.DropoutGenMask(), Tensor(0.75)
        self.apply_mask = P.DropoutDoMask().shard(((2, 1, 4),))
        self.collect = P.UnsortedSegmentSum().shard(((4, 2, 1), (4, 2)))
        self.best = P.TopK().shard(((4, 1),))
        self.weights = ParameterTuple(self.trainable_params())

    def construct(self, ids):
        rows = self.table(ids)
        rows = self.apply_mask(rows, self.make_mask(P.Shape()(rows), self.keep), self.keep)
        return self.best(self.collect(rows, ids % 4, 4), 3)[0]


@pytest.mark.parametrize("slice_mode", ["batch_slice", "table_row_slice", "table_column_slice"])
def test_a_recommender_in_every_slice_mode(slice_mode):
    def run():
        ms.set_seed(1)
        net = Sparse(slice_mode)
        value, slopes = ms.value_and_grad(net, None, net.weights)(Tensor(LABELS.reshape(8, 4) * 3))
        return value, *slopes

    expected = run()
    shard(full_batch=True)
    assert_same(run(), expected)


def test_a_device_queue_compiles_and_does_not_run():
    class Fed(nn.Cell):
        def __init__(self):
            super().__init__()
            self.next, self.net = P.GetNext([ms.float32], [[32, 16]], 1, ""), Classifier()

        def construct(self):
            return self.net(*self.next())

    shard()
    net = Fed()
    _cell_graph_executor.compile(net)
    assert net.parameter_layout_dict["net.w1"][2] == [16, 2]
    with pytest.raises(RuntimeError, match="'GetNext'"):
        net()


def test_gradient_buckets_follow_the_fusion_settings():
    def buckets(**settings):
        shard(**settings)
        net = nn.SequentialCell(nn.Dense(16, 8), nn.Dense(8, 8))
        step = nn.TrainOneStepCell(net, nn.SGD(net.trainable_params()))
        step.compile(Tensor(X))
        return _cell_graph_executor._get_allreduce_fusion(step)

    assert buckets() == dict.fromkeys(["0.weight", "0.bias", "1.weight", "1.bias"], 1)
    assert sorted(buckets(comm_fusion={"openstate": False}).values()) == [1, 2, 3, 4]


def test_the_layout_dict_omits_the_optimizers_cut_and_names_its_group():
    shard(enable_parallel_optimizer=True, parallel_optimizer_config={"optimizer_level": "level3"})
    net = Classifier()
    step = nn.TrainOneStepCell(net, nn.Momentum(net.trainable_params(), 0.1, 0.9))
    step(Tensor(X[:4]))
    assert net.w1.slices()[0].shape == (8, 2)
    for name in "w1", "moments.w1":
        assert step.parameter_layout_dict[name] == ([2, 4], [-1, 0], [16, 2], 0, True, "2-4")


def test_the_range_layer_takes_a_strategy():
    shard(full_batch=True)
    steps = nn.Range(3, 0.0, -0.375)
    steps.range_x.shard(((4,),))
    assert steps().tolist() == np.arange(3, 0, -0.375).tolist()
    assert nn.Range(3)().dtype == ms.int32


def test_names_lie_where_programs_look_for_them():
    from sporeling.nn.wrap.cell_wrapper import PipelineCell
    from sporeling.parallel.shard import Layout

    assert ms.parallel.__getattr__("nn").Pipeline is PipelineCell
    assert (Layout, ms.parallel.shard) == (ms.Layout, ms.shard)
    assert ms.parallel.merge_sliced_parameter is ms.merge_sliced_parameter
    assert ms.set_algo_parameters is ms.parallel.set_algo_parameters
