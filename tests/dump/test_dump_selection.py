"""Which kernels, iterations and graphs are dumped, and how the configuration is read."""

import os

import numpy as np
import pytest
from dump_helpers import BACKBONE, E2E, Apply, Training, escaped, folder_of, kernels, operators

import sporeling as ms
from sporeling import Tensor, nn, ops, set_dump


def runs(root):
    return sorted(f"{path.parent.name}/{path.name}" for path in root.glob("rank_0/Net/*/[0-9]*"))


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        (f"{BACKBONE}/ReduceMean-op0", ["ReduceMean"]),
        ("relu", ["ReLU", "ReLU", "ReluGrad"]),
        ("name-regex(Gradients/.*/MatMul-op\\d)", ["MatMul"]),
    ],
)
def test_named_kernels(pattern, expected, execution, start_dump, capsys):
    root, training = start_dump(dump_mode=1, kernels=[pattern, "Default/Conv2D-op9"]), Training()
    training.step(), training.step()
    assert operators(root) == expected
    (note,) = capsys.readouterr().err.splitlines()
    assert "'Default/Conv2D-op9'" in note


def test_a_marked_primitive_is_dumped_at_each_call_and_not_in_its_gradient(execution, start_dump):
    root, training = start_dump(dump_mode=2, e2e=E2E), Training()
    training.step()
    assert not (root / "rank_0/Net").exists()
    set_dump(training.net.relu)
    assert training.net.relu.attrs["dump"] == "true"
    training.step()
    graph = int(execution == "graph")
    names = [escaped(f"{BACKBONE}/ReLU-op{n}") for n in range(2)]
    assert list(kernels(root, iteration=1, graph=graph)) == names
    set_dump(training.net.relu, False)
    training.step()
    assert runs(root) == [f"{graph}/1"]


def test_a_marked_cell(execution, start_dump):
    class Block(nn.Cell):
        def __init__(self):
            super().__init__()
            self.tanh, self.exp = ops.Tanh(), ops.Exp()
            self.layers = nn.SequentialCell(nn.GELU(), nn.Sigmoid())

        def construct(self, x):
            return self.layers(ops.neg(self.exp(self.tanh(x))))

    root, net = start_dump(dump_mode=2), nn.SequentialCell(Block(), nn.ReLU())
    set_dump(net[0])
    set_dump(net[0].exp, enabled=False)
    set_dump(net[0].layers[1].sigmoid, enabled=False)
    ms.grad(net)(Tensor([1.0]))
    gelu = "Default_0-Block_layers-SequentialCell_0-GELU_GeLU-op0"
    assert list(kernels(root)) == ["Default_0-Block_Tanh-op0", gelu]


def test_fused_and_merged_kernels_inherit_marks(start_dump):
    root, dense, plain, marked = start_dump(dump_mode=2), nn.Dense(2, 2), ops.Exp(), ops.Exp()
    set_dump(dense.bias_add), set_dump(marked)
    ms.jit(lambda x: dense(plain(x) + marked(x)))(Tensor([[1.0, 2.0]]))
    assert operators(root) == ["Exp", "MatMul"]


@pytest.mark.parametrize("arguments", [(ops.relu,), ("relu",), (ops.ReLU(), "true")])
def test_set_dump_refuses_other_arguments(arguments):
    with pytest.raises(ValueError, match="For 'set_dump'"):
        set_dump(*arguments)


@pytest.mark.parametrize(
    ("setting", "ports"), [(0, ["input.0", "output.0"]), (1, ["input.0"]), (2, ["output.0"])]
)
def test_inputs_or_outputs(setting, ports, execution, start_dump):
    root = start_dump(input_output=setting)
    nn.ReLU()(Tensor([1.0]))
    assert list(kernels(root)["Default_ReLU-op0"]) == ports


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"iteration": "0|2-3"}, [0, 2, 3]),
        ({"iteration": "1-|1-2-3|4"}, [4]),
        ({"iteration": "0-11", "initial_iteration": 10}, [10, 11]),
    ],
)
def test_iterations(settings, expected, execution, start_dump):
    root, relu = start_dump(**settings), nn.ReLU()
    for _ in range(5):
        relu(Tensor([1.0]))
    assert runs(root) == [f"0/{number}" for number in expected]


def test_one_counter_serves_all_graphs_and_skips_bare_operators(execution, start_dump):
    root, first, second = start_dump(iteration="1-9"), nn.ReLU(), ms.grad(ops.tanh)
    for function in first, second, ops.exp, first:
        function(Tensor([1.0]) + 1)
    assert runs(root) == ["0/2", "1/1"]


def test_a_compiled_part_of_an_eager_call_is_a_graph_of_the_same_iteration(start_dump):
    root = start_dump()
    nn.SequentialCell(nn.ReLU(), ms.jit(nn.Tanh()), nn.Sigmoid())(Tensor([1.0]))
    assert list(kernels(root)) == ["Default_0-ReLU_ReLU-op0", "Default_2-Sigmoid_Sigmoid-op0"]
    assert list(kernels(root, graph=1)) == ["Default_1-Tanh_Tanh-op0"]


