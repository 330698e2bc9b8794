"""What a dump's files hold, read back with NumPy."""

import json
import os
from pathlib import Path

import numpy as np
import pytest
from dump_helpers import E2E, RATE, Apply, Training, escaped, folder_of, kernels, table
from numpy.testing import assert_allclose, assert_array_equal

import sporeling as ms
from sporeling import Parameter, Tensor, nn, ops

LAYOUTS = {"npz": {}, "npy": {"file_format": "npy"}, "e2e": {"e2e": E2E, "op_debug_mode": ...}}
LISTING = Path(__file__).parents[3] / "shared/reference/fixtures/dump_listing.json"


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_training_step_against_numpy(layout, execution, start_dump):
    root, training = start_dump(**LAYOUTS[layout]), Training()
    assert not root.exists()
    training.step()
    found, expected = kernels(root), {escaped(k): v for k, v in training.expected().items()}
    if execution == "eager":
        product = next(name for name in expected if name.endswith("Dense_MatMul-op0"))
        expected[product.replace("MatMul", "BiasAdd")] = expected[product]
        expected[product] = expected[product] - training.bias
    else:
        assert [name for name in found if "-op" in name] == list(expected)
    for name, array in expected.items():
        assert_allclose(found[name]["output.0"], array, rtol=1e-5, atol=1e-6, strict=True)
    update = found["Default_optimizer-Momentum_ApplyMomentum-op0"]
    assert_array_equal(update["input.0"], training.weight)
    assert_array_equal(update["output.0"], training.net.dense.weight.asnumpy())
    assert_allclose(update["output.0"], training.weight - RATE * update["input.2"], atol=1e-6)
    if layout == "e2e":
        assert_array_equal(found["dense_weight"]["output.0"], update["output.0"])
        assert_array_equal(found["argument0"]["output.0"], training.x)
    else:
        assert all("-op" in name for name in found)


@pytest.mark.skipif(not LISTING.exists(), reason="needs MindSpore's listing in ../shared")
@pytest.mark.eager_only("the listing is of a run that keeps BiasAdd apart from MatMul")
def test_names_are_those_that_mindspore_gives(start_dump):
    def timeless(path):
        name = str(path).replace("ReluReduceMeanDenseRelu", "Net")
        return ".".join(part for part in name.split(".") if not (part.isdigit() and len(part) > 9))

    root = start_dump(e2e=E2E)
    Training().step()
    ours = {timeless(path.relative_to(root)) for path in root.rglob("*")}
    theirs = {timeless(name) for name in json.loads(LISTING.read_text())["files"]}
    # It also lists attributes as inputs, a view, the step count, and arguments by other names.
    others = (".input.", "ExpandDims", "AssignAdd", "Parameter.inputs")
    assert {name for name in theirs if not any(part in name for part in others)} <= ours


@pytest.mark.parametrize(
    "dtype", ["bool", "int8", "uint16", "int64", "uint64", "float16", "float32", "float64"]
)
@pytest.mark.parametrize("layout", ["npz", "npy"])
def test_every_element_type_and_a_strided_view(dtype, layout, execution, start_dump):
    root, array = start_dump(**LAYOUTS[layout]), (np.arange(6) % 4).reshape(2, 3).astype(dtype)
    Apply(lambda x: ops.transpose(x, (1, 0)))(Tensor(array))
    assert_array_equal(kernels(root)["Default_Transpose-op0"]["output.0"], array.T, strict=True)


@pytest.mark.parametrize("shape", [(), (0, 3), (1,)])
def test_scalars_and_empty_tensors(shape, execution, start_dump):
    root, array = start_dump(), np.ones(shape, np.float32)
    Apply(ops.neg)(Tensor(array))
    assert_array_equal(kernels(root)["Default_Neg-op0"]["output.0"], -array, strict=True)


def test_bfloat16_is_saved_as_float32(start_dump):
    root = start_dump(file_format="npy", input_output=2)
    Apply(ops.neg)(Tensor([1.5, 2.0**100], ms.bfloat16))
    (file,) = folder_of(root).iterdir()
    assert file.name.endswith(".output.0.DefaultFormat.BFloat16.npy")
    assert_array_equal(np.load(file), np.float32([-1.5, -(2.0**100)]), strict=True)


@pytest.mark.parametrize("saved_data", ["statistic", "full"])
def test_statistics(saved_data, execution, start_dump):
    root = start_dump(saved_data=saved_data)
    x = np.float32([np.nan, np.inf, -np.inf, -np.inf, 0, -0.0, 4, -1, -0.5])
    Apply(lambda x: x.sum())(Tensor(x))
    file = folder_of(root) / "statistic.csv"
    header, given, total = file.read_text().splitlines()
    assert header == (
        "Op Type,Op Name,Task ID,Stream ID,Timestamp,IO,Slot,Data Size,Data Type,Shape,Max Value,"
        "Min Value,Avg Value,Count,Negative Zero Count,Positive Zero Count,NaN Count,"
        "Negative Inf Count,Positive Inf Count,Zero Count"
    )
    assert given.startswith("ReduceSum,Default_ReduceSum-op0,0,0,")
    assert given.endswith(',input,0,36,float32,"(9)",4,-1,0.5,9,2,1,1,2,1,2')
    assert total.endswith(',output,0,4,float32,"()",null,null,null,1,0,0,1,0,0,0')
    assert len(os.listdir(file.parent)) == {"statistic": 1, "full": 2}[saved_data]


