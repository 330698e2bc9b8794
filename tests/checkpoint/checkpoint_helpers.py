"""A plain encoder of the .ckpt format, and other things that the checkpoint tests share."""

import json
import struct

import sporeling as ms
from sporeling import nn


def varint(number):
    number &= (1 << 64) - 1
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def field(number, data):
    return varint(number << 3 | 2) + varint(len(data)) + data


def entry(name, dims, type_name, data):
    tensor = b"".join(b"\x08" + varint(size) for size in dims)
    tensor += field(2, type_name.encode()) + field(3, data)
    return field(1, field(1, name.encode()) + field(2, tensor))


def safetensors_file(header, data=b""):
    text = json.dumps(header).encode()
    return struct.pack("<Q", len(text)) + text + data


def values(source):
    """The numbers and strings of a cell or of a loaded checkpoint, by name."""
    named = source.parameters_dict() if isinstance(source, nn.Cell) else source
    return {name: v if isinstance(v, str) else v.tolist() for name, v in named.items()}


def saved(source, format="ckpt", **options):
    """What comes back after `source` is saved."""
    ms.save_checkpoint(source, "saved", format=format, **options)
    return ms.load_checkpoint(f"saved.{format}", format=format)


class TwoLayers(nn.Cell):
    def __init__(self):
        super().__init__()
        self.first = nn.Dense(3, 4)
        self.second = nn.Dense(4, 2)

    def construct(self, x):
        return self.second(self.first(x))
