"""Reads and runs a simple ONNX file with NumPy alone, by the field numbers of `onnx.proto`."""

from collections import defaultdict

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

_DTYPES = {1: np.float32, 7: np.int64}


def _varint(data, at):
    value = shift = 0
    while True:
        value, more = value | (data[at] & 0x7F) << shift, data[at] & 0x80
        at, shift = at + 1, shift + 7
        if not more:
            return value, at


def fields(data):
    """Each field's values by its number: ints, or bytes."""
    found, at = defaultdict(list), 0
    while at < len(data):
        key, at = _varint(data, at)
        value, at = (4, at) if key & 7 == 5 else _varint(data, at)
        if key & 7:
            value, at = data[at : at + value], at + value
        found[key >> 3].append(value)
    return found


def _windows(x, kernel_shape, strides, pads, filler):
    x = np.pad(x, [(0, 0), (0, 0), pads[::2], pads[1::2]], constant_values=filler)
    return sliding_window_view(x, kernel_shape, (2, 3))[:, :, :: strides[0], :: strides[1]]


def _conv(x, weight, group, **window):
    assert group == [1]
    return np.einsum("nchwij,fcij->nfhw", _windows(x, **window, filler=0), weight)


_OPERATORS = {
    "Add": np.add,
    "Cast": lambda x, to: x.astype(_DTYPES[to[0]]),
    "Conv": _conv,
    "Gather": np.take,
    "Mul": np.multiply,
    "Shape": lambda x: np.array(x.shape),
    "Gemm": lambda a, b, **flags: (
        (a.T if flags["transA"][0] else a) @ (b.T if flags["transB"][0] else b)
    ),
    "Identity": lambda x: x,
    "MaxPool": lambda x, **window: _windows(x, **window, filler=-np.inf).max((4, 5)),
    "Relu": lambda x: np.maximum(x, 0),
    "Reshape": lambda x, shape, allowzero: x.reshape(shape),
    "Transpose": lambda x, perm: x.transpose(perm),
}


def run(path, **inputs):
    """The outputs by name."""
    graph = fields(fields(path.read_bytes())[7][0])
    assert [fields(declared)[1][0].decode() for declared in graph[11]] == [*inputs]
    values = {name.encode(): array for name, array in inputs.items()}
    for tensor in map(fields, graph[5]):
        dtype = _DTYPES[tensor[2][0]]
        values[tensor[8][0]] = np.frombuffer(tensor[9][0], dtype).reshape(tensor[1])
    for node in map(fields, graph[1]):
        attributes = {each[1][0].decode(): each[3] or each[8] for each in map(fields, node[5])}
        operator = _OPERATORS[node[4][0].decode()]
        values[node[2][0]] = operator(*(values[name] for name in node[1]), **attributes)
    return {name.decode(): values[name] for name in (fields(each)[1][0] for each in graph[12])}