def test_chosen_statistics_and_samples(start_dump):
    root = start_dump(
        saved_data="full", statistic_category=["l2norm", "min"], sample_mode=1, sample_num=3
    )
    Apply(ops.neg)(Tensor([[1.0, 2.0], [2.0, 4.0]]))
    rows = table(folder_of(root) / "statistic.csv")
    assert [row[10:] for row in rows] == [["L2Norm Value", "Min Value"], ["5", "1"], ["5", "-4"]]
    assert kernels(root)["Default_Neg-op0"]["output.0"].tolist() == [-1, -2, -2]


def fields(message):
    """The values of a protobuf message by tag, for varints and lengths."""

    def varint():
        number, shift = 0, 0
        while (byte := next(stream)) & 0x80:
            number, shift = number | (byte & 0x7F) << shift, shift + 7
        return number | byte << shift

    found, stream = {}, iter(message)
    while stream.__length_hint__():
        key, number = varint(), varint()
        value = bytes(next(stream) for _ in range(number)) if key & 7 == 2 else number
        found.setdefault(key >> 3, []).append(value)
    return found


def test_graph_files_and_the_execution_order(execution, start_dump):
    root, training = start_dump(iteration="1|3"), Training()
    for _ in range(4):
        training.step()
    rank = root / "rank_0"
    header, *order = (rank / "execution_order/ms_execution_order_graph_0.csv").read_text().split()
    assert header == "NodeExecutionOrder-FullNameWithScope"
    assert [escaped(name) for name in order] == list(kernels(root, iteration=3))
    assert table(rank / "execution_order/ms_global_execution_order_graph_0.csv") == [["1"], ["3"]]
    text = (rank / "graphs/ms_output_trace_code_graph_0.ir").read_text()
    assert all(f"# {name}  " in text for name in order)
    assert "dense.weight : Float32[3, 4]" in text
    graph = fields((rank / "graphs/ms_output_trace_code_graph_0.pb").read_bytes())
    nodes = [node for node in map(fields, graph[2]) if 2 in node]
    assert [node[2][0].decode() for node in nodes] == order
    assert fields(nodes[0][4][0])[3] == [bytes(training.x.shape)]
    source = Path(nodes[0][9][0].decode()).read_text().splitlines()[nodes[0][10][0] - 1]
    assert "self.relu(x)" in source
    copy = json.loads((rank / ".dump_metadata/data_dump.json").read_text())
    assert copy == json.loads(Path(os.environ["MINDSPORE_DUMP_CONFIG"]).read_text())
    assert json.loads((rank / ".dump_metadata/config.json").read_text())["device_target"] == "CPU"


def test_constants_are_written_once(start_dump):
    root, scale = start_dump(), ms.jit(lambda x: x * Tensor([2.0, 3.0]))
    for _ in range(2):
        scale(Tensor([1.0, 1.0]))
    assert kernels(root, iteration="constants")["data-0"]["output.0"].tolist() == [2, 3]


class Holder(nn.Cell):
    def __init__(self, attribute, name="weight"):
        super().__init__(auto_prefix=False)
        self.attribute, self.weight = attribute, Parameter(Tensor([2.0]), name)
        setattr(self, attribute, nn.Tanh())

    def construct(self, x):
        return getattr(self, self.attribute)(x) * self.weight


@pytest.mark.parametrize(
    "name", ["../../../out", "/abs", "..\\x", "=SUM(A1)", "@x", "-1+1", 'a,"=b"', "a\n=b", "a\0b"]
)
def test_a_name_leaves_no_folder_and_is_no_formula(name, execution, start_dump, tmp_path):
    root = start_dump(e2e=E2E, saved_data="full")
    Holder(name, name)(Tensor([1.0]))
    assert {path.parent for path in tmp_path.rglob("*.npy")} == {folder_of(root)}
    assert len(kernels(root)) == 4
    for file in root.rglob("*.csv"):
        rows = table(file)
        assert len({len(row) for row in rows}) == 1
        assert not [field for row in rows for field in row if field[:1] in set("=+-@")]


@pytest.mark.parametrize("layout", ["npz", "npy"])
def test_a_name_that_is_too_long_is_mapped(layout, start_dump):
    root = start_dump(input_output=2, **LAYOUTS[layout])
    Holder("é" * 150)(Tensor([1.0]))
    ((short, long),) = table(folder_of(root) / "mapping.csv")
    assert long.startswith(f"Tanh.Default_{'é' * 150}-Tanh_Tanh-op0.0.0.")
    saved = np.load(folder_of(root) / short)
    assert_allclose(saved if layout == "npy" else saved["output.0"], np.tanh([1.0]), rtol=1e-6)
    assert f"Default/{'é' * 150}-Tanh/Tanh-op0" in ms._native.show_dump(str(root))
