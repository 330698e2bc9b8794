"""Makes `import mindspore` give Sporeling.

Invariant: once `mindspore` is imported, each loaded `sporeling.x` is also `mindspore.x` in
`sys.modules`. So no module runs twice, and importing one under its second name cannot overwrite
a function that its package exports under the same name.
"""

import sys
from collections.abc import Callable, Sequence
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType
from typing import Any

_ALIAS = "mindspore"
_REAL = "sporeling"


def install() -> None:
    """Lasts for the process and those that `multiprocessing` starts from it. Imports nothing."""
    if _Finder in sys.meta_path:
        return
    sys.meta_path.insert(0, _Finder)
    for name, adapt in _ADAPTERS.items():
        if name in sys.modules:
            adapt(sys.modules[name])


class _Finder:
    @staticmethod
    def find_spec(
        name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        package = name.partition(".")[0]
        if package == _ALIAS:
            return _alias_spec(name)
        if package == _REAL and _ALIAS in sys.modules:
            return _spec_with_sequel(name, path, lambda _: _mirror())
        if name in _ADAPTERS:
            return _spec_with_sequel(name, path, _ADAPTERS[name])
        return None


class _Loader:
    @staticmethod
    def create_module(spec: ModuleSpec) -> None:
        return None

    @staticmethod
    def exec_module(placeholder: ModuleType) -> None:
        # An import yields whatever stands in `sys.modules` afterwards.
        import_module(_real_name(placeholder.__name__))
        _mirror()


def _real_name(alias: str) -> str:
    return _REAL + alias.removeprefix(_ALIAS)


def _mirror() -> None:
    for name, module in list(sys.modules.items()):
        if name.partition(".")[0] == _REAL:
            sys.modules[_ALIAS + name.removeprefix(_REAL)] = module


def _alias_spec(name: str) -> ModuleSpec:
    from importlib.util import find_spec

    if _real_name(name) not in sys.modules and find_spec(_real_name(name)) is None:
        raise ModuleNotFoundError(_missing(name), name=name)
    return ModuleSpec(name, _Loader)  # type: ignore[arg-type]


def _missing(name: str) -> str:
    import difflib
    import pkgutil

    parent, _, child = name.rpartition(".")
    siblings = [module.name for module in pkgutil.iter_modules(sys.modules[parent].__path__)]
    close = difflib.get_close_matches(
        child, [s for s in siblings if not s.startswith("_")], 1, 0.75
    )
    message = f"No module named '{name}': here 'mindspore' is Sporeling, which does not provide it"
    return f"{message}. Did you mean '{parent}.{close[0]}'?" if close else message


def _spec_with_sequel(
    name: str, path: Sequence[str] | None, sequel: Callable[[ModuleType], None]
) -> ModuleSpec | None:
    """The ordinary spec of a source file, with `sequel` called once the module has run."""
    spec = PathFinder.find_spec(name, path)
    if spec is None or not isinstance(spec.loader, SourceFileLoader):
        return None
    spec.loader = _SequelLoader(spec.loader, sequel)
    return spec


class _SequelLoader(SourceFileLoader):
    def __init__(self, loader: SourceFileLoader, sequel: Callable[[ModuleType], None]) -> None:
        super().__init__(loader.name, loader.path)
        self._sequel = sequel

    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        self._sequel(module)


class _InstallWhenUnpickled:
    def __reduce__(self) -> tuple[Callable[[], None], tuple[()]]:
        return install, ()


def _adapt_spawn(spawn: Any) -> None:
    """A new process unpickles this data before it imports the user's program."""
    prepare = spawn.get_preparation_data
    spawn.get_preparation_data = lambda name: {**prepare(name), _REAL: _InstallWhenUnpickled()}


def _adapt_fork_server(server: Any) -> None:
    """The server gets no such data, so it must leave the user's program to its children."""
    server.set_forkserver_preload([])


_ADAPTERS: dict[str, Callable[[ModuleType], None]] = {
    "multiprocessing.spawn": _adapt_spawn,
    "multiprocessing.forkserver": _adapt_fork_server,
}
