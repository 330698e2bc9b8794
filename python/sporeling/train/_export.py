"""Writes a network with its operators to a file, and reads one back."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from sporeling import _checks, _services
from sporeling._model_files import Graph, StoredTensor, read_signature
from sporeling._native import Tensor
from sporeling.train._export_job import Export

DynamicAxes = Mapping[str, Mapping[int, str] | Sequence[int]]

_Path = str | os.PathLike[str]
_EXTENSIONS = {"MINDIR": ".mindir", "ONNX": ".onnx"}


def export(
    net: Callable[..., Any],
    *inputs: Any,
    file_name: _Path,
    file_format: str,
    input_names: Sequence[str] | None = None,
    output_names: Sequence[str] | None = None,
    dynamic_axes: DynamicAxes | None = None,
    **kwargs: Any,
) -> None:
    """Writes what a cell or a function does to inputs of these shapes, with its parameters.

    A `"MINDIR"` file comes back through `load`. An `"ONNX"` file is for other runtimes, where its
    tensors go by `input_names` and `output_names`, and where `dynamic_axes`, such as
    `{"input": {0: "batch"}}`, leaves one size free. The extension is added if it is missing.
    """
    _refuse_options("export", kwargs)
    if not callable(net):
        raise _checks.wrong_type("export", "net", "a Cell or a function", net)
    if file_format == "AIR":
        raise _checks.unsupported("export", "file_format", file_format)
    extension = _EXTENSIONS[_checks.choice("export", "file_format", file_format, _EXTENSIONS)]
    path = _path("export", file_name).removesuffix(extension) + extension
    names = _names("input_names", input_names), _names("output_names", output_names)
    if any(names) and file_format != "ONNX":
        raise ValueError("For 'export', only an ONNX file has names for inputs and outputs.")
    if dynamic_axes and file_format != "ONNX":
        raise _checks.unsupported("export", "dynamic_axes", dynamic_axes)
    job = Export(net, inputs, path, *names)
    if dynamic_axes:
        job.write_with_free_size(*_free_axes(dynamic_axes, job.inputs, *names))
    elif file_format == "MINDIR":
        job.write_for_any_batch()
    else:
        job.write()


def load(file_name: _Path, **kwargs: Any) -> Graph:
    """Reads a `.mindir` file that Sporeling exported. `nn.GraphCell` makes a cell of the result."""
    _refuse_options("load", kwargs)
    path = _path("load", file_name)
    if not path.endswith(".mindir"):
        raise ValueError(f"For 'load', 'file_name' must end in '.mindir', but is {path!r}.")
    code, signature, tensors = _services.call("load", path)
    return Graph(code, read_signature(signature, path), [*map(StoredTensor._make, tensors)])


def _refuse_options(owner: str, options: dict[str, Any]) -> None:
    """MindSpore's further options encrypt, obfuscate, or add a dataset's transforms."""
    for name, value in options.items():
        if value is not None:
            shown = "..." if name.endswith("_key") else value
            raise _checks.unsupported(owner, name, shown)


def _path(owner: str, name: object) -> str:
    path = _checks.path(owner, "file_name", name)
    if os.path.basename(path) in ("", ".", "..", *_EXTENSIONS.values()):
        raise ValueError(f"For '{owner}', 'file_name' must name a file, but got {path!r}.")
    return path


def _names(argument: str, names: Sequence[str] | None) -> list[str]:
    if not isinstance(names, list | tuple | None):
        raise _checks.wrong_type("export", argument, "a list of strings", names)
    return [_checks.instance("export", argument, name, str) for name in names or ()]


def _free_axes(
    dynamic_axes: DynamicAxes, inputs: list[Tensor], input_names: list[str], output_names: list[str]
) -> tuple[set[tuple[int, int]], str]:
    """The inputs' dynamic axes, and their one name. Those of the outputs follow from them."""
    if not isinstance(dynamic_axes, Mapping):
        raise _checks.wrong_type("export", "dynamic_axes", "a dict", dynamic_axes)
    numbered = [f"input{at}" for at in range(len(inputs))] if len(inputs) > 1 else ["input"]
    positions = dict(zip(input_names or numbered, range(len(inputs)), strict=False))
    axes, labels = set(), set()
    for name, given in dynamic_axes.items():
        if name in output_names or (not output_names and re.fullmatch(r"output\d*", str(name))):
            continue
        at = positions[_checks.choice("export", "dynamic_axes", name, positions)]
        rank = inputs[at].ndim
        for axis in given:
            axes.add((at, _checks.integer("export", "dynamic_axes", axis, -rank, rank - 1) % rank))
            labels.add(given[axis] if isinstance(given, Mapping) else f"{name}_axis{axis}")
    if len(labels) != 1:
        raise NotImplementedError(
            "For 'export', 'dynamic_axes' must name exactly one size of the inputs, which several "
            f"axes may share, but it names {sorted(labels)}."
        )
    return axes, labels.pop()
