"""Builds the helper and the engine's shared library into the user's cache.

Cargo works in `build/`, under a lock, so that a new version compiles only what has changed. What
sessions use is in a folder named after the sources and the compiler. It appears by a rename, whole
or not at all, and never changes.
"""

import fcntl
import hashlib
import os
import shutil
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from sporeling._native import __version__
from sporeling._rust_cells import outline, sources, toolchain
from sporeling._rust_cells.errors import RustError

_LIBRARY = "libsporeling_cell_library" + (".dylib" if sys.platform == "darwin" else ".so")
_UNUSED_SECONDS = 14 * 24 * 3600


@dataclass(frozen=True)
class Build:
    folder: Path

    @property
    def helper(self) -> Path:
        return self.folder / "sporeling-rust-cells"

    @property
    def libraries(self) -> Path:
        return self.folder / "libraries"

    @property
    def engine(self) -> Path:
        """The package that cells depend on."""
        return self.folder / "engine"

    def flags(self) -> list[str]:
        """What rustc needs to link a cell to the library."""
        return [
            "-Cprefer-dynamic",
            f"--cfg={outline.PREBUILT}",
            f"--extern={outline.PREBUILT}={self.libraries / _LIBRARY}",
            f"-Ldependency={self.libraries}",
        ]

    def mark_used(self) -> None:
        with suppress(OSError):
            os.utime(self.folder)


def cache() -> Path:
    base = os.environ.get("XDG_CACHE_HOME", "")
    return (Path(base) if os.path.isabs(base) else Path.home() / ".cache") / "sporeling/rust-cells"


def ensure_built() -> Build:
    compiler, files = toolchain.check(), sources.read()
    # The modules that lay the folder out are part of what it is made from.
    recipe = [Path(module).read_bytes() for module in (__file__, outline.__file__)]
    digest = hashlib.sha256(repr((compiler, files, recipe)).encode()).hexdigest()
    build = Build(cache() / f"{__version__}-{digest[:16]}")
    try:
        if not build.folder.is_dir():
            with _turn():
                if not build.folder.is_dir():
                    _make(build, files)
                    _remove_unused()
    except OSError as error:
        raise RustError(
            f"Rust cells cannot be built in {cache()}: {error}. XDG_CACHE_HOME moves that folder"
        ) from None
    return build


@contextmanager
def _turn() -> Iterator[None]:
    cache().mkdir(parents=True, exist_ok=True)
    with (cache() / "lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            print("Waiting for another session to build Rust cells.", file=sys.stderr, flush=True)
            fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def _make(build: Build, files: dict[str, bytes]) -> None:
    print(f"Building Rust cells in {cache()}; the first time takes minutes.", file=sys.stderr)
    work = cache() / "build"
    workspace, draft = work / "workspace", Build(work / "draft")
    sources.mirror(files, workspace)
    # Without --locked, cargo may drop the other members' entries from the lock file.
    as_shared = ["rustc", "--crate-type=dylib", "--", "-Cprefer-dynamic"]
    crates = toolchain.cargo("the engine", as_shared, workspace / sources.LIBRARY, work / "engine")
    helper = toolchain.cargo(
        "evcxr", ["build", "--locked"], workspace / sources.HELPER, work / "helper"
    )

    shutil.rmtree(draft.folder, ignore_errors=True)
    draft.libraries.mkdir(parents=True)
    shutil.copy(helper[-1]["executable"], draft.helper)
    for crate in crates:
        if crate["target"]["kind"] != ["custom-build"]:
            for file in crate["filenames"]:
                shutil.copy(file, draft.libraries)
    outline.write(draft.engine, crates)
    draft.folder.rename(build.folder)


def _remove_unused() -> None:
    for folder in cache().glob("[0-9]*-*"):
        if time.time() - folder.stat().st_mtime > _UNUSED_SECONDS:
            # The name goes first, so that an interrupt leaves no half of a build to be used.
            discarded = cache() / "build/draft"
            shutil.rmtree(folder.rename(discarded))
