"""Packs Python code for the browser. It runs in Pyodide, since bytecode suits only one Python.

Compiling source is most of Pyodide's start, so modules that a session loads come with bytecode.
Only NumPy's keep their source too, since tracebacks show its lines and not ours.
"""

import importlib
import importlib.util
import marshal
import site
import sys
import zipfile
from collections.abc import Iterator
from pathlib import Path

SITE = site.getsitepackages()[0]
STANDARD_LIBRARY = next(path for path in sys.path if path.endswith(".zip"))
USUAL_MODULES = """
    base64 codeop csv dataclasses difflib dis glob html json linecache numbers numpy numpy.random
    pathlib pkgutil pyodide.console queue random rlcompleter shutil signal tempfile traceback
""".split()  # noqa: SIM905
# NumPy's own tests, and what serves only compilers and type checkers.
UNUSED_FOLDERS = {"tests", "f2py", "include", "_examples", "_pyinstaller"}
# Few visits load these, and source is a third of the size of bytecode.
RARE_FOLDERS = {"_cli", "experimental", "mindrecord", "mint", "numpy", "text"}
UNUSED_SUFFIXES = {".pyi", ".a", ".pxd", ".ini", ".pc"}

Entries = Iterator[tuple[str, bytes]]


def pack_libraries(wheel: str, folder: str) -> None:
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(SITE)
    importlib.invalidate_caches()
    for name in USUAL_MODULES:
        importlib.import_module(name)
    loaded = {str(getattr(module, "__file__", "")) for module in list(sys.modules.values())}
    _write(f"{folder}/python_stdlib.zip", _standard_library(loaded))
    _write(f"{folder}/numpy.zip", _numpy(wheel, loaded))


def pack_package(source: str, target: str) -> None:
    entries = (
        (f"{name}c", _bytecode(contents, f"{SITE}/{name}"))
        if RARE_FOLDERS.isdisjoint(Path(name).parts)
        else (name, contents)
        for name, contents in _read(source)
    )
    _write(target, entries)


def _standard_library(loaded: set[str]) -> Entries:
    for name, contents in _read(STANDARD_LIBRARY):
        path = f"{STANDARD_LIBRARY}/{name}"
        yield (f"{name}c", _bytecode(contents, path)) if path in loaded else (name, contents)


def _numpy(wheel: str, loaded: set[str]) -> Entries:
    for name, contents in _read(wheel):
        path = Path(name)
        if UNUSED_FOLDERS.isdisjoint(path.parts) and path.suffix not in UNUSED_SUFFIXES:
            yield from _installed(
                name, contents, path.suffix == ".py" and f"{SITE}/{name}" in loaded
            )


def _installed(name: str, contents: bytes, is_compiled: bool) -> Entries:
    yield name, contents
    if is_compiled:
        yield importlib.util.cache_from_source(name), _bytecode(contents, f"{SITE}/{name}")


def _bytecode(source: bytes, path: str) -> bytes:
    """An unchecked hash-based `.pyc`, which stays valid whatever time its source is given."""
    header = importlib.util.MAGIC_NUMBER + (1).to_bytes(4, "little")
    code = compile(source, path, "exec", dont_inherit=True)
    return header + importlib.util.source_hash(source) + marshal.dumps(code)


def _read(path: str) -> Entries:
    with zipfile.ZipFile(path) as archive:
        for name in archive.namelist():
            if not name.endswith("/"):
                yield name, archive.read(name)


def _write(path: str, entries: Entries) -> None:
    with zipfile.ZipFile(path, "w") as archive:
        for name, contents in entries:
            archive.writestr(zipfile.ZipInfo(name), contents, zipfile.ZIP_DEFLATED, 9)
