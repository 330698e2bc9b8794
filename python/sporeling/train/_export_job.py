"""Records a network for `export`: on its inputs, and on others that show how it follows a size."""

from __future__ import annotations

import json
from collections.abc import Callable, Collection
from contextlib import suppress
from functools import partial
from typing import Any

from sporeling import _services
from sporeling._compile_survey import Survey
from sporeling._compile_trace import Recording
from sporeling._model_files import nesting
from sporeling._native import Tensor
from sporeling._operators import engine
from sporeling._processes import is_apart
from sporeling._recorded import run_inline
from sporeling._structure import map_tensors
from sporeling.common.parameter import Parameter

# They differ in parity, and few networks have such a size of their own.
_SIZES = (5, 14, 31)
# A network that takes another branch for large batches shows that at this size.
_BATCH_SIZES = (*_SIZES[:2], 65537)

_Axes = Collection[tuple[int, int]]
"""Each is the position of a tensor among the inputs, and an axis of that."""

_Closing = tuple[str, Collection[Tensor], tuple[int, ...], str]
"""The service that ends a recording, the sketches so far, their sizes and the free size's name."""


class Export:
    """One call of `export`."""

    def __init__(
        self,
        net: Callable[..., Any],
        arguments: tuple[Any, ...],
        path: str,
        input_names: list[str],
        output_names: list[str],
    ) -> None:
        self._net, self._arguments, self._path = net, arguments, path
        self._names = input_names, output_names
        self.inputs: list[Tensor] = []
        self._nesting = nesting(arguments, self.inputs)
        parameters = [it for it in Survey([net], ())._seen.values() if isinstance(it, Parameter)]
        self._frozen = [parameter for parameter in parameters if not parameter.requires_grad]
        for parameter in filter(is_apart, parameters):
            raise RuntimeError(
                f"For 'export', this process holds only its share of {parameter.name!r}. Load a "
                "merged checkpoint into a network that is not sharded, and export that."
            )

    def write(self, sketches: Collection[Tensor] = ()) -> None:
        self._record(run_inline, "open_export", self.inputs, ("export", sketches, _BATCH_SIZES, ""))

    def write_for_any_batch(self) -> None:
        """Leaves axis 0 free, if the network does the same at every size of it."""
        sizes = {at: x.shape[0] for at, x in enumerate(self.inputs) if x.ndim}
        axes = [(at, 0) for at, size in sizes.items() if size == sizes[min(sizes)]]
        sketches: list[Tensor] = []
        with suppress(Exception):  # A network may insist on its size, in any way.
            sketches = self._sketches(axes, _BATCH_SIZES) if axes else []
        self.write(sketches)

    def write_with_free_size(self, axes: _Axes, name: str) -> None:
        try:
            sketches = self._sketches(axes, _SIZES[:2])
            self._record_resized(axes, _SIZES[2], ("export", sketches, _SIZES, name))
        except Exception as error:
            if not isinstance(error, OSError):
                error.add_note(f"To leave {name!r} free, the network must take the sizes {_SIZES}.")
            raise

    def _sketches(self, axes: _Axes, sizes: tuple[int, ...]) -> list[Tensor]:
        """One for each size, or none if they disagree."""
        sketches: list[Tensor] = []
        for count, size in enumerate(sizes, 1):
            sketch = self._record_resized(axes, size, ("sketch", sketches, sizes[:count], ""))
            if sketch is None:
                return []
            sketches.append(sketch)
        return sketches

    def _record_resized(self, axes: _Axes, size: int, closing: _Closing) -> Tensor | None:
        """As `_record`, and it undoes what the network changes in Python."""
        resized = [
            engine.lazy_full(
                [size if (at, axis) in axes else own for axis, own in enumerate(x.shape)],
                0,
                x.dtype,
            )
            for at, x in enumerate(self.inputs)
        ]
        survey = Survey([self._net], ())
        recording = Recording(survey, [self._net])
        try:
            return self._record(partial(recording.run, kwargs={}), "open_sketch", resized, closing)
        finally:
            recording.restore_attributes()
            survey.restore()

    def _record(
        self, run: Callable[..., Any], opening: str, inputs: list[Tensor], closing: _Closing
    ) -> Tensor | None:
        """Runs the network between two services of the engine, and gives the second's answer."""
        results: list[Tensor] = []
        outer = _services.call("open_recordings")
        try:
            stand_ins = _services.call(opening, inputs)
            result = run(self._net, map_tensors(lambda _: stand_ins, self._arguments))
            signature = json.dumps({"inputs": self._nesting, "results": nesting(result, results)})
            if not results and self._path.endswith(".onnx"):
                raise ValueError("For 'export', an ONNX model must give at least one tensor.")
            service, *last = closing
            details = results, self._path, signature, self._frozen, *self._names, *last
            sketch: Tensor | None = _services.call(service, *details)
        except BaseException:
            _services.call("drop_recording", outer)
            raise
        return sketch
