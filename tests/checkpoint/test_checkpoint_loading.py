"""How entries find their parameters."""

import numpy as np
import pytest
from checkpoint_helpers import TwoLayers, values

import sporeling as ms
from sporeling import Parameter, Tensor, nn


def ones(*shape, dtype=ms.float32):
    return Parameter(Tensor(np.ones(shape), dtype))


def test_a_network_that_has_run_computes_with_what_it_loads(mode):
    source, net, x = TwoLayers(), TwoLayers(), Tensor([[1.0, 2.0, 3.0]])
    run = mode(net)
    assert not np.allclose(run(x).asnumpy(), source(x).asnumpy())
    ms.save_checkpoint(source, "a")
    ms.load_checkpoint("a.ckpt", net)
    np.testing.assert_allclose(run(x).asnumpy(), source(x).asnumpy(), rtol=1e-6)


def test_the_network_and_the_dict_stay_apart():
    net, array = nn.Dense(2, 2), np.ones(2, np.float32)
    loaded = {"weight": ones(2, 2), "bias": Tensor.from_numpy(array)}
    assert ms.load_param_into_net(net, loaded) == ([], [])
    net.weight[0, 0] = 5
    array[:] = 7
    assert (loaded["weight"].tolist(), net.bias.tolist()) == ([[1, 1], [1, 1]], [1, 1])


def test_names_and_shapes_that_did_not_load_are_told(capsys):
    net, loaded = TwoLayers(), {"first.weight": ones(4, 3), "frist.bias": ones(4), "note": "hi"}
    unloaded, unused = ms.load_param_into_net(net, loaded)
    assert unloaded == ["first.bias", "second.weight", "second.bias"]
    assert unused == ["frist.bias", "note"]
    assert net.first.weight.tolist() == np.ones((4, 3)).tolist()
    assert capsys.readouterr().err.splitlines() == [
        "sporeling: not loaded, since not in the checkpoint: "
        "first.bias (4,), second.weight (2, 4), second.bias (2,)",
        "sporeling: unused in the checkpoint: frist.bias (4,), note",
    ]


def test_every_misfit_is_named_and_no_weight_changes():
    net = TwoLayers()
    before = values(net)
    loaded = {"first.weight": ones(4, 3), "first.bias": "text", "second.weight": ones(4, 2)}
    ms.save_checkpoint({**loaded, "second.bias": ones(2, dtype=ms.int32)}, "a")
    with pytest.raises(RuntimeError) as raised:
        ms.load_checkpoint("a.ckpt", net)
    assert str(raised.value).splitlines() == [
        "No parameter was loaded from 'a.ckpt', because these do not fit:",
        "  first.bias: the network has Float32 (4,), the checkpoint a string",
        "  second.weight: the network has Float32 (2, 4), the checkpoint Float32 (4, 2)",
        "  second.bias: the network has Float32 (2,), the checkpoint Int32 (2,)",
    ]
    assert values(net) == before


def test_a_prefix_is_dropped_unless_strict(capsys):
    loaded = {"net.weight": ones(2, 2), "moments.bias": ones(2) * 3, "net.bias": ones(2)}
    net = nn.Dense(2, 2)
    assert ms.load_param_into_net(net, loaded, strict_load=True)[0] == ["weight", "bias"]
    assert ms.load_param_into_net(net, loaded) == ([], list(loaded))
    assert net.bias.tolist() == [1, 1]
    assert "weight from net.weight, bias from net.bias" in capsys.readouterr().err


def test_a_prefix_is_whole_parts_and_takes_no_key_of_another_parameter():
    net = nn.Dense(2, 2)
    net.head = nn.Dense(2, 2)
    loaded = {"head.weight": ones(2, 2), "head.bias": ones(2), "xbias": ones(2)}
    assert ms.load_param_into_net(net, loaded) == (["weight", "bias"], ["xbias"])


@pytest.mark.parametrize("own, other", [(ms.float32, ms.float16), (ms.int32, ms.int64)])
def test_widths_convert_unless_strict(own, other, capsys):
    net = nn.Cell()
    net.w = Parameter(Tensor([0, 0], own))
    with pytest.raises(RuntimeError, match=f"the checkpoint {other}"):
        ms.load_param_into_net(net, {"w": ones(2, dtype=other)}, strict_load=True)
    ms.load_param_into_net(net, {"w": ones(2, dtype=other)})
    assert (net.w.dtype, net.w.tolist()) == (own, [1, 1])
    assert f"w from {other} to {own}" in capsys.readouterr().err


def test_trailing_axes_of_one_are_dropped_and_nothing_broadcasts():
    net = nn.Cell()
    net.power, net.row = Parameter(0.0), Parameter([0.0, 0.0])
    ms.load_param_into_net(net, {"power": ones(1), "row": ones(2, 1, 1)})
    assert values(net) == {"power": 1, "row": [1, 1]}
    for shape in [(), (1,), (1, 2)]:
        with pytest.raises(RuntimeError, match="row: the network has"):
            ms.load_param_into_net(net, {"row": ones(*shape)})


def test_an_initializer_that_is_replaced_is_never_drawn():
    net, loaded = nn.Dense(1000, 1000, has_bias=False), {"weight": ones(1000, 1000)}
    before = ms._native.memory("CPU")["requests"]
    ms.load_param_into_net(net, loaded)
    assert ms._native.memory("CPU")["requests"] == before
    assert net.weight.sum() == 1e6
