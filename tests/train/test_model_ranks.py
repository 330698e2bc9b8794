"""`Model` on virtual ranks that each read their own shard, against one device on all rows."""

import numpy as np
import pytest
from model_fixtures import batches, descend, linear_model
from numpy.testing import assert_allclose

import sporeling as ms
from sporeling import Tensor, _native, nn
from sporeling.dataset import NumpySlicesDataset
from sporeling.train import Model

RANKS = 4
((X, Y),) = batches(1, 24)


@pytest.fixture(
    params=[
        ("data_parallel", ms.PYNATIVE_MODE),
        ("data_parallel", ms.GRAPH_MODE),
        ("hybrid_parallel", ms.GRAPH_MODE),
        ("semi_auto_parallel", ms.GRAPH_MODE),
    ]
)
def ranks(request):
    parallel_mode, mode = request.param
    ms.set_context(mode=mode)
    ms.set_auto_parallel_context(
        parallel_mode=parallel_mode,
        device_num=RANKS,
        global_rank=1,
        gradients_mean=parallel_mode != "semi_auto_parallel",
    )


def shards(*columns):
    return NumpySlicesDataset(columns, shuffle=False, num_shards=RANKS, shard_id=1).batch(2)


def test_training_sees_every_shard(ranks):
    model, network = linear_model()
    model.train(2, shards(X, Y))
    steps = [(X[at : at + 8], Y[at : at + 8]) for at in (0, 8, 16)]
    assert_allclose(network.weight.asnumpy(), descend(steps * 2)[0], rtol=1e-5)


@pytest.mark.parametrize("cuts_features", [False, True])
def test_metrics_cover_every_shard(ranks, cuts_features):
    network, labels = nn.Dense(3, 8, has_bias=False), np.arange(24, dtype="i4") % 8
    if cuts_features:
        network.matmul.shard(((1, 1), (4, 1)))
    scores = X @ network.weight.asnumpy().T
    metrics = {"confusion": nn.ConfusionMatrix(8), "loss": nn.Loss()}
    results = Model(network, nn.CrossEntropyLoss(), metrics=metrics).eval(shards(X, labels))
    confusion = np.zeros((8, 8))
    np.add.at(confusion, (labels, scores.argmax(1)), 1)
    assert_allclose(results["confusion"], confusion)
    losses = np.log(np.exp(scores).sum(1)) - scores[np.arange(24), labels]
    assert results["loss"] == pytest.approx(losses.mean(), rel=1e-5)


def test_rows_that_every_rank_gets_count_once(ranks):
    rows = NumpySlicesDataset((np.eye(2, dtype="f4"), np.array([0, 0], "i4"))).batch(2)
    model = Model(nn.ReLU(), nn.CrossEntropyLoss(), metrics={"c": nn.ConfusionMatrix(2)})
    assert model.eval(rows)["c"].tolist() == [[1, 1], [0, 0]]


def test_parameter_broadcast_starts_every_rank_from_the_first():
    ms.set_auto_parallel_context(
        parallel_mode="data_parallel", device_num=RANKS, parameter_broadcast=True
    )
    model, network = linear_model(rate=0.0)
    network.weight.set_data(
        _native.from_ranks([Tensor(np.full((2, 3), rank + 1, "f4")) for rank in range(RANKS)])
    )
    model.train(1, NumpySlicesDataset((X, Y)).batch(8))
    assert {value for part in network.weight.slices() for value in part.asnumpy().flat} == {1}
