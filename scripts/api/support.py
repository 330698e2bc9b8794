"""docs/support.md: every public name, and the arguments that have no effect or are refused."""

import ast
import dis
import inspect
import textwrap
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache
from types import FunctionType, ModuleType

import sporeling as ms
from api.names import exports, members, public_modules
from sporeling.common import api
from sporeling.dataset import _arguments
from sporeling.ops._classes import TablePrimitive

_INTRODUCTION = """\
# What is supported

`sporeling run scripts/describe_api.py` writes this page from the code. A name that is not here
raises an error that says so and suggests the nearest one. [The context](context.md) lists its own
keys, and [Differences](differences.md) has the calls whose results are not MindSpore's.
"""
# A name is listed under the first of these that has it, and else under the shortest path.
_MAIN = "nn ops train amp dataset dataset.transforms dataset.vision dataset.text numpy mint"
_CLASSES = ms.Tensor, ms.Parameter, ms.nn.Cell, ms.ops.Primitive, ms.dataset.Dataset, ms.Model
# These arrive as `**options`.
_OPTIONS = {"jit": api._TUNING_OPTIONS}
_OPTIONS |= dict.fromkeys(("Dataset.batch", "Dataset.map"), _arguments.TUNING)


def page() -> str:
    idle, ignored, refused = [], defaultdict(set), defaultdict(set)
    for label, function, doc in callables():
        if (doc or "").startswith("Has no effect"):
            idle.append(label)
        elif function is not None:
            for argument in _without_effect(function):
                ignored[argument].add(label)
            for argument in _refused(function):
                refused[argument].add(label)
    for label, options in _OPTIONS.items():
        for argument in options:
            ignored[argument].add(label)
    sections = [
        _INTRODUCTION,
        "## Accepted without effect\n\nThese cannot change a result here.\n",
        _table(ignored),
        "These calls have no effect as a whole:\n",
        _listed(idle),
        "## Refused\n",
        "These raise `NotImplementedError`, with their name, for at least some values.\n",
        _table(refused),
        "## Names\n\nOne that has several paths is listed once.\n",
    ]
    for module, names in _by_module().items():
        sections += [f"### `{module.__name__.replace('sporeling', 'mindspore')}`\n", _listed(names)]
    for kind in _CLASSES:
        own = members(kind).keys() - members(kind.__base__).keys()
        sections += [f"### Members of `{kind.__name__}`\n", _listed(own)]
    return "\n".join(sections)


@cache
def _by_module() -> dict[ModuleType, dict[str, object]]:
    main = [f"sporeling.{name}" for name in _MAIN.split()]

    def precedence(module: ModuleType) -> tuple[int, int, str]:
        name = module.__name__
        return main.index(name) if name in main else len(main), name.count("."), name

    found, seen = {}, set()
    for module in sorted(public_modules(), key=precedence):
        # These two repeat names of `ops`, and their users look for them here.
        is_whole = module.__name__ in ("sporeling.numpy", "sporeling.mint")
        names = {
            name: value
            for name, value in exports(module).items()
            if (is_whole or (name, id(value)) not in seen) and not inspect.ismodule(value)
        }
        seen |= {(name, id(value)) for name, value in names.items()}
        if names:
            found[module] = names
    return dict(sorted(found.items(), key=lambda item: item[0].__name__))


def callables() -> Iterator[tuple[str, FunctionType | None, str | None]]:
    """Each public class, function and method: its label, its Python code, and its docstring."""
    seen = set()
    kinds = {kind: kind.__name__ for kind in _CLASSES}
    for module, names in _by_module().items():
        prefix = module.__name__.removeprefix("sporeling").removeprefix(".")
        for name, value in names.items():
            label = f"{prefix}.{name}".removeprefix(".")
            if inspect.isclass(value):
                kinds.setdefault(value, name)
                yield label, _python(_constructor(value)), value.__doc__
            elif inspect.isroutine(value):
                yield label, _python(value), value.__doc__
    for kind, label in sorted(kinds.items(), key=lambda item: len(item[0].__mro__)):
        for name, member in members(kind).items():
            if (name, id(member)) not in seen and inspect.isroutine(member) and name != "construct":
                seen.add((name, id(member)))
                yield f"{label}.{name}", _python(member), inspect.getdoc(getattr(kind, name))


def _constructor(kind: type) -> object:
    return kind._row.body if issubclass(kind, TablePrimitive) else kind.__init__


def _python(function: object) -> FunctionType | None:
    function = inspect.unwrap(function)
    is_ours = inspect.isfunction(function) and function.__module__.startswith("sporeling")
    return function if is_ours else None


def _without_effect(function: FunctionType) -> Iterator[str]:
    code, read = function.__code__, _read_by(function)
    if function is ms.Parameter.__init__:
        read |= _read_by(ms.Parameter.__new__)
    # One that reads nothing is there to be overridden.
    is_judged = bool(read - {"self"}) or function.__name__ == "__init__"
    # One with a signature from elsewhere takes its arguments together.
    is_judged &= "__signature__" not in vars(function)
    is_judged &= "locals" not in code.co_names and not function.__name__.startswith("infer_")
    for name, parameter in inspect.signature(function).parameters.items():
        annotation = str(parameter.annotation)
        is_unread = is_judged and name not in read and name not in ("self", "cls", "run_context")
        is_unread &= parameter.kind is not parameter.VAR_POSITIONAL
        if is_unread or "NoEffect" in annotation or "no effect" in annotation:
            yield str(parameter).partition(":")[0].partition("=")[0]


def _read_by(function: FunctionType) -> set[str]:
    read = set(function.__code__.co_cellvars)
    for step in dis.get_instructions(function):
        if "LOAD_FAST" in step.opname:
            read |= set(step.argval) if isinstance(step.argval, tuple) else {step.argval}
    return read


def _refused(function: FunctionType) -> set[str]:
    parameters = inspect.signature(function).parameters
    only_none = {name for name, each in parameters.items() if each.annotation in ("None", None)}
    return only_none | (_refusals(function, 3) & parameters.keys())


@cache
def _refusals(function: FunctionType, depth: int) -> set[str]:
    """The names that `unsupported` is given, here or in the helpers and initializers called."""
    found, used = set(), function.__code__.co_names
    if "unsupported" in used:
        for node in ast.walk(ast.parse(textwrap.dedent(inspect.getsource(function.__code__)))):
            if isinstance(node, ast.Call) and ast.unparse(node.func).endswith("unsupported"):
                found |= {each.value for each in node.args[1:2] if isinstance(each, ast.Constant)}
    reached = [function.__globals__.get(name) for name in used]
    reached += [vars(each).get(name) for each in reached if inspect.ismodule(each) for name in used]
    if "__class__" in function.__code__.co_freevars:
        owner = function.__closure__[function.__code__.co_freevars.index("__class__")].cell_contents
        reached.append(getattr(owner.__base__, function.__name__, None))
    for helper in filter(None, map(_python, filter(inspect.isfunction, reached))) if depth else ():
        found |= _refusals(helper, depth - 1)
    return found


def _listed(names: Iterable[str]) -> str:
    ordered = sorted(set(names), key=lambda name: (not name[0].isupper(), name.lower(), name))
    return textwrap.fill(" ".join(f"`{name}`" for name in ordered), 100) + "\n"


def _table(owners: dict[str, set[str]]) -> str:
    rows = [
        f"| `{argument}` | {' '.join(f'`{label}`' for label in sorted(labels))} |"
        for argument, labels in sorted(owners.items())
    ]
    return "\n".join(["| Argument | Of |", "|---|---|", *rows, ""])
