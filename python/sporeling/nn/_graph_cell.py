"""`GraphCell`, which makes a network of a loaded graph."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from sporeling import _checks, _services
from sporeling._compile import Jitted
from sporeling._model_files import Graph, nested, nesting
from sporeling._native import Tensor
from sporeling.common.parameter import Parameter, ParameterTuple
from sporeling.nn.cell import Cell


class GraphCell(Cell):
    """Runs a graph from `load`, compiled, on inputs like those that it was exported with.

    It has parameters of its own, which can be trained. `params_init` gives some of them other
    first values, by name.
    """

    def __init__(
        self,
        graph: Graph,
        params_init: Mapping[str, Tensor] | None = None,
        obf_random_seed: int | None = None,
    ) -> None:
        super().__init__()
        if not isinstance(graph, Graph):
            raise _checks.wrong_type("GraphCell", "graph", "a graph from load", graph)
        if obf_random_seed is not None:
            raise _checks.unsupported("GraphCell", "obf_random_seed", obf_random_seed)
        values = {stored.name: stored.value for stored in graph._tensors if stored.name}
        values |= _checked_values(params_init, values)
        self._code, self._signature = graph._code, _Signature(graph._signature)
        self._tensors = tuple(
            Parameter(values[name], name, trainable) if name else value.copy()
            for value, name, trainable in graph._tensors
        )
        self._weights = ParameterTuple(x for x in self._tensors if isinstance(x, Parameter))

    @Jitted
    def construct(self, *inputs: Any) -> Any:
        """Gives what the exported network would."""
        tensors = self._signature.tensors_of(inputs)
        results = _services.call("run_model", self._code, tensors, self._tensors)
        return self._signature.result_of(results)


class _Signature:
    """How the network's inputs and results were nested. A file from Rust does not say."""

    def __init__(self, parts: dict[str, Any]) -> None:
        self._inputs, self._results = parts.get("inputs"), parts.get("results")

    def tensors_of(self, inputs: tuple[Any, ...]) -> list[Tensor]:
        tensors: list[Tensor] = []
        given = nesting(inputs, tensors)
        if given != self._inputs and not all(isinstance(x, Tensor) for x in inputs):
            raise TypeError(
                "For 'GraphCell', pass the tensors alone, or inputs that are nested as at export "
                "with the same numbers and strings among them."
            )
        return tensors

    def result_of(self, tensors: tuple[Tensor, ...]) -> Any:
        if self._results is None:
            return tensors[0] if len(tensors) == 1 else tensors
        return nested(self._results, iter(tensors))


def _checked_values(given: object, stored: dict[str, Tensor]) -> dict[str, Tensor]:
    if not isinstance(given, Mapping | None):
        raise _checks.wrong_type("GraphCell", "params_init", "a dict", given)
    values = {}
    for name, value in (given or {}).items():
        _checks.instance("GraphCell", f"params_init[{name!r}]", value, Tensor)
        if name in stored:  # As a checkpoint may, it can hold more than the graph uses.
            own = stored[name]
            if (value.shape, value.dtype) != (own.shape, own.dtype):
                raise ValueError(
                    f"For 'GraphCell', {name!r} is {own.dtype} of shape {own.shape}, but "
                    f"'params_init' has {value.dtype} of shape {value.shape}."
                )
            values[name] = value
    return values
