"""Bad files and arguments get an error that names the cause, and change nothing."""

import gzip
import os
import pickle
import re
from pathlib import Path

import pytest
from checkpoint_helpers import TwoLayers, entry, field, safetensors_file, values, varint

import sporeling as ms
from sporeling import Parameter, Tensor, nn

GOOD = entry("w", [2], "Int8", b"\1\2")


def described(shape, end, dtype="F32"):
    return {"w": {"dtype": dtype, "shape": shape, "data_offsets": [0, end]}}


BAD_FILES = [
    ("ckpt", b"", "it is empty"),
    ("ckpt", GOOD[:-1], "cut off or damaged: it has 18 bytes, but needs at least 19"),
    ("ckpt", GOOD + b"crc_num\0\0", "cut off"),
    ("ckpt", GOOD + bytes(4096), "damaged near byte 20"),
    ("ckpt", b"crc_num" + bytes(10), "no entries"),
    ("ckpt", b"\x0a" + varint(1 << 62), "cut off"),
    ("ckpt", b"\x0a" + b"\xff" * 20, "damaged near byte 11"),
    ("ckpt", entry("w", [1 << 20, 1 << 20], "Float32", b"1234"), "takes 4398046511104 bytes"),
    ("ckpt", entry("w", [1 << 40, 1 << 40], "Int8", b""), "impossible shape"),
    ("ckpt", entry("w", [-1], "Int8", b"1"), "impossible shape"),
    ("ckpt", entry("w", [1] * 100, "Int8", b"1"), "impossible shape"),
    ("ckpt", entry("w", [4], "Int8", b"12") + entry("v", [4], "Int8", b"34"), "but has 2"),
    ("ckpt", entry("w", [1], "Int8", b"12"), "but has 2"),
    ("ckpt", entry("\x1b[2J", [1], "Complex64", bytes(8)), r"'\u{1b}[2J' has the unsupported type"),
    ("ckpt", field(1, field(1, b"t") + field(3, b"")), "unsupported type 'hash table'"),
    ("ckpt", entry("s", [0], "str", b"\xff" * 4), "the string 's' is damaged"),
    ("ckpt", b"PK\x03\x04" + bytes(40), "zip archive"),
    ("ckpt", pickle.dumps({"w": 1}), "pickle"),
    ("ckpt", gzip.compress(GOOD), "gzip"),
    ("ckpt", b"version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer"),
    ("ckpt", b"<!DOCTYPE html><title>404</title>", "web page"),
    ("ckpt", b"hello, world", "not a MindSpore checkpoint"),
    ("ckpt", safetensors_file(described([1], 4), b"1234"), "it is a safetensors file"),
    ("safetensors", b"", "it is empty"),
    ("safetensors", b"\x10\0\0", "cut off"),
    ("safetensors", GOOD, "not a safetensors file"),
    ("safetensors", b"\xff" * 4 + bytes(4) + b"{}", "claims to take 4294967295 bytes"),
    ("safetensors", b"\xff\xff" + bytes(6) + b"{}", "cut off"),
    ("safetensors", safetensors_file({}), "no entries"),
    ("safetensors", safetensors_file({"w": 1}), "its header is damaged"),
    ("safetensors", safetensors_file(described([2], 4), b"1234"), "its header is damaged"),
    ("safetensors", safetensors_file(described([1 << 40], 4 << 40), b"1234"), "cut off"),
    ("safetensors", safetensors_file(described([0, 1 << 62], 0)), "impossible shape"),
    ("safetensors", safetensors_file(described([1], 4), b"123456"), "2 bytes follow"),
    ("safetensors", safetensors_file(described([1], 1, "F8_E4M3"), b"1"), "type 'F8_E4M3'"),
]


@pytest.mark.parametrize("format, data, cause", BAD_FILES, ids=[row[2] for row in BAD_FILES])
def test_a_bad_file_is_named_with_its_fault_before_anything_is_allocated(format, data, cause):
    Path(f"my net.{format}").write_bytes(data)
    requests = ms._native.memory("CPU")["requests"]
    with pytest.raises(ValueError, match=f"Cannot load 'my net.{format}': .*{re.escape(cause)}"):
        ms.load_checkpoint(f"my net.{format}", format=format)
    assert ms._native.memory("CPU")["requests"] == requests


def test_a_filter_steps_over_an_unsupported_entry():
    Path("a.ckpt").write_bytes(entry("z", [1], "Complex64", bytes(8)) + GOOD)
    assert values(ms.load_checkpoint("a.ckpt", filter_prefix="z")) == {"w": [1, 2]}


@pytest.mark.parametrize(
    "make, cause",
    [(str, "No such file"), (os.mkdir, "not a regular file"), (os.mkfifo, "not a regular file")],
)
def test_a_path_that_is_no_file(make, cause):
    make("a.ckpt")
    with pytest.raises(ValueError, match=rf"'a\.ckpt': .*{cause}"):
        ms.load_checkpoint("a.ckpt")


def test_a_file_that_cannot_be_written_leaves_nothing_behind():
    os.mkdir("a.ckpt")
    with pytest.raises(OSError, match=r"Cannot write 'a\.ckpt'"):
        ms.save_checkpoint({"w": Tensor([1])}, "a")
    assert os.listdir() == ["a.ckpt"]


@pytest.fixture
def good_file(format):
    note = {"note": "hello"} if format == "ckpt" else None
    ms.save_checkpoint(TwoLayers(), "good", append_dict=note, crc_check=True, format=format)
    return Path(f"good.{format}")


