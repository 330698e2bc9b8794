"""`auto_parallel`: its plans are the best, fit their memory, and give one device's values."""

import itertools
import math

import numpy as np
import pytest
from numpy.testing import assert_allclose
from transformer import Transformer, drawn, shaped, training

import sporeling as ms
from sporeling import Parameter, Tensor, nn, ops
from sporeling.parallel import set_algo_parameters
from sporeling.parallel._cost_model_context import set_cost_model_context

MODES = ["dynamic_programming", "recursive_programming", "sharding_propagation"]
ROOMY = ms.Cluster(memory=2**50)
# So slow that even small tensors are worth cutting.
SLOW = ms.Cluster(flops=1e6, memory_bandwidth=1e6, latency=0)


def use(ranks, mode="auto_parallel", **settings):
    ms.reset_auto_parallel_context()
    settings = {"full_batch": True, "cluster": ROOMY} | settings
    ms.set_auto_parallel_context(parallel_mode=mode, device_num=ranks, **settings)


def cost(net, *inputs):
    plan = ms.explain(net, *inputs).to_dict()
    return plan["estimate"]["seconds"], plan["peak_bytes_per_rank"]


def strategies(net, *inputs, name=None):
    operators = ms.explain(net, *inputs).to_dict()["operators"]
    forward = [op for op in operators if op["phase"] == "forward" and name in (None, op["name"])]
    return [tuple(map(tuple, op["strategy"])) for op in forward]


class Pair(nn.Cell):
    def __init__(self, width, hidden, first=None, between=None, second=None):
        super().__init__()
        self.up, self.down = Parameter(shaped(width, hidden)), Parameter(shaped(hidden, width))
        self.first, self.between, self.second = ops.MatMul(), ops.Tanh(), ops.MatMul()
        given = (self.first, first), (self.between, between), (self.second, second)
        for operator, strategy in given:
            if strategy:
                operator.shard(strategy)

    def construct(self, x):
        return self.second(self.between(self.first(x, self.up)), self.down)


def pair_step(*arguments):
    return training(Pair(*arguments), nn.SGD)


def counts(ranks, length):
    every = itertools.product(range(1, ranks + 1), repeat=length)
    return [cuts for cuts in every if ranks % math.prod(cuts) == 0]


def every_plan(ranks):
    products = [((m, k), (k, n)) for m, k, n in counts(ranks, 3)]
    return itertools.product(products, [(cuts,) for cuts in counts(ranks, 2)], products)