def test_the_variable_is_followed(execution, start_dump, monkeypatch):
    relu, x = nn.ReLU(), Tensor([1.0])
    relu(x)
    first = start_dump()
    relu(x)
    monkeypatch.setenv("MINDSPORE_DUMP_CONFIG", os.environ["MINDSPORE_DUMP_CONFIG"])
    relu(x)
    second = start_dump()
    relu(x)
    monkeypatch.setenv("MINDSPORE_DUMP_CONFIG", "")
    relu(x)
    assert (runs(first), runs(second)) == (["0/0", "0/1"], ["0/0"])


def test_only_kernels_that_overflow(execution, start_dump):
    root = start_dump(op_debug_mode=3, overflow_number=2)
    Apply(lambda x: ops.neg(ops.square(ops.exp(ops.abs(x)))))(Tensor([1.0, -100.0]))
    assert operators(root) == ["Exp", "Square"]


@pytest.mark.eager_only("each device has a graph of its own, with its own number")
def test_an_unlisted_device_dumps_nothing_but_the_cpu_is_never_asked(start_dump, capsys):
    root, relu = start_dump(support_device=[3]), nn.ReLU()
    for target, device_id in ("CPU", 0), ("GPU", 0), ("GPU", 3):
        ms.set_context(device_target=target, device_id=device_id)
        relu(Tensor([1.0]))
    assert runs(root) == ["0/0", "0/2"]
    assert "device 0 dumps nothing" in capsys.readouterr().err


def test_the_diagnostic_path_stands_in_for_a_missing_one(start_dump, monkeypatch, tmp_path):
    monkeypatch.setenv("MS_DIAGNOSTIC_DATA_PATH", str(tmp_path))
    start_dump(path="")
    nn.ReLU()(Tensor([1.0]))
    assert folder_of(tmp_path / "debug_dump").is_dir()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_configuration_from_windows(encoding, start_dump):
    root = start_dump(encode=lambda text: text.replace("\n", "\r\n").encode(encoding), other=1)
    nn.ReLU()(Tensor([1.0]))
    assert operators(root) == ["ReLU"]


REQUIRED = ["dump_mode", "path", "net_name", "iteration", "input_output", "kernels"]
WRONG = [(key, ...) for key in [*REQUIRED, "support_device", "op_debug_mode"]]
WRONG += [("dump_mode", 3), ("dump_mode", "0"), ("dump_mode", True), ("input_output", -1)]
WRONG += [("path", "relative"), ("net_name", ""), ("net_name", "../up"), ("op_debug_mode", 4)]
WRONG += [("iteration", ""), ("iteration", "0, 1"), ("iteration", 0), ("support_device", ["0"])]
WRONG += [("kernels", "relu"), ("kernels", [1]), ("kernels", ["name-regex(()"])]
WRONG += [("saved_data", "all"), ("file_format", "npz"), ("statistic_category", ["md5"])]
WRONG += [("save_kernel_args", True)]


@pytest.mark.parametrize(("key", "value"), WRONG)
def test_a_wrong_setting_is_named_at_every_call(key, value, start_dump, monkeypatch):
    monkeypatch.delenv("MS_DIAGNOSTIC_DATA_PATH", raising=False)
    root = start_dump(**{"dump_mode": 1, key: value})
    for _ in range(2):
        with pytest.raises(RuntimeError, match=f"{root.name}.json' is wrong: .*'{key}'"):
            nn.ReLU()(Tensor([1.0]))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"e2e": {"enable": True}}, "'trans_flag' is missing"),
        ({"e2e": {"enable": 1, "trans_flag": True}}, "'enable' must be true or false"),
        ({"encode": lambda text: text[:40].encode()}, "not JSON.*line 3"),
        ({"encode": lambda _: b""}, "not JSON"),
        ({"encode": lambda _: b"[" * 10**5}, "not JSON"),
        ({"encode": lambda _: b"{}"}, "'common_dump_settings' is missing"),
        ({"encode": lambda _: np.random.default_rng(0).bytes(99)}, "not text"),
    ],
)
def test_a_wrong_file(settings, message, execution, start_dump):
    start_dump(**settings)
    with pytest.raises(RuntimeError, match=message):
        nn.ReLU()(Tensor([1.0]))


def test_a_missing_file(start_dump, monkeypatch, tmp_path):
    monkeypatch.setenv("MINDSPORE_DUMP_CONFIG", str(tmp_path / "gone.json"))
    with pytest.raises(RuntimeError, match=r"(?s)gone\.json.*MINDSPORE_DUMP_CONFIG"):
        nn.ReLU()(Tensor([1.0]))
