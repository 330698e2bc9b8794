"""The folder in which the playground's programs run, as the page sees it."""

from __future__ import annotations

import io
import json
import os
import sys
from importlib import invalidate_caches
from pathlib import Path

_MOST_LISTED = 200


class Folder:
    def __init__(self, path: str) -> None:
        self.path = path

    def enter(self) -> None:
        os.makedirs(self.path, exist_ok=True)
        os.chdir(self.path)
        invalidate_caches()

    def listing(self) -> str:
        """Its files and folders as JSON, the newest first."""
        entries = [path for path in Path(self.path).glob("[!.]*") if path.exists()]
        entries.sort(key=lambda path: (-path.stat().st_mtime, path.name))
        return json.dumps(
            [
                {
                    "name": path.name,
                    "isFolder": path.is_dir(),
                    "bytes": sum(file.stat().st_size for file in _files_in(path)),
                }
                for path in entries[:_MOST_LISTED]
            ]
        )

    def read(self, name: str) -> bytes:
        """A file's contents, or a folder as a zip archive."""
        path = self._child(name)
        if not path.is_dir():
            return path.read_bytes()
        from zipfile import ZIP_DEFLATED, ZipFile

        contents = io.BytesIO()
        with ZipFile(contents, "w", ZIP_DEFLATED, strict_timestamps=False) as archive:
            for file in _files_in(path):
                archive.write(file, file.relative_to(self.path))
        return contents.getvalue()

    def write(self, name: str, contents: bytes) -> None:
        path = self._child(name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(contents)
        # The next import reads the new text.
        if getattr(sys.modules.get(path.stem), "__file__", None) == str(path):
            del sys.modules[path.stem]

    def remove(self, name: str) -> None:
        path = self._child(name)
        if path.is_dir() and not path.is_symlink():
            from shutil import rmtree

            rmtree(path)
        else:
            path.unlink(missing_ok=True)

    def _child(self, name: str) -> Path:
        if name in ("", ".", "..") or "/" in name:
            raise ValueError(f"{name!r} is not the name of a file")
        return Path(self.path, name)


def _files_in(path: Path) -> list[Path]:
    return sorted(file for file in path.rglob("*") if file.is_file()) if path.is_dir() else [path]
