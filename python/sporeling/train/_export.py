"""Writes a network with its operators to a file, and reads one back."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Sequence
from typing import Any

from sporeling import _checks, _services
from sporeling._compile_survey import Survey
from sporeling._model_files import Graph, StoredTensor, nesting
from sporeling._native import Tensor
from sporeling._recorded import run_inline
from sporeling._structure import map_tensors
from sporeling.common.parameter import Parameter

_Path = str | os.PathLike[str]
_EXTENSIONS = {"MINDIR": ".mindir", "ONNX": ".onnx"}


def export(
    net: Callable[..., Any],
    *inputs: Any,
    file_name: _Path,
    file_format: str,
    input_names: Sequence[str] | None = None,
    output_names: Sequence[str] | None = None,
    **kwargs: Any,
) -> None:
    """Writes what a cell or a function does to inputs of these shapes, with its parameters.

    A `"MINDIR"` file comes back through `load`. An `"ONNX"` file is for other runtimes, where its
    tensors go by `input_names` and `output_names`. The extension is added if it is missing.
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
    tensors: list[Tensor] = []
    results: list[Tensor] = []
    signature = {"inputs": nesting(inputs, tensors)}
    frozen = [
        value
        for value in Survey([net], ())._seen.values()
        if isinstance(value, Parameter) and not value.requires_grad
    ]
    stand_ins = _services.call("open_export", tensors)
    try:
        signature["results"] = nesting(
            run_inline(net, map_tensors(lambda _: stand_ins, inputs)), results
        )
        if not results and file_format == "ONNX":
            raise ValueError("For 'export', an ONNX model must give at least one tensor.")
    except BaseException:
        _services.call("drop_recording")
        raise
    _services.call("export", results, path, json.dumps(signature), frozen, *names)


def load(file_name: _Path, **kwargs: Any) -> Graph:
    """Reads a `.mindir` file that Sporeling exported. `nn.GraphCell` makes a cell of the result."""
    _refuse_options("load", kwargs)
    path = _path("load", file_name)
    if not path.endswith(".mindir"):
        raise ValueError(f"For 'load', 'file_name' must end in '.mindir', but is {path!r}.")
    code, signature, tensors = _services.call("load", path)
    return Graph(code, json.loads(signature or "{}"), [*map(StoredTensor._make, tensors)])


def _refuse_options(owner: str, options: dict[str, Any]) -> None:
    """MindSpore's further options encrypt, obfuscate, or add a dataset's transforms."""
    for name, value in options.items():
        if value is not None:
            shown = "..." if name.endswith("_key") else value
            raise _checks.unsupported(owner, name, shown)


def _path(owner: str, name: object) -> str:
    if not isinstance(name, str | os.PathLike):
        raise _checks.wrong_type(owner, "file_name", "a str or a path", name)
    path = os.fsdecode(name)
    if os.path.basename(path) in ("", ".", "..", *_EXTENSIONS.values()):
        raise ValueError(f"For '{owner}', 'file_name' must name a file, but got {path!r}.")
    return path


def _names(argument: str, names: Sequence[str] | None) -> list[str]:
    if not isinstance(names, list | tuple | None):
        raise _checks.wrong_type("export", argument, "a list of strings", names)
    return [_checks.instance("export", argument, name, str) for name in names or ()]
