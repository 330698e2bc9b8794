"""`verify` passes what is right, names what is wrong, and changes nothing."""

import pytest
import transformer
from numpy.testing import assert_array_equal
from plans import shard_over

import sporeling as ms
from sporeling import Tensor, nn, ops
from sporeling._operators import engine

needs_planted_rule = pytest.mark.skipif(
    not hasattr(engine, "misruled_cumsum"), reason="only a debug build has the wrong rule"
)


def training(*layers, loss=None, wrap=lambda net: net):
    net = wrap(nn.WithLossCell(nn.SequentialCell(*layers), loss or nn.MSELoss()))
    return nn.TrainOneStepCell(net, nn.Adam(net.trainable_params())).set_train()


def batch(rng):
    return [Tensor(rng.normal(size=(16, 8)), ms.float32) for _ in range(2)]


def kinds(verdict):
    return [tensor["kind"] for tensor in verdict.to_dict()["tensors"]]


@pytest.mark.parametrize("level", [None, "level3"])
def test_a_transformer_agrees_though_adam_magnifies_gradients_that_are_only_rounding(level):
    config = {"optimizer_level": level or "level1"}
    shard_over(4, enable_parallel_optimizer=bool(level), parallel_optimizer_config=config)
    step = transformer.training(transformer.Transformer(2, 16, 4).megatron(2, 2))
    for _ in range(2):
        verdict = ms.verify(step, transformer.drawn(4, 6, 16))
        assert verdict.ok and verdict.first_difference is None, verdict
        step(transformer.drawn(4, 6, 16))
    assert kinds(verdict).count("gradient") == 32 and kinds(verdict).count("updated") >= 96
    assert verdict.to_dict()["operators_checked"] > 100
    assert repr(verdict).startswith("The run on 4 virtual ranks agrees with one device.")


@pytest.mark.parametrize("full_batch", [True, False])
def test_a_pipeline_with_dropout_and_batch_norm_agrees(rng, full_batch):
    shard_over(4, pipeline_stages=2, full_batch=full_batch)
    layers = [nn.Dense(8, 8), nn.BatchNorm1d(8), nn.ReLU(), nn.Dropout(p=0.5), nn.Dense(8, 8)]
    for layer, stage in zip(layers, [0, 0, 0, 1, 1], strict=True):
        layer.pipeline_stage = stage
    verdict = ms.verify(training(*layers, wrap=lambda net: nn.PipelineCell(net, 2)), *batch(rng))
    assert verdict.ok, verdict


def test_the_network_is_left_as_it_was(rng):
    def losses(verifies):
        ms.set_seed(3)
        step = training(nn.Dense(8, 8), nn.BatchNorm1d(8), nn.Dropout(p=0.5), nn.Dense(8, 8))
        first, *_, last = step.network.trainable_params()
        shared, found = last.asnumpy(), []
        for _ in range(2):
            before, was_lazy = shared.copy(), first.has_init
            assert not verifies or ms.verify(step, *data)
            assert first.has_init == was_lazy
            assert_array_equal(shared, before)
            found.append(step(*data).item())
        return found

    shard_over(4)
    data = batch(rng)
    assert losses(True) == losses(False)


@needs_planted_rule
@pytest.mark.parametrize("scale", [1.0, 1e-12])
def test_a_wrong_rule_is_named_with_its_line_and_ranks(rng, scale):
    def wrong(x):
        return ops.relu(engine.misruled_cumsum(ops.tanh(x) * scale, 0))

    line = wrong.__code__.co_firstlineno + 1
    shard_over(4)
    verdict = ms.verify(wrong, batch(rng)[0])
    first = verdict.first_difference
    assert not verdict and "CumSum" in first["operator"]
    assert (first["source"], first["ranks"]) == (f"{__file__}:{line}", [1, 2, 3])
    assert "ranks 1-3" in repr(verdict) and "test_verify.py" in verdict._repr_html_()
    assert not verdict.to_dict()["tensors"][0]["ok"]
    assert ms.verify(wrong, batch(rng)[0], atol=100.0)


@pytest.mark.parametrize("key", [{"gradients_mean": True}, {"loss_repeated_mean": False}])
def test_a_setting_that_scales_gradients_is_named(rng, key):
    shard_over(4, **key)
    verdict = ms.verify(training(nn.Dense(8, 8)), *batch(rng))
    assert not verdict.ok and next(iter(key)) in verdict.first_difference["cause"]
    assert "gradient 0.weight" in repr(verdict)


@pytest.mark.parametrize("reduction", ["mean", "sum"])
@pytest.mark.parametrize("gradients_mean", [True, False])
def test_data_parallel_agrees_if_gradients_are_joined_as_the_loss_is(
    rng, reduction, gradients_mean
):
    ms.set_auto_parallel_context(
        parallel_mode="data_parallel", device_num=4, gradients_mean=gradients_mean
    )
    shards = ms.dataset.NumpySlicesDataset(tuple(batch(rng)), num_shards=4, shard_id=0)
    step = training(nn.Dense(8, 8), nn.ReLU(), nn.Dense(8, 8), loss=nn.MSELoss(reduction))
    verdict = ms.verify(step, *next(iter(shards.batch(4))))
    assert verdict.ok == (gradients_mean == (reduction == "mean")), verdict
    assert verdict.ok or "gradients_mean" in verdict.first_difference["cause"]
    assert ms.get_auto_parallel_context("device_num") == 4


