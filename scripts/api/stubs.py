"""Type stubs for the names that are made at run time, which editors cannot see in the source.

A module gets a stub if it only gathers names and some of them have no `def` or `class`. A module
that defines classes gets none, since a stub would hide that code from the type checker.
"""

import ast
import builtins
import inspect
import subprocess
import sys
import textwrap
import types
import typing
from collections import defaultdict
from collections.abc import Callable, Iterable
from pathlib import Path
from types import ModuleType

from api.names import PACKAGE, declaration, exports, members, public_modules, statements
from sporeling import Tensor, _native
from sporeling.ops._classes import TablePrimitive

HEADER = "# Written by scripts/describe_api.py. Do not edit.\n"
# A method may take the name of a built-in, and an operator may return what its base class does not.
_PRAGMAS = '# ruff: noqa\n# mypy: disable-error-code="override"\n'
_ATTACHED_PROTOCOLS = ("__array__", "__round__")


def files() -> dict[Path, str]:
    """Each stub's text, by its path below `python/`."""
    homes: dict[int, tuple[str, str]] = {}
    stubbed: set[ModuleType] = set()
    texts = {Path("sporeling/_tensor_methods.pyi"): _tensor_methods()}
    # A name is written out in the first module that has it, and imported from there by the rest.
    for module in sorted(public_modules(), key=_precedence):
        if _needs_stub(module, stubbed):
            stubbed.add(module)
            path = Path(module.__file__).relative_to(PACKAGE.parent).with_suffix(".pyi")
            texts[path] = _module_stub(module, homes)
    return {path: _formatted(text) for path, text in texts.items()}


def _precedence(module: ModuleType) -> tuple[bool, int, str]:
    name = module.__name__
    return not name.startswith("sporeling.ops."), -name.count("."), name


def _is_described(module: ModuleType, name: str, value: object) -> bool:
    statement = declaration(module, name)[2]
    is_alias = isinstance(getattr(statement, "value", None), ast.Attribute)
    if (inspect.isfunction(value) or inspect.isclass(value)) and not is_alias:
        return isinstance(statement, ast.FunctionDef | ast.ClassDef | ast.Pass)
    return statement is not None or inspect.ismodule(value)


def _needs_stub(module: ModuleType, stubbed: set[ModuleType]) -> bool:
    if any(isinstance(node, ast.ClassDef) for node in statements(module)):
        return False
    return not all(
        _is_described(module, name, value) or declaration(module, name)[0] in stubbed
        for name, value in exports(module).items()
    )


def _module_stub(module: ModuleType, homes: dict[int, tuple[str, str]]) -> str:
    public = exports(module)
    imported = {
        each.asname: getattr(module, each.asname)
        for node in statements(module)
        if isinstance(node, ast.ImportFrom)
        for each in node.names
        if each.asname == each.name and each.name in vars(module)
    }
    stub = _Stub(public)
    for child in public_modules():
        parent, _, name = child.__name__.rpartition(".")
        if parent == module.__name__ and name not in public:
            stub.imports[parent].add(f"{name} as {name}")
    for name, value in (imported | public).items():
        source, original, _ = declaration(module, name)
        if inspect.ismodule(value):
            parent, _, original = value.__name__.rpartition(".")
            stub.imports[parent].add(f"{original} as {name}")
        elif source is not module and _is_described(module, name, value):
            stub.imports[source.__name__].add(f"{original} as {name}")
        elif id(value) in homes:
            home, original = homes[id(value)]
            if home == module.__name__:
                stub.parts.append(f"{name} = {original}")
            else:
                stub.imports[home].add(f"{original} as {name}")
        elif inspect.isclass(value) or inspect.isroutine(value):
            homes[id(value)] = module.__name__, name
            write = stub.made_class if inspect.isclass(value) else stub.function
            stub.parts.append(write(name, value))
        else:
            stub.parts.append(f"{name}: {stub.spelt(type(value))}")
    listed = textwrap.fill(", ".join(f'"{name}"' for name in public), 96)
    stub.parts.append(f"__all__ = [\n{textwrap.indent(listed, '    ')}\n]  # fmt: skip")
    return stub.text(module.__doc__)


def _tensor_methods() -> str:
    (native,) = [node for node in statements(_native) if getattr(node, "name", "") == "Tensor"]
    declared = {node.name for node in native.body if isinstance(node, ast.FunctionDef)}
    attached = members(Tensor) | {name: vars(Tensor)[name] for name in _ATTACHED_PROTOCOLS}
    # Every module imports `_native`, so importing any of them here would make one great cycle.
    stub, lines = _Stub(attached, "sporeling._native"), ["class TensorMethods:"]
    for name in sorted(attached.keys() - declared):
        member = attached[name]
        text = stub.function(name, getattr(member, "fget", member), is_method=True)
        if isinstance(vars(Tensor)[name], staticmethod):
            text = "@staticmethod\n" + stub.function(name, member)
        lines.append(textwrap.indent("@property\n" * isinstance(member, property) + text, "    "))
    stub.parts.append("\n".join(lines))
    return stub.text("The methods that Python attaches to `Tensor`.")


