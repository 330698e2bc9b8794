"""The graph cache: which compiled form of a Python function a call may replay.

The engine keys graphs by shapes, dtypes and the context. This module adds what only Python can
see: the arguments that are not tensors, and the state that the function reads.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable
from functools import partial
from types import MethodType
from typing import TYPE_CHECKING, Any

from sporeling import _compile_files, _dump, _glue, _native, _services, _state
from sporeling._compile_survey import Probe, Survey
from sporeling._compile_trace import Recording, Untraceable, refuse_replay, users_line
from sporeling._native import Program, Tensor
from sporeling._state import DUMP_VARIABLE, environment
from sporeling._structure import Structure, flatten, objects_in, rebuild
from sporeling.common.parameter import Parameter

if TYPE_CHECKING:
    from sporeling.nn.cell import Cell

_MAX_SIGNATURES = 64
_MAX_VARIANTS = 8
# After this many new variants in a row, one is compiled only when it comes up a second time.
_MAX_MISSES = 16
_RUNS_EAGERLY = "runs eagerly"

_Arguments = tuple[Any, ...]


class GraphCache:
    """The compiled forms of one function."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function
        owner = function.__self__ if isinstance(function, MethodType) else function
        self.cell: Cell | None = owner if hasattr(owner, "_cells") else None  # type: ignore[assignment]
        self.written: dict[Hashable, Probe] = {}  # State that the function itself changes.
        # By signature, most recently used first. A signature is the count of arguments where all
        # are positional tensors, and else their structure.
        self._variants: dict[Hashable, list[_Variant]] = {}
        self.latest: Program | None = None  # The program that was compiled last.
        self.latest_signature: Any = 0
        self._misses = 0
        self._notes: set[str] = set()

    def call(self, args: _Arguments, kwargs: dict[str, Any]) -> Any:
        # Every replay passes through here, so the common case calls no other Python function.
        if (_state.dump or DUMP_VARIABLE in environment) and _dump.is_due():
            call = partial(self.call, args, kwargs)
            weights = () if self.cell is None else self.cell.get_parameters()
            return _dump.iterate(self, call, (args, kwargs), weights, is_eager=False)
        signature: Hashable = len(args)
        tensors = [*args]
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
                reason = "an argument that is not a tensor, or an attribute, changes on every call"
                self.note(_RUNS_EAGERLY, f"{reason} ({users_line()}); pass it as a Tensor")
                return self._run_eagerly(args, kwargs)
        if variant.obstacle is None:
            try:
                outputs, structure = variant.compiled.call(tensors, variant.trace, self._compiled)
            except Untraceable as obstacle:
                variant.obstacle = str(obstacle)
            else:
                return outputs[0] if structure is None else rebuild(structure, iter(outputs))
        if _state.sharded:
            raise self._refusal(variant.obstacle)
        self.note(_RUNS_EAGERLY, variant.obstacle)
        return self._run_eagerly(args, kwargs)

    def compile(self, args: _Arguments, kwargs: dict[str, Any], global_shapes: bool = True) -> bool:
        """Compiles without running, and says whether the program is new."""
        signature, tensors = _split(args, kwargs)
        program, is_new = self._compile_only(
            self._select(signature), tensors, global_shapes=global_shapes
        )
        if is_new:
            self._compiled(program)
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

    def stop_tracing(self) -> None:
        """The engine has fallen back and said so. Each new variant would say it again."""
        self._misses = _MAX_MISSES
        self._notes.add(_RUNS_EAGERLY)

    def _select(self, signature: Hashable) -> _Variant:
        variants = self._variants.pop(signature, [])
        self._variants[signature] = variants
        if len(self._variants) > _MAX_SIGNATURES:
            del self._variants[next(iter(self._variants))]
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
        variants[:] = [variant, *(other for other in variants if not other.is_spent)]
        del variants[_MAX_VARIANTS:]
        return variant

    def _compile_only(
        self, variant: _Variant, tensors: list[Tensor], *, global_shapes: bool
    ) -> tuple[Program, bool]:
        def trace(stand_ins: list[Tensor]) -> tuple[list[Tensor], Structure]:
            return variant.trace(stand_ins, keeps_changes=False)

        try:
            return variant.compiled.compile(tensors, trace, global_shapes)
        except Untraceable as obstacle:
            raise self._refusal(str(obstacle)) from None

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
            _services.ask(program, "save_files")

    def _refusal(self, obstacle: str | None) -> RuntimeError:
        return RuntimeError(f"{self._name()} cannot be compiled: {obstacle}.")

    def _name(self) -> str:
        named = self.function if self.cell is None else self.cell
        return repr(getattr(named, "__name__", type(named).__name__))


class _Variant:
    """The graphs of a function for one signature and one state of what it reads."""

    def __init__(
        self, cache: GraphCache, signature: Hashable, roots: Iterable[object] = ()
    ) -> None:
        self._cache, self._signature = cache, signature
        self.compiled = _native.Compiled()
        self.obstacle: str | None = None
        self.is_spent = False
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

    def trace(
        self, tensors: list[Tensor], keeps_changes: bool = True
    ) -> tuple[list[Tensor], Structure]:
        cache = self._cache
        cache.latest_signature = self._signature
        if isinstance(self._signature, int):
            args, kwargs = tuple(tensors), {}
        else:
            args, kwargs = rebuild(self._signature, iter(tensors))
        outputs: list[Tensor] = []
        if not _native.is_tracing():
            return outputs, flatten(cache._run_eagerly(args, kwargs), outputs)
        survey = Survey(self.roots, cache.written)
        recording = Recording(survey, self.roots)
        try:
            structure = flatten(recording.run(cache.run, (recording, args, kwargs), {}), outputs)
            for result in objects_in(structure):
                if result not in survey:
                    refuse_replay(f"it returns an object of type {type(result).__name__}")
        except Untraceable:
            keeps_changes = False
            raise
        finally:
            self.is_spent |= recording.changed_attributes()
            self._excuse_own_writes(survey, keeps_changes)
            if not keeps_changes:
                recording.restore_attributes()
                survey.restore()
            elif self.is_spent and not _native.is_tracing():
                cache.stop_tracing()
            self.adopt(Survey(self.roots, cache.written))
        return outputs, structure

    def _excuse_own_writes(self, before: Survey, keeps_changes: bool) -> None:
        """Stops probing what the function changed, since each trace would undo the last."""
        for probe, keys in before.changes():
            self._cache.written.update(dict.fromkeys(keys, probe))
            if keeps_changes and _native.is_tracing():
                detail = f"that happens only while it is traced ({users_line()})"
                self._cache.note(f"changes {probe.description}", detail)


def _split(args: _Arguments, kwargs: dict[str, Any]) -> tuple[Hashable, list[Tensor]]:
    tensors: list[Tensor] = []
    # The function may also reach a parameter through its cell, and must meet one object both ways.
    signature: Hashable = flatten((args, kwargs), tensors, kept=Parameter)
    if not kwargs and all(isinstance(a, Tensor) and not isinstance(a, Parameter) for a in args):
        signature = len(args)
    return signature, tensors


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

    def _traced_state(self) -> object:
        return self.__wrapped__
