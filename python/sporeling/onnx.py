"""Export to ONNX, under the name that later releases of MindSpore give it."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from typing import Any

from sporeling import _checks
from sporeling.train import _export

__all__ = ["export"]


def export(
    net: Callable[..., Any],
    *inputs: Any,
    file_name: str | os.PathLike[str],
    input_names: Sequence[str] | None = None,
    output_names: Sequence[str] | None = None,
    export_params: bool = True,
    keep_initializers_as_inputs: bool = False,
    dynamic_axes: _export.DynamicAxes | None = None,
) -> None:
    """As `sporeling.export` with `file_format="ONNX"`."""
    if not export_params:
        raise _checks.unsupported("export", "export_params", export_params)
    if keep_initializers_as_inputs:
        raise _checks.unsupported("export", "keep_initializers_as_inputs", True)
    _export.export(
        net,
        *inputs,
        file_name=file_name,
        file_format="ONNX",
        input_names=input_names,
        output_names=output_names,
        dynamic_axes=dynamic_axes,
    )
