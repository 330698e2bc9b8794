"""Sources that read well-known files. The engine parses MNIST's and CIFAR-10's."""

from __future__ import annotations

import os
import re
from collections.abc import Collection
from pathlib import Path
from threading import Lock
from typing import ClassVar

import numpy as np

from sporeling import _checks, _native
from sporeling.dataset._chunks import Chunk, join
from sporeling.dataset._sources import Table
from sporeling.dataset.samplers import Sampler

_SEARCH_DEPTH = 3


class _LabelledImages(Table):
    """The files are read whole, once, on first use."""

    _columns: tuple[str, ...] = ("image", "label")
    _FILE_NAME: ClassVar[re.Pattern[str]]  # Its groups tell the files apart.
    _EXPECTED: ClassVar[str]

    def __init__(
        self,
        dataset_dir: str | os.PathLike[str],
        usage: str | None = None,
        num_samples: int | None = None,
        num_parallel_workers: int | None = None,
        shuffle: bool | None = None,
        sampler: Sampler | None = None,
        num_shards: int | None = None,
        shard_id: int | None = None,
        cache: None = None,
    ) -> None:
        super().__init__(num_samples, shuffle, num_shards, shard_id, sampler, cache=cache)
        owner = type(self).__name__
        self.dataset_dir = existing_folder(owner, dataset_dir)
        usage = "all" if usage is None else usage
        self.usage = _checks.choice(owner, "usage", usage, ("train", "test", "all"))
        self._lock = Lock()
        self._loaded: Chunk | None = None

    def _arrays(self) -> Chunk:
        with self._lock:
            if self._loaded is None:
                try:
                    images, *labels = join(self._read_parts())
                except (ValueError, OSError) as error:
                    raise RuntimeError(f"{type(self).__name__} failed: {error}") from error
                self._loaded = images, *(column.astype(np.uint32) for column in labels)
            return self._loaded

    def _read_parts(self) -> list[Chunk]:
        raise NotImplementedError

    def _find(self, parts: Collection[str]) -> dict[tuple[str, ...], str]:
        """Each file of `parts` by the groups of its name, from the nearest folder that has it."""
        found: dict[tuple[str, ...], Path] = {}
        folders = [Path(self.dataset_dir)]
        for _ in range(_SEARCH_DEPTH + 1):
            entries, nearer = (
                [entry for folder in folders for entry in visible_entries(folder)],
                set(found),
            )
            for path in entries:  # Sorted, so a plain file comes before its gzipped twin.
                match = self._FILE_NAME.fullmatch(path.name.lower())
                if not match or match[1] not in parts or os.path.isdir(path):
                    continue
                first = found.setdefault(match.groups(), path)
                if match.groups() not in nearer and first.parent != path.parent:
                    raise ValueError(f"Both '{first}' and '{path}' fit. Name one of their folders.")
            folders = [entry for entry in entries if os.path.isdir(entry)]
        if not found:
            raise ValueError(
                f"There are no files for usage={self.usage!r} in '{self.dataset_dir}' or its "
                f"subfolders. {self._EXPECTED}"
            )
        return {key: str(path) for key, path in sorted(found.items())}


def existing_folder(owner: str, dataset_dir: str | os.PathLike[str]) -> str:
    folder = os.path.abspath(os.path.expanduser(_checks.path(owner, "dataset_dir", dataset_dir)))
    if not os.path.isdir(folder):
        raise ValueError(f"For '{owner}', there is no folder '{folder}'.")
    return folder


def visible_entries(folder: Path) -> list[Path]:
    try:
        return sorted(entry for entry in folder.iterdir() if not entry.name.startswith("."))
    except PermissionError:
        return []


class MnistDataset(_LabelledImages):
    """MNIST's IDX files, gzipped or not: `image` is uint8 (28, 28, 1), and `label` is uint32."""

    _FILE_NAME = re.compile(r"(train|t10k)-(images|labels)[-.]idx[13][-.]ubyte(?:\.gz)?")
    _EXPECTED = "They have names like train-images-idx3-ubyte and t10k-labels-idx1-ubyte.gz."

    def _read_parts(self) -> list[Chunk]:
        wanted = {"train": ["train"], "test": ["t10k"], "all": ["t10k", "train"]}[self.usage]
        files, parts = self._find(wanted), list[Chunk]()
        for part in sorted({part for part, _ in files}):
            image_file, label_file = files.get((part, "images")), files.get((part, "labels"))
            if image_file is None or label_file is None:
                lacking = "labels" if image_file else "images"
                raise ValueError(
                    f"There is no {part}-{lacking} file for '{image_file or label_file}'."
                )
            images, labels = _native.read_idx(image_file, 3), _native.read_idx(label_file, 1)
            if images.shape[1:] != (28, 28):
                raise ValueError(f"'{image_file}' has images of {images.shape[1:]}, not (28, 28).")
            if len(images) != len(labels):
                raise ValueError(
                    f"'{image_file}' has {len(images)} images, but '{label_file}' has "
                    f"{len(labels)} labels."
                )
            parts.append((images[..., None], labels))
        return parts


class FashionMnistDataset(MnistDataset):
    """Fashion-MNIST, whose files have MNIST's names and format."""


class KMnistDataset(MnistDataset):
    """Kuzushiji-MNIST, whose files have MNIST's names and format."""


class Cifar10Dataset(_LabelledImages):
    """CIFAR-10's binary files: `image` is uint8 (32, 32, 3), and `label` is uint32."""

    _FILE_NAME = re.compile(r"(data|test)_batch_?(\d*)\.bin(?:\.gz)?")
    _EXPECTED = (
        "They have names like data_batch_1.bin and test_batch.bin: unpack the binary version of "
        "CIFAR-10, not the Python one."
    )

    def _read_parts(self) -> list[Chunk]:
        wanted = {"train": ["data"], "test": ["test"], "all": ["data", "test"]}[self.usage]
        return [_native.read_cifar10(file) for file in self._find(wanted).values()]


class Cifar100Dataset(_LabelledImages):
    """CIFAR-100's binary files: `image` is uint8 (32, 32, 3), and the two labels are uint32."""

    _columns = ("image", "coarse_label", "fine_label")
    _FILE_NAME = re.compile(r"(train|test)\.bin")
    _EXPECTED = "They are train.bin and test.bin, from the binary version of CIFAR-100."

    def _read_parts(self) -> list[Chunk]:
        wanted, parts = ["train", "test"] if self.usage == "all" else [self.usage], list[Chunk]()
        for file in self._find(wanted).values():
            data, size = np.fromfile(file, np.uint8), 2 + 3 * 32 * 32
            if not data.size or data.size % size or (data[1::size] >= 100).any():
                raise ValueError(f"'{file}' is cut off, or is not in CIFAR-100's binary format.")
            records = data.reshape(-1, size)
            images = records[:, 2:].reshape(-1, 3, 32, 32).transpose(0, 2, 3, 1)
            parts.append((np.ascontiguousarray(images), records[:, 0], records[:, 1]))
        return parts