def own_rows(ranks, *tensors):
    ms.set_auto_parallel_context(
        parallel_mode="data_parallel", device_num=ranks, gradients_mean=True
    )
    shards = ms.dataset.NumpySlicesDataset(tensors, num_shards=ranks, shard_id=0, shuffle=False)
    return next(iter(shards.batch(len(tensors[0]) // ranks)))


@pytest.mark.parametrize("by_key", [True, False])
def test_data_parallel_micro_batches_meet_the_same_rows_on_one_device(rng, by_key):
    inputs = own_rows(2, *batch(rng))
    ms.set_auto_parallel_context(grad_accumulation_step=2 if by_key else 1)
    wrap = (lambda net: net) if by_key else (lambda net: nn.GradAccumulationCell(net, 2))
    verdict = ms.verify(training(nn.Dense(8, 8, False), nn.SyncBatchNorm(8), wrap=wrap), *inputs)
    assert verdict.ok, verdict


def test_one_batch_for_all_ranks_gets_a_note(rng, capfd):
    own = own_rows(2, *batch(rng))[0]
    assert ms.verify(ops.relu, own) and "one batch" not in capfd.readouterr().err
    assert ms.verify(ops.relu, batch(rng)[0]) and "one batch" in capfd.readouterr().err


def test_gradients_that_nothing_reduces_are_named(rng):
    x, _ = own_rows(2, *batch(rng))
    net = nn.Dense(8, 8)
    update = nn.SGD(net.trainable_params())
    gradient = ms.grad(lambda x: net(x).square().mean(), None, update.parameters)
    for step in gradient, lambda x: update(gradient(x)):
        assert "DistributedGradReducer" in ms.verify(step, x).first_difference["cause"]


def test_a_mean_over_uneven_counts_is_not_blamed_on_gradients_mean(rng):
    inputs = own_rows(2, batch(rng)[0], Tensor([0, 1] * 7 + [1, 1], ms.int32))
    step = training(nn.Dense(8, 8), loss=nn.CrossEntropyLoss(ignore_index=0))
    assert "ignores more labels" in ms.verify(step, *inputs).first_difference["cause"]


def test_cross_batch_is_named(rng):
    shard_over(4)
    total = ops.ReduceSum().shard(((4, 1),)).add_prim_attr("cross_batch", True)
    first = ms.verify(lambda x: total(x, 0), batch(rng)[0]).first_difference
    assert first["operator"] == "ReduceSum" and "cross_batch" in first["cause"]


def test_a_step_too_large_to_verify_is_refused_before_its_weights_are_drawn():
    shard_over(4)
    net = nn.Dense(1 << 20, 1 << 20)
    with pytest.raises(MemoryError, match=r"(?s)no room to verify.*sporeling\.explain"):
        ms.verify(transformer.training(net), transformer.shaped(4, 1 << 20))
    assert net.bias.has_init


def test_data_parallel_batch_norm_is_named(rng):
    ms.set_auto_parallel_context(parallel_mode="data_parallel", device_num=2, gradients_mean=True)
    shards = ms.dataset.NumpySlicesDataset(tuple(batch(rng)), num_shards=2, shard_id=0)
    verdict = ms.verify(training(nn.Dense(8, 8), nn.BatchNorm1d(8)), *next(iter(shards.batch(8))))
    assert "BatchNorm" in verdict.first_difference["scope"]
    assert "own rank's batch" in verdict.first_difference["cause"]


@pytest.mark.parametrize("dtype", [ms.float16, ms.bfloat16, ms.float64, ms.int32])
def test_other_dtypes_and_nan_agree(rng, dtype):
    shard_over(8)
    product = ops.MatMul().shard(((1, 8), (8, 1)))
    x = Tensor(rng.normal(size=(64, 64)) * 3).astype(dtype)
    assert ms.verify(lambda x: (product(x, x).sum(0), x.astype(ms.float32).log()), x)


def test_what_has_no_twin_is_refused(rng):
    x = batch(rng)[0]
    with pytest.raises(RuntimeError, match="nothing is sharded"):
        ms.verify(ops.relu, x)
    ms.set_auto_parallel_context(parallel_mode="hybrid_parallel", device_num=2)
    with pytest.raises(RuntimeError, match="hybrid_parallel"):
        ms.verify(ops.relu, x)
    with pytest.raises(ValueError, match="'rtol'"):
        ms.verify(ops.relu, x, rtol=-1.0)


def test_verify_takes_equal_losses_of_ranks_for_parts_of_a_sum():
    ms.set_auto_parallel_context(parallel_mode="data_parallel", device_num=2)
    net = nn.WithLossCell(nn.Dense(4, 2), nn.MSELoss("sum"))
    assert ms.verify(net, ops.randn(4, 4), ops.randn(4, 2)).ok
