"""What is saved comes back, and the bytes are those of the formats."""

import json
import os
import struct
import zlib
from pathlib import Path

import numpy as np
import pytest
from checkpoint_helpers import TwoLayers, entry, field, safetensors_file, saved, values, varint
from numpy.testing import assert_array_equal

import sporeling as ms
from sporeling import Parameter, Tensor, nn
from sporeling.common.initializer import Normal, initializer

FIXTURES = Path(__file__).parents[3] / "shared" / "reference" / "fixtures"
NUMPY_TYPES = "bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 float32 float64"
needs_fixtures = pytest.mark.skipif(not FIXTURES.is_dir(), reason="../shared is missing")


@needs_fixtures
@pytest.mark.parametrize(
    "name",
    [
        "all_dtypes.ckpt",
        "momentum_net.ckpt",
        "append_dict.ckpt",
        "crc.ckpt",
        "split.ckpt",
        "small.safetensors",
    ],
)
@pytest.mark.parametrize("crc_check", [False, True])
def test_a_file_from_mindspore_loads_to_its_listed_values(name, crc_check):
    path = FIXTURES / name
    loaded = ms.load_checkpoint(path, format=path.suffix[1:], crc_check=crc_check)
    listing = json.loads(path.with_suffix(".json").read_text())
    assert list(loaded) == [listed["name"] for listed in listing]
    for listed, value in zip(listing, loaded.values(), strict=True):
        if listed["dtype"] == "str":
            assert value == listed["values"]
            continue
        assert isinstance(value, Parameter)
        assert (value.name, str(value.dtype)) == (listed["name"], listed["dtype"])
        assert (list(value.shape), value.reshape(-1).tolist()) == (
            listed["shape"],
            listed["values"],
        )


@needs_fixtures
@pytest.mark.parametrize("stem", ["all_dtypes", "momentum_net", "append_dict", "crc"])
def test_saving_a_file_from_mindspore_gives_the_same_bytes(stem):
    original = FIXTURES / f"{stem}.ckpt"
    ms.save_checkpoint(ms.load_checkpoint(original), "again", crc_check=stem == "crc")
    assert Path("again.ckpt").read_bytes() == original.read_bytes()


@pytest.mark.parametrize("dtype", NUMPY_TYPES.split())
def test_every_type_and_shape_comes_back_bit_for_bit(dtype, format, rng):
    arrays = {}
    for shape in [(), (1,), (0,), (0, 3), (2, 0), (5, 3), (2, 1, 40, 3)]:
        bits = rng.integers(0, 2 if dtype == "bool" else 256, (*shape, np.dtype(dtype).itemsize))
        arrays[f"x{shape}"] = bits.astype(np.uint8).view(dtype).reshape(shape)
    loaded = saved({name: Tensor(array) for name, array in arrays.items()}, format, crc_check=True)
    assert list(loaded) == (list(arrays) if format == "ckpt" else sorted(arrays))
    for name, array in arrays.items():
        found = loaded[name].asnumpy()
        assert (found.dtype, found.shape) == (array.dtype, array.shape)
        assert found.tobytes() == array.tobytes()


def test_bfloat16_is_the_top_half_of_a_float32(format):
    loaded = saved({"w": Tensor([1.5, -2.0], ms.bfloat16)}, format)
    assert (loaded["w"].dtype, loaded["w"].tolist()) == (ms.bfloat16, [1.5, -2.0])
    assert Path(f"saved.{format}").read_bytes().endswith(b"\xc0\x3f\x00\xc0")


def test_the_bytes_of_a_ckpt():
    extras = {"epoch": 3, "rate": 0.5, "done": True, "note": "né🌱", "blank": ""}
    ms.save_checkpoint({"w": Tensor([[1.0, 2.0]])}, "a", append_dict=extras, crc_check=True)
    message = (
        entry("w", [1, 2], "Float32", struct.pack("<2f", 1, 2))
        + entry("epoch", [], "Int64", struct.pack("<q", 3))
        + entry("rate", [], "Float32", struct.pack("<f", 0.5))
        + entry("done", [], "Bool", b"\x01")
        + entry("note", [0], "str", "né🌱".encode("utf-32-le"))
        + entry("blank", [0], "str", bytes(4))
    )
    trailer = b"crc_num" + zlib.crc32(message).to_bytes(10, "big")
    assert Path("a.ckpt").read_bytes() == message + trailer
    assert values(ms.load_checkpoint("a.ckpt", crc_check=True)) == {"w": [[1, 2]], **extras}


def test_the_bytes_of_safetensors():
    tensors = {"b": Tensor([7], ms.int64), "a": Tensor([1, 2, 3], ms.uint8)}
    ms.save_checkpoint(tensors, "a", format="safetensors", crc_check=True)
    data = Path("a.safetensors").read_bytes()
    start, seven = 8 + int.from_bytes(data[:8], "little"), struct.pack("<q", 7)
    assert start % 8 == 0
    assert data[start:] == seven + b"\x01\x02\x03"
    assert json.loads(data[8:start]) == {
        "__metadata__": {"format": "ms", "crc_num": str(zlib.crc32(b"a\x01\x02\x03b" + seven))},
        "b": {"dtype": "I64", "shape": [1], "data_offsets": [0, 8]},
        "a": {"dtype": "U8", "shape": [3], "data_offsets": [8, 11]},
    }


@pytest.mark.parametrize(
    "number, summed",
    [(0, b""), (70_001, bytes(70_001)), (-1, b"\xff" * 8)],
    ids=["0", "many", "-1"],
)
def test_the_crc_of_safetensors_takes_an_integer_scalar_as_mindspore_does(number, summed):
    ms.save_checkpoint({"n": number}, "a", format="safetensors", crc_check=True)
    assert b'"%d"' % zlib.crc32(b"n" + summed) in Path("a.safetensors").read_bytes()
    assert ms.load_checkpoint("a.safetensors", format="safetensors", crc_check=True)["n"] == number


