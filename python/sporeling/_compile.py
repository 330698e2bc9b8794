"""The graph cache: which compiled form of a Python function a call may replay.

The engine keys graphs by shapes, dtypes and the context. This module adds what only Python can
see: the arguments that are not tensors, and the state that the function reads.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Hashable, Iterable, Iterator
from functools import partial
from types import MethodType
from typing import TYPE_CHECKING, Any, NamedTuple

from sporeling import _compile_files, _dump, _glue, _native, _services, _state, context
from sporeling._compile_history import Compilation, engine_history, signature_change
from sporeling._compile_print import Line, Printer
from sporeling._compile_probes import ArgumentCopies, Probe
from sporeling._compile_survey import Survey
from sporeling._compile_trace import Recording, refuse_replay, users_line
from sporeling._native import Program, Tensor
from sporeling._state import DUMP_VARIABLE, environment
from sporeling._structure import Structure, flatten, objects_in, rebuild
from sporeling.common.parameter import Parameter

if TYPE_CHECKING:
    from sporeling.nn.cell import Cell

_MAX_SIGNATURES = 64
_MAX_VARIANTS = 8
_MAX_HISTORY = 100
_MAX_WRITTEN = 4096
# After this many new variants in a row, one is compiled only when it comes up a second time.
_MAX_MISSES = 16
_RUNS_EAGERLY = "runs eagerly"

_Arguments = tuple[Any, ...]


class _Ran(NamedTuple):
    """Stands for the structure of a result that was computed eagerly."""

    result: Any
    copies: ArgumentCopies


class _Printing(NamedTuple):
    """The structure of a result, which is followed by the tensors that the lines print."""

    structure: Structure
    lines: list[Line]


class GraphCache:
    """The compiled forms of one function."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function
        owner = function.__self__ if isinstance(function, MethodType) else function
        self.cell: Cell | None = owner if hasattr(owner, "_cells") else None  # type: ignore[assignment]
        self.written: dict[Hashable, Probe] = {}  # State that the function itself changes.
        self.filled: dict[Hashable, Probe] = {}  # What its last trace set for the first time.
        # By signature, most recently used first. A signature is the count of arguments where all
        # are positional tensors, and else their structure.
        self._variants: dict[Hashable, list[_Variant]] = {}
        self.latest: Program | None = None  # The program that was compiled last.
        self.latest_signature: Any = 0
        self.ready: _Variant | None = None  # What a cell's native call may replay by itself.
        self._past: deque[tuple[int, Compilation]] = deque(maxlen=_MAX_HISTORY)
        self._misses = 0
        self._notes: set[str] = set()

    def call(self, args: _Arguments, kwargs: dict[str, Any]) -> Any:
        # The common case calls no other Python function.
        if (_state.dump or DUMP_VARIABLE in environment) and _dump.is_due():
            call = partial(self.call, args, kwargs)
            weights = () if self.cell is None else self.cell.get_parameters()
            return _dump.iterate(self, call, (args, kwargs), weights, is_eager=False)
        signature: Hashable = len(args)
        tensors = args
        for argument in args:
            if type(argument) is not Tensor:
                signature, tensors = _split(args, kwargs)
                break
        else:
            if kwargs:
                signature, tensors = _split(args, kwargs)
        variants = self._variants.get(signature)
        if (
            variants
            and (variant := variants[0]).epoch == _state.epoch
            and (not variant.probes or variant.probes_pass())
        ):
            self._misses = 0
        else:
            variant = self._select(signature)
            if self._misses > _MAX_MISSES and not _state.sharded:
                variant.epoch = None
                reason = f"an argument or attribute changes on every call ({users_line()})"
                return self._put_off(variant, f"{reason}; pass it as a Tensor", args, kwargs)
        if _state.hooked and any(id(tensor) in _state.hooked for tensor in tensors):
            return self._put_off(variant, f"an argument has a hook ({users_line()})", args, kwargs)
        try:
            given = variant.compiled.call(tensors, variant.trace, self._compiled)
        except BaseException:
            variant.has_printed = False
            raise
        if type(given) is not tuple:
            self.ready = variant if type(signature) is int else None
            return given
        outputs, structure = given
        if type(structure) is _Ran:
            if _RUNS_EAGERLY not in self._notes:
                obstacles = [entry.eager for _, entry in variant.history() if entry.eager]
                if obstacles:
                    self.note(_RUNS_EAGERLY, obstacles[-1])
            structure.copies.write_back(args, kwargs)
            return structure.result
        remaining = iter(outputs)
        if type(structure) is not _Printing:
            return rebuild(structure, remaining)
        result = rebuild(structure.structure, remaining)
        has_printed, variant.has_printed = variant.has_printed, False
        for line in () if has_printed else structure.lines:
            line.show(remaining)
        return result

    def compile(self, args: _Arguments, kwargs: dict[str, Any], global_shapes: bool = True) -> bool:
        """Compiles without running, and says whether the program is new."""
        signature, tensors = _split(args, kwargs)
        program, is_new = self._compile_only(
            self._select(signature), tensors, global_shapes=global_shapes
        )
        if is_new:
            self._compiled(program)
        _services.ask(program, "cut_parameters")
        return is_new

    def plan(self, args: _Arguments, kwargs: dict[str, Any]) -> Program:
        """The program that this call would run. The cache does not keep it."""
        signature, tensors = _split(args, kwargs)
        return self._compile_only(_Variant(self, signature), tensors, global_shapes=False)[0]

    def run(self, recording: Recording, args: _Arguments, kwargs: dict[str, Any]) -> Any:
        """Runs the function itself, as a part of `recording`."""
        if self.cell is None:
            return self.function(*args, **kwargs)
        return recording.call_cell(self.cell, self.function, args, kwargs)

    def note(self, fact: str, detail: str | None) -> None:
        if fact not in self._notes:
            self._notes.add(fact)
            _glue.note(f"{self._name()} {fact}: {detail}.")

    def history(self) -> list[tuple[int, Compilation]]:
        """The calls that could not be replayed, with numbers that grow over time."""
        kept = (variant for variants in self._variants.values() for variant in variants)
        return sorted([*self._past, *(entry for v in kept for entry in v.history())])[
            -_MAX_HISTORY:
        ]

    def stop_tracing(self) -> None:
        """A function that changes its own attributes has fallen back, as each variant would."""
        self._misses = _MAX_MISSES

    def _put_off(
        self, variant: _Variant, why: str, args: _Arguments, kwargs: dict[str, Any]
    ) -> Any:
        """Runs the function eagerly, for a reason that the engine does not know."""
        if _state.sharded:
            raise RuntimeError(f"{self._name()} cannot be compiled: {why}.")
        if not self._past or self._past[-1][1].eager != why:
            now = _services.ask(variant.compiled, "history")["now"]
            self._past.append((now, Compilation(variant.reason, users_line(), 0, 0, why)))
        self.note(_RUNS_EAGERLY, why)
        return self._run_eagerly(args, kwargs)

    def _select(self, signature: Hashable) -> _Variant:
        self.ready, latest = None, next(reversed(self._variants), None)
        variants = self._variants.pop(signature, [])
        self._variants[signature] = variants
        if len(self._variants) > _MAX_SIGNATURES:
            self._forget(self._variants.pop(next(iter(self._variants))))
        surveys: dict[tuple[int, ...], Survey] = {}
        for variant in variants:
            roots = tuple(map(id, variant.roots))
            if roots not in surveys:
                surveys[roots] = Survey(variant.roots, self.written)
            if not variant.is_spent and surveys[roots].marks == variant.survey.marks:
                variant.adopt(surveys[roots])
                variants.remove(variant)
                self._misses = 0
                break
        else:
            self._misses += 1
            # A variant that is not traced cannot find the cells it reaches by itself.
            is_put_off = variants and self._misses > _MAX_MISSES
            variant = _Variant(self, signature, variants[0].roots if is_put_off else ())
            if variants:
                change = variants[0].survey.change_to(variants[0].roots)
                variant.reason = change or "the last call changed what it reads"
            elif latest is not None and latest != signature:
                variant.reason = signature_change(latest, signature)
        kept = [other for other in variants if not other.is_spent][: _MAX_VARIANTS - 1]
        self._forget(other for other in variants if other not in kept)
        variants[:] = [variant, *kept]
        return variant

    def _forget(self, variants: Iterable[_Variant]) -> None:
        self._past.extend(entry for v in variants if v.was_called for entry in v.history())

    def _compile_only(
        self, variant: _Variant, tensors: _Arguments, *, global_shapes: bool
    ) -> tuple[Program, bool]:
        return variant.compiled.compile(
            [*tensors], partial(variant.trace, runs=False), global_shapes
        )

    def _run_eagerly(self, args: _Arguments, kwargs: dict[str, Any]) -> Any:
        recording = Recording(None, [])
        return recording.run(self.run, (recording, args, kwargs), {})

    def _compiled(self, program: Program) -> None:
        self.latest = program
        if self.cell is not None:
            # The last three fields are MindSpore's: field size, uniform split, optimizer group.
            vars(self.cell)["_parameter_layouts"] = {
                name: (*layout, 0, True, "")
                for name, layout in _services.ask(program, "parameter_layouts").items()
            }
        _compile_files.save_graphs(program)
        if _state.sharded:
            _compile_files.save_strategies(program)

    def _name(self) -> str:
        owner = getattr(self.function, "__self__", None)
        named = owner if hasattr(type(owner), "_own_graphs") else self.function
        return repr(getattr(named, "__name__", type(named).__name__))


