"""The layers that hold only settings. Each is made from the signature of its function."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from typing import Any, ClassVar

from sporeling._native import Tensor
from sporeling._operators import engine
from sporeling._operators.parts import as_list
from sporeling._operators.table import Shape
from sporeling.mint.nn import functional
from sporeling.nn.cell import Cell


class _Applying(Cell):
    """Calls a function on its inputs, with the attributes that its constructor was given."""

    _function: ClassVar[Callable[..., Any]]
    _takes_training: ClassVar[bool]
    _names: ClassVar[list[str]]

    def _settings(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self._names}

    def construct(self, *inputs: Tensor) -> Any:
        mode = {"training": self.training} if self._takes_training else {}
        return type(self)._function(*inputs, **self._settings(), **mode)

    def extend_repr(self) -> str:
        shown = self._settings().items()
        return ", ".join(f"{k}={v!r}" for k, v in shown if not isinstance(v, Tensor | None))


def _layer(name: str, function: Any, inputs: int = 1, order: str | None = None) -> type[Cell]:
    """The settings are the function's arguments after its `inputs`, or those listed in `order`."""
    function = getattr(functional, function) if isinstance(function, str) else function
    parameters = inspect.signature(function).parameters
    names = [*parameters][inputs:] if order is None else order.split()
    names = [each for each in names if each != "training"]
    kind = inspect.Parameter.POSITIONAL_OR_KEYWORD
    settings = [parameters[each].replace(kind=kind) for each in names]
    signature = inspect.Signature([inspect.Parameter("self", kind), *settings])

    def initialize(self: Cell, /, *args: Any, **kwargs: Any) -> None:
        Cell.__init__(self)
        try:
            given = signature.bind(self, *args, **kwargs)
        except TypeError as error:
            raise TypeError(f"For '{name}', {error}.") from None
        given.apply_defaults()
        for each in names:
            setattr(self, each, given.arguments[each])

    vars(initialize)["__signature__"] = signature
    members = {
        "__doc__": function.__doc__,
        "__init__": initialize,
        "__module__": "sporeling.mint.nn",
        "_names": names,
        "_function": function,
        "_takes_training": "training" in parameters,
    }
    return type(name, (_Applying,), members)


def _flatten(input: Tensor, start_dim: int = 1, end_dim: int = -1) -> Tensor:
    """Merges the axes from `start_dim` to `end_dim`."""
    return engine.flatten(input, start_dim, end_dim)


def _nearest(input: Tensor, size: Shape | None = None, scale_factor: Any = None) -> Tensor:
    """Resizes images by taking the nearest pixel."""
    return functional.interpolate(input, size, scale_factor)


def _bilinear(input: Tensor, size: Shape | None = None, scale_factor: Any = None) -> Tensor:
    """Resizes images bilinearly, with their corners aligned."""
    return functional.interpolate(input, size, scale_factor, "bilinear", True)


def _padding_layer(kind: str, mode: str, count: int) -> type[Cell]:
    def pad(input: Tensor, padding: Any, value: float | None = None) -> Tensor:
        amounts = as_list(padding) if isinstance(padding, tuple | list) else [padding] * 2 * count
        return functional.pad(input, amounts, mode, value)

    pad.__doc__ = f"`functional.pad` of the last {count} axes, in the mode {mode!r}."
    order = "padding value" if kind == "Constant" else "padding"
    return _layer(f"{kind}Pad{count}d", pad, order=order)


_PLAIN = """
AdaptiveAvgPool1d=adaptive_avg_pool1d AdaptiveAvgPool2d=adaptive_avg_pool2d
AdaptiveAvgPool3d=adaptive_avg_pool3d AdaptiveMaxPool1d=adaptive_max_pool1d
AdaptiveMaxPool2d=adaptive_max_pool2d AvgPool1d=avg_pool1d AvgPool2d=avg_pool2d AvgPool3d=avg_pool3d
Dropout=dropout Dropout2d=dropout2d ELU=elu Fold=fold GELU=gelu GLU=glu Hardshrink=hardshrink
Hardsigmoid=hardsigmoid Hardswish=hardswish Hardtanh=hardtanh LogSigmoid=logsigmoid Mish=mish
PixelShuffle=pixel_shuffle ReLU=relu ReLU6=relu6 SELU=selu SiLU=silu Sigmoid=sigmoid
Softshrink=softshrink Tanh=tanh Threshold=threshold Unfold=unfold Upsample=interpolate
"""
_LOSSES = """
BCELoss=binary_cross_entropy BCEWithLogitsLoss=binary_cross_entropy_with_logits
CrossEntropyLoss=cross_entropy KLDivLoss=kl_div L1Loss=l1_loss MSELoss=mse_loss NLLLoss=nll_loss
SmoothL1Loss=smooth_l1_loss SoftMarginLoss=soft_margin_loss
"""
_PADS = {"Constant": "constant", "Zero": "constant"}
_PADS |= {"Reflection": "reflect", "Replication": "replicate"}

LAYERS = [
    *(
        _layer(name, function, inputs)
        for inputs, entries in [(1, _PLAIN), (2, _LOSSES)]
        for name, function in (entry.split("=") for entry in entries.split())
    ),
    *(_padding_layer(kind, mode, count) for kind, mode in _PADS.items() for count in (1, 2, 3)),
    _layer("CosineEmbeddingLoss", "cosine_embedding_loss", 3),
    _layer("Flatten", _flatten),
    _layer("LogSoftmax", "log_softmax", order="dim"),
    _layer("Softmax", "softmax", order="dim"),
    _layer(
        "MaxPool2d",
        "max_pool2d",
        order="kernel_size stride padding dilation return_indices ceil_mode",
    ),
    _layer("UpsamplingBilinear2d", _bilinear),
    _layer("UpsamplingNearest2d", _nearest),
]