class _Stub:
    def __init__(self, names: Iterable[str], package: str = "sporeling") -> None:
        """`names` are those that it defines. It names our classes only if they are in `package`."""
        self.names, self.package = set(names), package
        self.imports: dict[str, set[str]] = defaultdict(set)
        self.parts: list[str] = []

    def text(self, doc: str | None) -> str:
        lines = [HEADER + _PRAGMAS + _docstring(doc), ""]
        for module, names in sorted(self.imports.items()):
            listed = ", ".join(sorted(names))
            if module == "builtins":
                lines.append("import builtins")
            elif len(listed) < 50:
                lines.append(f"from {module} import {listed}")
            else:
                packed = textwrap.fill(listed.replace(" as ", "\0"), 72).replace("\0", " as ")
                packed = textwrap.indent(packed, "    ")
                lines.append(f"from {module} import (\n{packed}\n)  # fmt: skip")
        return "\n".join([*lines, "", *self.parts, ""])

    def function(
        self,
        name: str,
        function: Callable[..., object],
        *,
        is_method: bool = False,
        parameters: Iterable[inspect.Parameter] | None = None,
        doc: str | None = None,
    ) -> str:
        hints = typing.get_type_hints(function) if inspect.isfunction(function) else {}
        if parameters is None:
            parameters = [*inspect.signature(function).parameters.values()]
            # A variadic first parameter takes `self` and stays.
            if is_method and parameters[0].kind is not inspect.Parameter.VAR_POSITIONAL:
                parameters = parameters[1:]
        shown = [
            each.replace(
                annotation=_Source(self.spelt(hints.get(each.name, typing.Any))),
                default=_default(each.default),
            )
            for each in parameters
        ]
        listed = str(inspect.Signature(shown))[1:-1]
        # Which of several results a call gives depends on its arguments, which its caller knows.
        result = hints.get("return", typing.Any)
        result = typing.Any if typing.get_origin(result) in _UNIONS else result
        returned = "None" if name == "__init__" else self.spelt(result)
        head = f"def {name}({'self, ' * is_method}{listed}".removesuffix(", ")
        body = _docstring(inspect.getdoc(function) if doc is None else doc) or "..."
        return f"{head}) -> {returned}:\n{textwrap.indent(body, '    ')}"

    def made_class(self, name: str, kind: type) -> str:
        if issubclass(kind, TablePrimitive):
            base, row = self.spelt(TablePrimitive.__base__), kind._row
            every = inspect.signature(row.body).parameters.values()
            parts = {
                "__init__": inspect.signature(kind).parameters.values(),
                "__call__": [each for each in every if each.name not in row.attributes],
            }
            hints = typing.get_type_hints(row.body)
            own = [key for key in row.attributes if not hasattr(TablePrimitive, key)]
            methods = [f"{key}: {self.spelt(hints.get(key))}" for key in own]
            methods += [
                self.function(method, row.body, is_method=True, parameters=listed, doc="")
                for method, listed in parts.items()
            ]
        else:
            base = next(filter("Any".__ne__, map(self.spelt, kind.__mro__[1:])))
            methods = [self.function("__init__", kind.__init__, is_method=True, doc="")]
        body = "\n".join([_docstring(kind.__doc__), *methods])
        return f"class {name}({base}):\n{textwrap.indent(body, '    ')}"

    def spelt(self, hint: object) -> str:
        origin, arguments = typing.get_origin(hint), typing.get_args(hint)
        if hint is None or hint is types.NoneType or hint is ...:
            return "..." if hint is ... else "None"
        if isinstance(hint, list):
            return f"[{', '.join(map(self.spelt, hint))}]"
        if origin in _UNIONS:
            return " | ".join(dict.fromkeys(map(self.spelt, arguments)))
        if isinstance(origin, type) and (generic := self.spelt(origin)) != "Any":
            return f"{generic}[{', '.join(map(self.spelt, arguments)) or '()'}]"
        if isinstance(hint, type) and getattr(builtins, hint.__name__, None) is hint:
            if hint.__name__ not in self.names:
                return hint.__name__
            self.imports.setdefault("builtins", set())
            return f"builtins.{hint.__name__}"
        module, name = "typing", "Any"
        if isinstance(hint, type) and hint.__module__ == "collections.abc":
            module, name = hint.__module__, hint.__name__
        elif isinstance(hint, type) and (found := _defined_class(hint, self.package)):
            module, name = found, hint.__name__
        if name in self.names:
            self.imports[module].add(f"{name} as _{name}")
            return f"_{name}"
        self.imports[module].add(name)
        return name


_UNIONS = (typing.Union, types.UnionType)


def _defined_class(kind: type, package: str) -> str | None:
    """The module whose source has the class, if that is in `package`."""
    is_native = getattr(_native, kind.__name__, None) is kind
    module = _native if is_native else sys.modules[kind.__module__]
    is_ours = module.__name__.startswith(package)
    is_written = is_ours and isinstance(declaration(module, kind.__name__)[2], ast.ClassDef)
    return module.__name__ if is_written else None


class _Source(str):
    __repr__ = str.__str__


def _default(value: object) -> object:
    if value is inspect.Parameter.empty:
        return value
    try:
        ast.literal_eval(repr(value))
    except (ValueError, SyntaxError):
        return _Source("...")
    return value


def _docstring(doc: str | None) -> str:
    text = inspect.cleandoc(doc or "").replace("\\", "\\\\").replace('"""', r"\"\"\"")
    ending = "\n" if "\n" in text or text.endswith('"') else ""
    return f'"""{text}{ending}"""' if text else ""


def _formatted(text: str) -> str:
    command = [sys.executable, "-m", "ruff", "format", "--stdin-filename", PACKAGE / "stub.pyi"]
    done = subprocess.run(command, input=text, capture_output=True, encoding="utf-8")
    if done.returncode:
        raise RuntimeError(done.stderr)
    return done.stdout
