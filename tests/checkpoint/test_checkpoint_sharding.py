"""Sharded networks save whole tensors, and resume on any number of ranks."""

import copy

import numpy as np
import pytest
from checkpoint_helpers import saved
from numpy.testing import assert_allclose, assert_array_equal

import sporeling as ms
from sporeling import Parameter, Tensor, nn, ops


def use_ranks(count, rank=0):
    ms.reset_auto_parallel_context()
    if count > 1:
        ms.set_auto_parallel_context(
            parallel_mode="semi_auto_parallel", device_num=count, global_rank=rank, full_batch=True
        )


class Product(nn.Cell):
    """`x @ weight + bias`, with the weight cut as `cuts` says."""

    def __init__(self, weight, cuts):
        super().__init__()
        self.weight = Parameter(Tensor(weight))
        self.bias = Parameter(Tensor(np.zeros(weight.shape[1], weight.dtype)))
        self.matmul = ops.MatMul().shard(((1, cuts[0]), cuts))
        self.add = ops.Add().shard(((1, 1), (1,)))

    def construct(self, x):
        return self.add(self.matmul(x, self.weight), self.bias)


def sharded_product(weight, cuts):
    net = Product(weight, cuts)
    net(Tensor(np.ones((2, len(weight)), weight.dtype)))
    return net


def adam_step(weight, cuts):
    net = Product(weight, cuts)
    optimizer = nn.Adam(net.trainable_params(), [0.1, 0.05, 0.02])
    return nn.TrainOneStepCell(nn.WithLossCell(net, nn.MSELoss()), optimizer)


@pytest.mark.parametrize("ranks, cuts", [(2, (1, 2)), (2, (2, 1)), (1, (1, 1)), (6, (2, 3))])
def test_two_adam_steps_on_four_ranks_resume_on_another_count(ranks, cuts, format, rng):
    weight = rng.normal(size=(8, 6)).astype(np.float32)
    batches = [[Tensor(rng.normal(size=(12, n)), ms.float32) for n in (8, 6)] for _ in range(3)]
    unbroken = adam_step(weight, (1, 1))
    for batch in batches:
        unbroken(*batch)

    use_ranks(4)
    first = adam_step(weight, (2, 2))
    for batch in batches[:2]:
        first(*batch)
    assert first.optimizer.moment2[0].layout.slice_shape == [4, 3]
    ms.save_checkpoint(first, "a", format=format)

    use_ranks(ranks)
    second = adam_step(np.zeros_like(weight), cuts)
    loaded = ms.load_checkpoint(f"a.{format}", format=format)
    assert ms.load_param_into_net(second, loaded, strict_load=True) == ([], [])
    second(*batches[2])
    assert second.optimizer.moment1[0].slices()[0].shape == (8 // cuts[0], 6 // cuts[1])
    for resumed, expected in zip(second.get_parameters(), unbroken.get_parameters(), strict=True):
        assert_allclose(resumed.asnumpy(), expected.asnumpy(), 1e-5, 1e-6, err_msg=resumed.name)


def test_a_running_sharded_network_rolls_back(rng):
    use_ranks(4)
    step = adam_step(rng.normal(size=(8, 6)).astype(np.float32), (2, 2))
    batch = [Tensor(rng.normal(size=(4, n)), ms.float32) for n in (8, 6)]
    step(*batch)
    ms.save_checkpoint(step, "a", async_save=True)
    losses = [float(step(*batch)) for _ in range(2)]
    ms.load_checkpoint("a.ckpt", step)
    assert [float(step(*batch)) for _ in range(2)] == losses


def test_each_laid_out_parameter_has_the_merge_that_gathers_it(rng):
    use_ranks(8)
    weight = rng.normal(size=(4, 6))
    net = sharded_product(weight, (2, 2))
    assert net.parallel_parameter_merge_net_dict == {}
    assert_array_equal(saved(net)["weight"].asnumpy(), weight)
    merges = net.parallel_parameter_merge_net_dict
    assert merges.keys() == net.parameter_layout_dict.keys() - {"x"} == {"weight", "bias"}
    assert merges["bias"] is None
    assert repr(merges["weight"]) == "Merge(ranks=[0, 2, 4, 6])"
    assert_array_equal(merges["weight"](net.weight).asnumpy(), weight)
    with pytest.raises(ValueError, match="This merge is for a Float64"):
        merges["weight"](net.bias)
    assert copy.deepcopy(net).parallel_parameter_merge_net_dict == {}


@pytest.mark.parametrize("shape", [(2050, 1026), (2, 1_200_000)])
def test_saving_holds_only_a_band_of_a_sharded_tensor(shape, rng):
    use_ranks(4)
    weight = rng.random(shape, np.float32)
    net = sharded_product(weight, (2, 2))
    ms._native.empty_cache()
    ms.save_checkpoint(net, "a")
    assert 0 < ms._native.memory("CPU")["cached"] < weight.nbytes * 0.6
    assert_array_equal(ms.load_checkpoint("a.ckpt")["weight"].asnumpy(), weight)


@pytest.mark.parametrize("rank, rows, columns", [(0, 0, 0), (3, 0, 3), (5, 2, 0)])
@pytest.mark.parametrize("has_run", [True, False])
def test_without_integrated_save_a_rank_saves_its_slices(rank, rows, columns, has_run, rng):
    use_ranks(8, rank)
    weight = rng.normal(size=(4, 6))
    net = Product(weight, (2, 2))
    (net if has_run else net.compile)(Tensor(np.ones((2, 4))))
    loaded = saved(net, integrated_save=False)
    assert_array_equal(loaded["weight"].asnumpy(), weight[rows : rows + 2, columns : columns + 3])
    assert loaded["bias"].shape == (6,)
    assert net.parallel_parameter_merge_net_dict == {"weight": None, "bias": None}
    with pytest.raises(RuntimeError, match="one rank's slice; save with integrated_save=True"):
        ms.load_param_into_net(net, loaded)


def test_sharded_parameters_are_merged_in_a_list_and_after_the_context_is_reset(rng):
    use_ranks(4)
    weight = rng.normal(size=(4, 6))
    net = sharded_product(weight, (2, 2))
    use_ranks(1)
    loaded = saved({"whole": net.weight, "view": net.weight.T})
    assert_array_equal(loaded["whole"].asnumpy(), weight)
    assert_array_equal(loaded["view"].asnumpy(), weight.T)


def test_a_private_parameter_saves_global_ranks_value_with_one_note(run_program):
    done = run_program("""
        ms.set_auto_parallel_context(parallel_mode="hybrid_parallel", device_num=4, global_rank=2)
        net = ms.nn.Cell()
        net.private = ms.Parameter([0.0], layerwise_parallel=True)
        net.private.set_data(ms._native.from_ranks([ms.Tensor([rank / 2]) for rank in range(4)]))
        ms.save_checkpoint(net, "a")
        ms.save_checkpoint(net, "a")
        ms.load_checkpoint("a.ckpt", net)
        print((net.private + 0).tolist(), ms._native.differs_by_rank(net.private))
    """)
    assert done.stdout == "[1.0] False\n"
    assert done.stderr.count("holds only global_rank's value") == 1