class _Variant:
    """The graphs of a function for one signature and one state of what it reads."""

    def __init__(
        self, cache: GraphCache, signature: Hashable, roots: Iterable[object] = ()
    ) -> None:
        self._cache, self._signature = cache, signature
        self.compiled = _native.Compiled()
        self.reason = "first call"
        self.is_spent = self.was_called = False
        self.has_printed = False  # Whether the call in progress printed while it was traced.
        arguments = () if isinstance(signature, int) else objects_in(signature)
        self.roots = [*roots] or [cache.function, *arguments]
        self.adopt(Survey(self.roots, cache.written))

    def adopt(self, survey: Survey) -> None:
        self.survey = survey
        self.probes = [probe.is_unchanged for probe in survey.probes.values()]
        self.epoch = None if self.is_spent else _state.epoch

    def probes_pass(self) -> bool:
        for is_unchanged in self.probes:  # noqa: SIM110 - A generator would double the cost.
            if not is_unchanged():
                return False
        return True

    def history(self) -> Iterator[tuple[int, Compilation]]:
        return engine_history(self.compiled, self._signature, self.reason)

    def trace(self, tensors: list[Tensor], runs: bool = True) -> tuple[list[Tensor], Structure]:
        """Runs the function for the engine. Unless the call `runs`, its changes are undone."""
        cache, self.was_called = self._cache, True
        cache.latest_signature = self._signature
        if isinstance(self._signature, int):
            args, kwargs = tuple(tensors), {}
        else:
            args, kwargs = rebuild(self._signature, iter(tensors))
        copies = ArgumentCopies(args, kwargs)
        if not _native.is_tracing():
            return [], _Ran(cache._run_eagerly(args, kwargs), copies)
        if self.epoch != _state.epoch or not self.probes_pass():
            self.adopt(Survey(self.roots, cache.written))
        survey, epoch = self.survey, _state.epoch
        for source in survey.sources:
            source.before = source.state()
        settings = _settings()
        printer = Printer(at_once=runs and not _state.sharded)
        recording = Recording(survey, self.roots, printer)
        try:
            with printer:
                result = recording.run(cache.run, (recording, args, kwargs), {})
            if _settings() != settings:
                refuse_replay("changes the context")
            outputs, structure = _replayable(result, survey, copies)
        except Exception:
            if runs and not printer.at_once:
                printer.show_texts()
            raise
        finally:
            self._take_stock(recording, epoch, runs)
        if not _native.is_tracing():
            return [], _Ran(result, copies)
        if printer.lines:
            self.has_printed = printer.at_once
            return outputs + printer.tensors, _Printing(structure, printer.lines)
        return outputs, structure

    def _take_stock(self, recording: Recording, epoch: int, runs: bool) -> None:
        """Stops probing what the function overwrites, since each trace would undo the last."""
        cache, survey = self._cache, self.survey
        # A tensor may be stored only once, as in a cache, so the next call is looked at anew.
        stores = survey.stored_tensors()
        self.is_spent |= recording.changed_attributes() or bool(stores)
        changes = [*survey.changes()]
        if len(cache.written) > _MAX_WRITTEN:
            cache.written.clear()
        filled_before, cache.filled = cache.filled, {}
        for probe, keys in changes:
            is_new = probe.was_filled() and keys[0] not in filled_before
            if probe not in stores:
                (cache.filled if is_new else cache.written).update(dict.fromkeys(keys, probe))
        if not runs:
            recording.restore_attributes()
            survey.restore()
        elif _native.is_tracing():
            facts = [f"changes {probe.description}" for probe, _ in changes]
            facts += [source.use for source in survey.sources if source.state() != source.before]
            for fact in facts:
                cache.note(fact, f"that happens only while it is traced ({users_line()})")
        elif self.is_spent:
            cache.stop_tracing()
        now = Survey(self.roots, cache.written) if changes or epoch != _state.epoch else survey
        # It may have changed a primitive or a parameter, which its next call would then see.
        self.is_spent |= runs and not changes and now.marks != survey.marks
        self.adopt(now)


