"""The Rust sources that cells are built from.

In a checkout `workspace/` holds links to the crates. In the wheel it holds their files.
"""

import re
from pathlib import Path

from sporeling._rust_cells.errors import RustError

WORKSPACE = Path(__file__).parent / "workspace"
LIBRARY = "kernel/cell-library"
HELPER = "kernel/rust-cells"
# `tool.maturin.include` in pyproject.toml picks the same files.
_PATTERNS = ("Cargo.*", "*/Cargo.*", "*/*/Cargo.*", "*/src/**/*", "*/*/src/**/*")


def read() -> dict[str, bytes]:
    """The files of a workspace that has only the engine and the library, and the helper's."""
    paths = sorted(path for pattern in _PATTERNS for path in WORKSPACE.glob(pattern))
    files = {
        str(path.relative_to(WORKSPACE)): path.read_bytes() for path in paths if path.is_file()
    }
    if f"{HELPER}/Cargo.toml" not in files:
        raise RustError("this installation lacks the sources of Rust cells; install it again")
    members = f'members = ["{LIBRARY}"]'.encode()
    files["Cargo.toml"] = re.sub(rb"(?ms)^members = \[.*?\]", members, files["Cargo.toml"])
    return files


def mirror(files: dict[str, bytes], folder: Path) -> None:
    """Makes `folder` hold just `files`. Those that are right already keep their times for cargo."""
    for old in list(folder.rglob("*")):
        if old.is_file() and old.relative_to(folder).as_posix() not in files:
            old.unlink()
    for name, contents in files.items():
        path = folder / name
        if not path.is_file() or path.read_bytes() != contents:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(contents)
