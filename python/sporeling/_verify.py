"""`verify`: whether a sharded call gives what one device gives."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from sporeling import _checks, _display, _glue, _native, _processes, _state, context, ops
from sporeling._compile import GraphCache
from sporeling._native import Program, Tensor
from sporeling._structure import flatten, rebuild
from sporeling.common.parameter import Parameter

_FLOATS = ("difference", "allowed", "sharded", "one_device")


class Verification:
    """The verdict of `verify`. It prints as a report, and is true if `ok` is."""

    def __init__(self, verdict: str) -> None:
        self._verdict = verdict

    @property
    def ok(self) -> bool:
        """Whether every operator, output, gradient and updated tensor agrees."""
        return bool(self.to_dict()["ok"])

    @property
    def first_difference(self) -> dict[str, Any] | None:
        """The first operator that differs: its `operator`, `source`, `ranks` and `cause`."""
        first: dict[str, Any] | None = self.to_dict()["first_difference"]
        return first

    def to_dict(self) -> dict[str, Any]:
        """The verdict as plain data, with a row in `tensors` for each tensor that was compared."""
        import json

        return dict(json.loads(self._verdict, object_hook=_with_floats))

    def __bool__(self) -> bool:
        return self.ok

    def __repr__(self) -> str:
        return self._picture().text

    _repr_html_ = _display.repr_html
    _repr_mimebundle_ = _display.repr_mimebundle

    def _picture(self) -> _display.Picture:
        from sporeling._display import verdict

        return verdict.draw(self.to_dict())


def verify(
    net: Callable[..., Any],
    /,
    *inputs: Any,
    rtol: float | None = None,
    atol: float = 0.0,
    **kwargs: Any,
) -> Verification:
    """Runs `net(*inputs)` on the ranks and on one device, compares the two, and changes nothing.

    Args:
        rtol: the difference allowed, as a share of a tensor's largest element, or of the largest
            change where a tensor is updated. By default it follows the dtype: 1e-4 for float32.
        atol: a difference that is allowed on top of that.
    """
    import json

    if not callable(net):
        raise _checks.wrong_type("verify", "net", "a Cell or a function", net)
    for name, bound in ("rtol", 0.0 if rtol is None else rtol), ("atol", atol):
        if not 0 <= _checks.number("verify", name, bound) < float("inf"):
            raise ValueError(f"For 'verify', '{name}' must be finite and at least 0, not {bound}.")
    if _processes.job is not None:
        raise RuntimeError("For 'verify', the ranks must be virtual; run it without a launcher.")
    mode = context.get_auto_parallel_context("parallel_mode")
    if mode in _REFUSALS:
        raise RuntimeError(f"For 'verify', {_REFUSALS[mode]}.")
    tensors: list[Tensor] = []
    structure = flatten((inputs, kwargs), tensors, kept=Parameter)
    single = sharded = GraphCache(net).plan(inputs, kwargs)
    _note_equal_batches(tensors)
    joined = tensors
    if mode == context.ParallelMode.DATA_PARALLEL:
        joined = [_all_batches(tensor) for tensor in tensors]
        single = _on_one_device(net, *rebuild(structure, iter(joined)))
    options = json.dumps({"rtol": rtol, "atol": atol})
    return Verification(sharded.verify(tensors + joined, single, options))


_REFUSALS = {
    context.ParallelMode.STAND_ALONE: (
        "nothing is sharded; choose a 'parallel_mode' with set_auto_parallel_context"
    ),
    context.ParallelMode.HYBRID_PARALLEL: (
        "a hybrid_parallel program has no twin on one device, since it is written for one "
        "rank's shapes; write it with whole shapes and 'shard' it in semi_auto_parallel"
    ),
}


def _note_equal_batches(tensors: list[Tensor]) -> None:
    batches = [tensor for tensor in tensors if tensor.ndim > 0]
    setting = context.get_auto_parallel_context
    is_own = not setting("full_batch") and setting("device_num") > setting("pipeline_stages")
    if is_own and batches and not any(map(_native.differs_by_rank, batches)):
        _glue.note(
            "'verify' was given one batch for all ranks, which hides faults in how their batches "
            "are joined. Take it from a dataset with num_shards."
        )


def _all_batches(batch: Tensor) -> Tensor:
    if batch.ndim == 0:
        return batch
    ranks = context.get_auto_parallel_context("device_num")
    own = _native.slices(batch) if _native.differs_by_rank(batch) else [batch] * ranks
    joined: Tensor = ops.concat(own)
    return joined


def _on_one_device(net: Callable[..., Any], args: Any, kwargs: dict[str, Any]) -> Program:
    settings = context._parallel
    values, given = settings.values, settings.given

    def restore() -> None:
        _state.thread.joined_ranks = 1
        settings.values, settings.given = values, given
        context._change(settings, {})

    try:
        context._change(settings, None)
        # Its micro-batches must hold the rows that the ranks' micro-batches hold together.
        context._change(settings, {"grad_accumulation_step": values["grad_accumulation_step"]})
        _state.thread.joined_ranks = values["device_num"]
        return GraphCache(net).plan(args, kwargs)
    finally:
        try:
            restore()
        except KeyboardInterrupt:
            restore()
            raise


def _with_floats(record: dict[str, Any]) -> dict[str, Any]:
    return record | {key: float(record[key]) for key in _FLOATS if record.get(key) is not None}