def _settings() -> tuple[object, ...]:
    return context.get_context("device_target"), _state.compiles, _state.sharded


def _replayable(result: Any, survey: Survey, copies: ArgumentCopies) -> tuple[list[Tensor], Any]:
    """The tensors and the structure of `result`. Ends the trace if a replay would be wrong."""
    outputs: list[Tensor] = []
    structure = flatten(result, outputs, kept=Parameter)
    if any(isinstance(x, Parameter) and x not in survey for x in objects_in(structure)):
        structure = flatten(result, outputs := [])
    for value in objects_in(structure):
        if value not in survey:
            refuse_replay(f"returns an object of type {type(value).__name__}")
    if copies.have_changed():
        refuse_replay("changes a list, a dict or an array among its arguments")
    for probe in survey.stored_tensors():
        refuse_replay(f"stores a tensor in {probe.description}")
    return outputs, structure


def _split(args: _Arguments, kwargs: dict[str, Any]) -> tuple[Hashable, _Arguments]:
    tensors: list[Tensor] = []
    # The function may also reach a parameter through its cell, and must meet one object both ways.
    signature: Hashable = flatten((args, kwargs), tensors, kept=Parameter)
    if not kwargs and all(isinstance(a, Tensor) and not isinstance(a, Parameter) for a in args):
        signature = len(args)
    return signature, tuple(tensors)