def load_or_refuse(data, format, **options):
    """What `data` loads as, or None if it is refused as it should be."""
    Path(f"a.{format}").write_bytes(data)
    net = TwoLayers()
    before = values(net)
    try:
        return ms.load_checkpoint(f"a.{format}", net, format=format, **options)
    except (ValueError, RuntimeError) as error:
        assert f"'a.{format}'" in str(error).splitlines()[0]
        assert values(net) == before
        return None


def test_a_cut_is_found_unless_it_falls_between_entries(good_file, format):
    data, whole = good_file.read_bytes(), values(ms.load_checkpoint(good_file, format=format))
    loads = (load_or_refuse(data[:length], format) for length in range(len(data)))
    accepted = [list(values(loaded).items()) for loaded in loads if loaded is not None]
    counts = range(1, len(whole) + 1) if format == "ckpt" else []
    assert accepted == [list(whole.items())[:count] for count in counts]


def test_a_crc_finds_every_flipped_bit_of_names_and_data(good_file, format, rng):
    data = good_file.read_bytes()
    whole = values(ms.load_checkpoint(good_file, format=format))
    for at in range(len(data)):
        flipped = bytearray(data)
        flipped[at] ^= 1 << rng.integers(8)
        loaded = load_or_refuse(flipped, format, crc_check=True)
        # The CRC of safetensors does not cover the header's metadata.
        assert loaded is None or (format == "safetensors" and values(loaded) == whole)


def test_random_damage_never_does_worse_than_an_error(good_file, format, rng):
    data, refused = good_file.read_bytes(), 0
    for _ in range(500):
        damaged, at = bytearray(data), rng.integers(len(data))
        damaged[at : at + rng.integers(4)] = rng.bytes(rng.integers(4))
        refused += load_or_refuse(damaged, format) is None
    assert 100 < refused < 500


def test_a_crc_is_compared_only_on_request_and_its_absence_is_noted(capsys):
    Path("a.ckpt").write_bytes(GOOD + b"crc_num" + bytes(10))
    assert values(ms.load_checkpoint("a.ckpt")) == {"w": [1, 2]}
    with pytest.raises(ValueError, match=r"its CRC is \d+, but it was saved with 0"):
        ms.load_checkpoint("a.ckpt", crc_check=True)
    Path("a.ckpt").write_bytes(GOOD)
    ms.load_checkpoint("a.ckpt", crc_check=True)
    assert "'a.ckpt' has no CRC" in capsys.readouterr().err


@pytest.mark.parametrize(
    "options, kind, cause",
    [
        ({"save_obj": 3}, TypeError, "save_obj"),
        ({"save_obj": [{"name": "w"}]}, TypeError, "'name' and 'data'"),
        ({"save_obj": {1: Tensor(1)}}, TypeError, "each name"),
        ({"append_dict": {"history": [1]}}, TypeError, "history"),
        ({"append_dict": [1]}, TypeError, "append_dict"),
        ({"append_dict": {"s": "x"}, "format": "safetensors"}, ValueError, "the string 's'"),
        ({"append_dict": {"__metadata__": 1}, "format": "safetensors"}, ValueError, "reserves"),
        ({"ckpt_file_name": None}, TypeError, "ckpt_file_name"),
        ({"ckpt_file_name": "folder/"}, ValueError, "must name a file"),
        ({"format": "pt"}, ValueError, "format"),
        ({"async_save": "later"}, ValueError, "async_save"),
        ({"integrated_save": {"epoch": 1}}, TypeError, "integrated_save"),
        ({"choice_func": "w"}, TypeError, "choice_func"),
        ({"enc_key": b"secret"}, NotImplementedError, "'enc_key': it has no encrypted"),
        ({"incremental": True}, NotImplementedError, "incremental"),
    ],
)
@pytest.mark.parametrize("async_save", [False, True])
def test_bad_arguments_to_save(options, kind, cause, async_save):
    usual = {"save_obj": {"w": Tensor(1)}, "ckpt_file_name": "a", "async_save": async_save}
    with pytest.raises(kind, match=cause):
        ms.save_checkpoint(**usual | options)
    assert os.listdir() == []


@pytest.mark.parametrize(
    "options, kind, cause",
    [
        ({"format": "safetensors"}, ValueError, "Pass format='ckpt'"),
        ({"filter_prefix": "w"}, ValueError, "the filter leaves no entry"),
        ({"filter_prefix": []}, ValueError, "filter_prefix"),
        ({"specify_prefix": [1]}, TypeError, "specify_prefix"),
        ({"choice_func": lambda name: 1 / 0}, ZeroDivisionError, "zero"),
        ({"net": {}}, TypeError, "net"),
        ({"dec_key": b"secret"}, NotImplementedError, "dec_key"),
        ({"remove_redundancy": True}, NotImplementedError, "remove_redundancy"),
    ],
)
def test_bad_arguments_to_load(options, kind, cause):
    Path("a.ckpt").write_bytes(GOOD)
    with pytest.raises(kind, match=cause):
        ms.load_checkpoint("a.ckpt", **options)


def test_two_parameters_of_one_name_are_refused():
    net = nn.Cell()
    net.a, net.b = Parameter(1.0, "w"), Parameter(2.0, "w")
    with pytest.raises(ValueError, match=r"some would be lost: 'w'"):
        ms.save_checkpoint(net, "a")
