"""Which modules and names are public, and which of them can be found without running code."""

import ast
import inspect
from collections.abc import Iterator
from functools import cache
from importlib import import_module
from pathlib import Path
from types import ModuleType

import sporeling
from sporeling import _missing

PACKAGE = Path(sporeling.__file__).parent


@cache
def public_modules() -> list[ModuleType]:
    files = (path.relative_to(PACKAGE.parent).with_suffix("") for path in PACKAGE.rglob("*.py"))
    names = sorted(".".join(file.parts).removesuffix(".__init__") for file in files)
    return [import_module(name) for name in names if _missing.is_public(name)]


def exports(module: ModuleType) -> dict[str, object]:
    """What `__all__` lists; without it, our classes and functions that the module holds."""
    if hasattr(module, "__all__"):
        return {name: getattr(module, name) for name in sorted(module.__all__)}
    return {
        name: value
        for name, value in sorted(vars(module).items())
        if name[0] != "_" and str(getattr(value, "__module__", "")).startswith("sporeling")
    }


def members(kind: type) -> dict[str, object]:
    """The public methods and properties that our own classes give to `kind`."""
    found = {}
    for base in reversed(kind.__mro__):
        if base.__module__.startswith("sporeling"):
            found |= {name: member for name, member in vars(base).items() if name[0] != "_"}
    return {
        name: getattr(member, "__func__", member)
        for name, member in sorted(found.items())
        if not isinstance(member, _missing.Placeholder)
        and (inspect.isroutine(member) or inspect.isdatadescriptor(member))
    }


@cache
def statements(module: ModuleType) -> list[ast.stmt]:
    """The top level of a module's source, as a type checker sees it."""

    def flattened(body: list[ast.stmt]) -> Iterator[ast.stmt]:
        for node in body:
            is_for_checkers = isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"
            yield from flattened(node.body) if is_for_checkers else [node]

    is_native = module.__name__ == "sporeling._native"
    path = PACKAGE / "_native.pyi" if is_native else Path(module.__file__)
    return [*flattened(ast.parse(path.read_text(encoding="utf-8")).body)]


@cache
def _bindings(module: ModuleType) -> dict[str, ast.stmt | tuple[str, str]]:
    found: dict[str, ast.stmt | tuple[str, str]] = {}
    for node in statements(module):
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            found[node.name] = node
        elif isinstance(node, ast.ImportFrom) and node.names[0].name == "*":
            found |= {name: (node.module, name) for name in exports(import_module(node.module))}
        elif isinstance(node, ast.ImportFrom):
            found |= {each.asname or each.name: (node.module, each.name) for each in node.names}
        elif isinstance(node, ast.Assign | ast.AnnAssign):
            is_alias = isinstance(node.value, ast.Name)
            for each in ast.walk(node):
                if isinstance(each, ast.Name) and isinstance(each.ctx, ast.Store):
                    found[each.id] = (module.__name__, node.value.id) if is_alias else node
    return found


def declaration(module: ModuleType, name: str) -> tuple[ModuleType, str, ast.stmt | None]:
    """Where imports and aliases lead from `name`, and the statement there that binds it."""
    binding = _bindings(module).get(name)
    if not isinstance(binding, tuple):
        return module, name, binding
    if not binding[0].startswith("sporeling") or binding == (module.__name__, name):
        return module, name, ast.Pass()
    return declaration(import_module(binding[0]), binding[1])