@pytest.mark.parametrize(
    ("ranks", "rows", "width", "hidden"),
    [(2, 4096, 512, 2048), (3, 96, 3072, 768), (5, 20480, 320, 1280), (4, 8192, 1024, 4096)],
)
def test_the_search_finds_what_brute_force_finds(ranks, rows, width, hidden):
    x = shaped(rows, width)
    use(ranks, "semi_auto_parallel")
    costs = [cost(pair_step(width, hidden, *plan), x) for plan in every_plan(ranks)]
    peaks = sorted({peak for _, peak in costs})
    use(ranks)
    set_algo_parameters(fully_use_devices=False)
    for limit in peaks[-1], min(costs)[1] - 1, peaks[len(peaks) // 8], peaks[1], peaks[0]:
        best = min((seconds for seconds, peak in costs if peak <= limit), default=None)
        if best is None:
            continue
        set_cost_model_context(device_memory_capacity=float(limit))
        seconds, peak = cost(pair_step(width, hidden), x)
        assert peak <= limit
        # With one prime, tuples name every layout. With more, the search also orders the ranks.
        assert seconds == pytest.approx(best) or (ranks == 4 and seconds < best)


def test_the_error_for_a_limit_that_is_too_low_says_what_is_too_large():
    use(2, cluster=ms.Cluster(memory=2**30))
    message = r"fits in 1.0 GiB.* needs [468].0 GiB: weights 2.0 GiB.*'(up|down)'.*\(1.0 GiB\)"
    with pytest.raises(RuntimeError, match=message):
        ms.explain(pair_step(1 << 14, 1 << 15), shaped(8, 1 << 14))


@pytest.mark.parametrize(
    ("ranks", "layers", "width", "heads", "batch", "length"),
    [
        (8, 2, 64, 8, 8, 16),
        (8, 2, 4096, 32, 2, 512),
        (6, 1, 1536, 12, 6, 256),
        (64, 3, 2048, 16, 16, 1024),
        (1024, 3, 12288, 96, 128, 2048),
    ],
)
def test_a_transformers_plan_costs_no_more_than_megatrons(
    ranks, layers, width, heads, batch, length
):
    x = shaped(batch, length, width)
    use(ranks)
    found, _ = cost(training(Transformer(layers, width, heads)), x)
    use(ranks, "semi_auto_parallel")
    splits = [n for n in range(1, heads + 1) if heads % n == ranks % n == batch * n % ranks == 0]
    nets = [Transformer(layers, width, heads).megatron(ranks // n, n) for n in splits]
    assert found <= min(cost(training(net), x)[0] for net in nets) * (1 + 1e-9)


def test_a_transformer_too_large_for_its_fastest_plan_still_fits():
    step, x = training(Transformer(6, 1024, 16)), shaped(128, 64, 1024)
    use(2)
    seconds, peak = cost(step, x)
    use(2, cluster=ms.Cluster(memory=peak * 0.9))
    slower, smaller = cost(step, x)
    assert smaller <= peak * 0.9 and seconds < slower


@pytest.mark.parametrize(
    ("mode", "settings"),
    [
        ("auto_parallel", {"search_mode": "sharding_propagation"}),
        ("semi_auto_parallel", {"sharding_propagation": True}),
    ],
)
def test_propagation_completes_the_megatron_plan_from_its_products(mode, settings):
    x, net = shaped(8, 512, 1024), Transformer(3, 1024, 16)
    use(8, "semi_auto_parallel")
    expected = strategies(training(Transformer(3, 1024, 16).megatron(2, 4)), x)
    for block in net.blocks:
        block.shard_products(2, 4)
    use(8, mode, **settings)
    assert strategies(training(net), x) == expected


def test_one_annotation_spreads_both_ways():
    use(8, search_mode="sharding_propagation")
    step = pair_step(64, 64, None, ((2, 4),))
    assert strategies(step, shaped(32, 64)) == [((2, 1), (1, 4)), ((2, 4),), ((2, 4), (4, 1))]


def test_cuts_spread_backwards_inside_a_sharded_function_and_not_out_of_it():
    by_columns = ops.Neg().shard(((2, 4),))
    inner = ms.shard(lambda x: by_columns(ops.exp(ops.tanh(x))), (None,))
    use(8, "semi_auto_parallel")
    found = strategies(lambda x: ops.relu(inner(x)), shaped(32, 64))
    assert found == [((2, 4),)] * 3 + [((8, 1),)]


@pytest.mark.parametrize("search_mode", MODES)
def test_the_users_strategies_stand(search_mode):
    use(8, search_mode=search_mode)
    awkward = ((1, 2), (2, 1))
    assert strategies(pair_step(512, 512, awkward), shaped(4096, 512))[0] == awkward


def test_products_use_every_rank_unless_they_need_not():
    def ranks_used():
        found = strategies(pair_step(16, 16), shaped(16, 16), name="MatMul")
        return {m * k * n for (m, k), (_, n) in found}

    use(8)
    assert ranks_used() == {8}
    set_algo_parameters(fully_use_devices=False)
    assert ranks_used() == {1}


def test_slices_can_be_aligned():
    def hidden_slice():
        (_, (_, columns)), _ = strategies(pair_step(4096, 192), shaped(2, 4096), name="MatMul")
        return 192 // columns

    use(8)
    assert hidden_slice() == 24
    set_algo_parameters(tensor_slice_align_enable=True, tensor_slice_align_size=16)
    assert hidden_slice() % 16 == 0


def test_elementwise_operators_can_be_made_to_follow():
    def tanh_cuts():
        step = pair_step(1024, 1024, ((1, 1), (1, 1)), None, ((8, 1), (1, 1)))
        return strategies(step, shaped(4096, 1024), name="Tanh")

    use(8)
    assert tanh_cuts() == [((8, 1),)]
    set_algo_parameters(elementwise_op_strategy_follow=True)
    assert tanh_cuts() == [((1, 1),)]


def test_the_cluster_decides_between_cutting_rows_and_weights():
    def first_product(cluster):
        use(2, cluster=cluster)
        set_algo_parameters(fully_use_devices=False)
        return strategies(pair_step(1024, 1024), shaped(1024, 1024))[0]

    assert first_product(ms.Cluster(flops=1e11)) != ((1, 1), (1, 1))
    assert first_product(ms.Cluster(ranks_per_host=1, bandwidth=1e6)) == ((1, 1), (1, 1))


class Mixed(nn.Cell):
    """A random program with no strategies, whose weights are shared and whose values branch."""

    def __init__(self, seed):
        super().__init__()
        rng = np.random.default_rng(seed)
        weights = [Parameter(Tensor(rng.normal(size=(24, 24))), f"w{at}") for at in range(2)]
        self.weights = ms.ParameterTuple(weights)
        stages = [
            lambda x, other: x @ other / 24,
            lambda x, other: other.T @ x / 24,
            lambda x, other: ops.tanh(x) + other,
            lambda x, other: x - (x + other).amax(1, keepdims=True),
            lambda x, other: x * other.mean(0),
            lambda x, other: ops.softmax(x) * other,
            lambda x, other: x.reshape(6, 4, 24).swapaxes(0, 1).reshape(24, 24),
            lambda x, other: ops.concat([x[::2], other[1::2]]),
            lambda x, other: x.cumsum(0) / 24,
            lambda x, other: x * (ops.rand(24, 24, dtype=ms.float64) > 0.3),
            lambda x, other: ops.gather(x, other.argmax(1), 0),
            lambda x, other: ops.conv2d(
                x.reshape(2, 2, 12, 12), other[:2, :18].reshape(2, 2, 3, 3), pad_mode="same"
            ).reshape(24, 24),
        ]
        self.stages = [(rng.choice(stages), int(rng.integers(at + 3))) for at in range(5)]
        self.start = ops.Mul().shard(((1, 2), (1, 2))) if seed % 2 else ops.Mul()

    def construct(self, x):
        values = [*self.weights, self.start(x, self.weights[0])]
        for stage, other in self.stages:
            values.append(stage(values[-1], values[other]))
        return ops.sin(values[-1]).mean()


def train(net, x):
    ms.set_seed(0)
    step = nn.TrainOneStepCell(net, nn.Momentum(net.trainable_params(), 0.01, 0.9))
    return [y.asnumpy() for y in (step(x), step(x), *net.trainable_params())]


@pytest.mark.parametrize("seed", range(24))
def test_searched_random_programs_train_as_one_device_does(seed):
    x = Tensor(np.random.default_rng(seed).normal(size=(24, 24)))
    expected = train(Mixed(seed), x)
    use([2, 4, 6, 8][seed // 6], search_mode=MODES[seed % 3], cluster=SLOW)
    for found, wanted in zip(train(Mixed(seed), x), expected, strict=True):
        assert_allclose(found, wanted, rtol=1e-8, atol=1e-10)


@pytest.mark.parametrize("search_mode", MODES[:2])
@pytest.mark.parametrize("ranks", [1, 4])
def test_a_searched_transformer_trains_as_one_device_does(search_mode, ranks):
    def new():
        ms.set_seed(1)
        return Transformer(2, 16, 4)

    x = drawn(2, 4, 16) / 4
    expected = train(new(), x)
    use(ranks, search_mode=search_mode, cluster=SLOW)
    for found, wanted in zip(train(new(), x), expected, strict=True):
        assert_allclose(found, wanted, rtol=1e-3, atol=1e-4)


def test_the_search_works_within_the_stages_of_a_pipeline():
    def run(stages):
        ms.set_seed(1)
        net = Transformer(2, 16, 4)
        for number, block in enumerate(net.blocks):
            block.pipeline_stage = number % stages
        return train(nn.PipelineCell(net, 2), drawn(4, 4, 16) / 4)

    expected = run(1)
    use(4, pipeline_stages=2, enable_parallel_optimizer=True, cluster=SLOW)
    for found, wanted in zip(run(2), expected, strict=True):
        assert_allclose(found, wanted, rtol=1e-3, atol=1e-4)


def test_a_step_with_nothing_to_choose_compiles():
    use(4)
    assert ms.jit(lambda x: x)(ops.ones(4)).tolist() == [1] * 4
    assert ms.jit(lambda: ops.ones(2))().tolist() == [1, 1]
    assert ms.jit(lambda x: x.reshape(0, 4) * 2)(ops.ones((4, 0))).shape == (0, 4)
