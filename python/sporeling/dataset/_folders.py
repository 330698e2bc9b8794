"""A folder of images, with a subfolder for each class."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

from sporeling import _checks
from sporeling.dataset._chunks import Array, Pass, Row, Stream, pack
from sporeling.dataset._files import existing_folder, visible_entries
from sporeling.dataset._sources import Source
from sporeling.dataset.samplers import Sampler
from sporeling.dataset.vision import _pillow

_IMAGE_SUFFIXES = ".jpg .jpeg .jpe .jfif .png .bmp .gif .tif .tiff .webp .ppm .pgm .pbm .avif"


class ImageFolderDataset(Source):
    """`image` is a file's bytes, or with `decode` its RGB pixels. `label` is its class, as int32.

    The classes are the subfolders in the order of their names, or those of `class_indexing`. Files
    count if they end in one of `extensions` in any case; by default, in an image's.
    """

    _columns = ("image", "label")

    def __init__(
        self,
        dataset_dir: str | os.PathLike[str],
        num_samples: int | None = None,
        num_parallel_workers: int | None = None,
        shuffle: bool | None = None,
        sampler: Sampler | None = None,
        extensions: Sequence[str] | None = None,
        class_indexing: Mapping[str, int] | None = None,
        decode: bool = False,
        num_shards: int | None = None,
        shard_id: int | None = None,
        cache: None = None,
        decrypt: Callable[[str], bytes] | None = None,
    ) -> None:
        super().__init__(num_samples, shuffle, num_shards, shard_id, sampler, cache=cache)
        owner = "ImageFolderDataset"
        self.dataset_dir = existing_folder(owner, dataset_dir)
        self.decode, self._decrypt = _checks.instance(owner, "decode", decode, bool), decrypt
        if isinstance(extensions, str):
            raise _checks.wrong_type(owner, "extensions", "a list of strings", extensions)
        suffixes = tuple(
            f".{end.lower().lstrip('.')}" for end in extensions or _IMAGE_SUFFIXES.split()
        )
        folders = [path for path in visible_entries(Path(self.dataset_dir)) if path.is_dir()]
        names = [folder.name for folder in folders if folder.name != "__MACOSX"]
        self._classes = {name: at for at, name in enumerate(names)}
        if class_indexing:
            given = _checks.instance(owner, "class_indexing", class_indexing, dict)
            for name in given.keys() - names:
                hint = _checks.suggestion(name, names)
                raise RuntimeError(f"For '{owner}', there is no subfolder {name!r}.{hint}")
            self._classes = {
                name: _checks.integer(owner, "class_indexing", given[name])
                for name in sorted(given)
            }
        self._files = [
            (str(path), label)
            for name, label in self._classes.items()
            for path in visible_entries(Path(self.dataset_dir, name))
            if path.name.lower().endswith(suffixes) and path.is_file()
        ]
        if not self._files:
            raise RuntimeError(
                f"For '{owner}', '{self.dataset_dir}' has no subfolder with files that end in "
                f"{', '.join(suffixes)}. The images of each class lie in a subfolder of their own."
            )

    def _total(self) -> int:
        return len(self._files)

    def _read(self, indices: Array, this: Pass) -> Stream:
        return pack(self._rows(indices), this)

    def _rows(self, indices: Array) -> Iterator[Row]:
        for at in indices:
            path, label = self._files[at]
            data = Path(path).read_bytes() if self._decrypt is None else self._decrypt(path)
            if self.decode:
                image = _pillow.decode(data, f"'{path}'")
            else:
                _pillow.remember_file(data, path)
                image = np.frombuffer(data, np.uint8)
            yield image, np.array(label, np.int32)