def test_safetensors_from_another_library_needs_no_metadata():
    header = {"w": {"dtype": "I16", "shape": [2], "data_offsets": [0, 4]}}
    Path("a.safetensors").write_bytes(safetensors_file(header, struct.pack("<2h", 5, -6)))
    assert values(ms.load_checkpoint("a.safetensors", format="safetensors")) == {"w": [5, -6]}


def test_old_scalars_pieces_packed_dims_and_repeated_names_load():
    packed = field(3, b"\x01\x02") + field(2, b"Int8") + field(1, varint(2) + varint(1))
    Path("a.ckpt").write_bytes(
        entry("old", [0], "Float32", struct.pack("<f", 2.5))
        + b"".join(entry("split", [2, 3], "Int8", piece) for piece in (b"\0", b"\1\2\3", b"\4\5"))
        + field(1, field(2, packed) + field(1, b"packed"))
        + entry("twice", [1], "Int8", b"\1")
        + entry("twice", [1], "Int8", b"\2")
    )
    expected = {"old": 2.5, "split": [[0, 1, 2], [3, 4, 5]], "packed": [[1], [2]], "twice": [2]}
    assert values(ms.load_checkpoint("a.ckpt")) == expected


@pytest.mark.slow
def test_a_tensor_over_512_mib_spans_entries():
    count = (512 << 20) // 8 + 3
    array = np.arange(count)
    loaded = saved({"w": Tensor.from_numpy(array)})
    assert np.array_equal(loaded["w"].asnumpy(), array)
    last = entry("w", [count], "Int64", array[-3:].tobytes())
    with open("saved.ckpt", "rb") as file:
        file.seek(-len(last), os.SEEK_END)
        assert file.read() == last
    os.remove("saved.ckpt")


def test_a_cell_a_list_and_a_dict_save_alike():
    net = TwoLayers()
    listed = [{"name": p.name, "data": p.value()} for p in net.get_parameters()]
    arrays = {p.name: p.asnumpy() for p in net.get_parameters()}
    for source in (net, listed, net.trainable_params(), net.parameters_dict(), arrays):
        assert list(values(saved(source)).items()) == list(values(net).items())


@pytest.mark.parametrize("shape", [(3, 700_001), (1_100_000, 2), (2, 2, 1_048_577)])
def test_views_and_shared_memory_larger_than_a_band(shape, rng):
    array = rng.random(shape, np.float32)
    loaded = saved({"shared": Tensor.from_numpy(array), "view": Tensor(array).T[::-1]})
    assert_array_equal(loaded["shared"].asnumpy(), array)
    assert_array_equal(loaded["view"].asnumpy(), array.T[::-1])


def test_an_undrawn_parameter_is_saved_with_the_values_it_will_have():
    weight = Parameter(initializer(Normal(), (1100, 1001)), "w")
    loaded = saved([weight])
    assert weight.has_init
    assert_array_equal(loaded["w"].asnumpy(), weight.asnumpy())


def test_a_parameter_on_another_device_stays_there():
    net = nn.Cell()
    net.w = Parameter(Tensor([1.0, 2.0]), device="Ascend")
    loaded = saved(net)
    net.w.set_data(net.w.value().copy().move_to("Ascend"))
    ms.load_param_into_net(net, loaded)
    assert (loaded["w"].device, net.w.device) == ("CPU", "Ascend (simulated)")
    assert net.w.tolist() == [1, 2]


def test_a_compiled_function_saves_on_every_call(mode):
    @mode
    def step(x):
        ms.save_checkpoint({"y": x * 2}, "a")
        return x + 1

    for number in (1.0, 2.0, 3.0):
        assert step(Tensor([number])).tolist() == [number + 1]
        assert values(ms.load_checkpoint("a.ckpt")) == {"y": [number * 2]}


@pytest.mark.parametrize(
    "options, names",
    [
        ({"filter_prefix": "fi"}, ["second.weight", "second.bias"]),
        ({"filter_prefix": ["first.w", "second"]}, ["first.bias"]),
        ({"specify_prefix": ("first",)}, ["first.weight", "first.bias"]),
        ({"specify_prefix": "first", "filter_prefix": "first.b"}, ["first.weight"]),
        ({"choice_func": lambda name: name.endswith("bias")}, ["first.bias", "second.bias"]),
        ({"choice_func": lambda name: False, "specify_prefix": "first.w"}, ["first.weight"]),
    ],
)
def test_filters(options, names):
    ms.save_checkpoint(TwoLayers(), "a")
    assert list(ms.load_checkpoint("a.ckpt", **options)) == names


def test_choice_func_leaves_appended_entries_alone():
    loaded = saved(TwoLayers(), choice_func=lambda name: name == "first.bias", append_dict={"n": 1})
    assert list(loaded) == ["first.bias", "n"]


def test_an_appended_value_replaces_one_of_its_name(capsys):
    assert values(saved({"n": Tensor([1])}, append_dict={"n": 2})) == {"n": 2}
    assert "repeated name: 'n'" in capsys.readouterr().err


@pytest.mark.parametrize("name", ["a b/modèle 1", Path("新しい") / "net.ckpt", "v1.2", "\udcff"])
def test_any_path_works_and_gets_its_extension(name):
    ms.save_checkpoint({"w": Tensor([1])}, name)
    ms.save_checkpoint({"w": Tensor([2])}, name)
    path = Path(str(name).removesuffix(".ckpt") + ".ckpt")
    assert values(ms.load_checkpoint(path)) == {"w": [2]}
    assert os.listdir(path.parent) == [path.name]