class Jitted:
    """A function, method or cell that is compiled when it is called."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.__wrapped__ = function
        self.__doc__ = function.__doc__
        self._graphs = GraphCache(function)

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        recording = _state.thread.recording
        if recording is None:
            return self._graphs.call(args, kwargs)
        recording.watch(self)
        return self._graphs.run(recording, args, kwargs)

    def __get__(self, instance: Any, owner: type | None = None) -> Callable[..., Any]:
        if instance is None:
            return self
        # A cell keeps the graphs of its methods, so that they are freed with it.
        bound: dict[Jitted, Jitted] | None = getattr(instance, "_jitted_methods", None)
        if bound is None:
            return MethodType(self, instance)
        if self not in bound:
            bound[self] = Jitted(MethodType(self.__wrapped__, instance))
        return bound[self]

    def __getattr__(self, name: str) -> Any:
        return getattr(self.__wrapped__, name)

    def __setattr__(self, name: str, value: object) -> None:
        if name in ("__wrapped__", "__doc__", "_graphs"):
            super().__setattr__(name, value)
        else:
            setattr(self.__wrapped__, name, value)

    def __reduce__(self) -> tuple[Any, ...]:
        return Jitted, (self.__wrapped__,)

    def __repr__(self) -> str:
        return f"jit({self.__wrapped__!r})"

    def _own_graphs(self) -> list[GraphCache | None]:
        return [self._graphs]

    def _traced_state(self) -> object:
        return self.__wrapped__
