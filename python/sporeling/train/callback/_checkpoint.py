"""The callback that saves checkpoints during training, and keeps only some of them.

Invariant: a file is deleted only after a newer one is on disk.
"""

from __future__ import annotations

import os
import re
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from time import monotonic
from typing import Any

from sporeling import _checks, _compile_files
from sporeling.nn.cell import Cell
from sporeling.train import serialization
from sporeling.train.callback._callback import Callback, RunContext, step_in_epoch

_COUNTERS = {"epoch_num": "cur_epoch_num", "step_num": "cur_step_num"}


class CheckpointConfig:
    """When `ModelCheckpoint` saves, what, and which files it keeps.

    Steps override seconds, and the maximum overrides minutes: set one to 0 to use the other.
    `append_info` lists `"epoch_num"`, `"step_num"` and at most one dict, to be saved too.
    """

    def __init__(
        self,
        save_checkpoint_steps: int | None = 1,
        save_checkpoint_seconds: int | None = 0,
        keep_checkpoint_max: int | None = 5,
        keep_checkpoint_per_n_minutes: int | None = 0,
        integrated_save: bool = True,
        async_save: bool | str = False,
        saved_network: Cell | None = None,
        append_info: list[str | dict[str, Any]] | None = None,
        enc_key: bytes | None = None,
        enc_mode: str = "AES-GCM",
        exception_save: bool = False,
        crc_check: bool = False,
        remove_redundancy: bool = False,
        format: str = "ckpt",
    ) -> None:
        owner = "CheckpointConfig"
        steps = _amount("save_checkpoint_steps", save_checkpoint_steps)
        seconds = _amount("save_checkpoint_seconds", save_checkpoint_seconds)
        most = _amount("keep_checkpoint_max", keep_checkpoint_max)
        minutes = _amount("keep_checkpoint_per_n_minutes", keep_checkpoint_per_n_minutes)
        if not (steps or seconds or most or minutes):
            raise ValueError(f"For '{owner}', the rules for saving and keeping cannot all be 0.")
        self.save_checkpoint_steps = steps
        self.save_checkpoint_seconds = None if steps else seconds
        self.keep_checkpoint_max = most if most or minutes else 1
        self.keep_checkpoint_per_n_minutes = None if most else minutes
        serialization._refuse_key(owner, "enc_key", enc_key)
        if remove_redundancy:
            raise _checks.unsupported(owner, "remove_redundancy", remove_redundancy)
        if saved_network is not None:
            _checks.instance(owner, "saved_network", saved_network, Cell)
        self.saved_network = saved_network
        self.async_save = _checks.choice(
            owner, "async_save", async_save, (False, True, "process", "thread")
        )
        self.integrated_save = _checks.instance(owner, "integrated_save", integrated_save, bool)
        self.exception_save = _checks.instance(owner, "exception_save", exception_save, bool)
        self.crc_check = _checks.instance(owner, "crc_check", crc_check, bool)
        self.format = _checks.choice(owner, "format", format, serialization._FORMATS)
        self.append_dict = _read_append_info([] if append_info is None else append_info)


class ModelCheckpoint(Callback):
    """Saves `{prefix}-{epoch}_{step}.ckpt` as `config` says, and once more when training ends.

    If `directory` has checkpoints with this prefix, the prefix gets a number, and they stay.
    Either may be a function of the run's fields.
    """

    def __init__(
        self,
        prefix: str | Callable[[Any], str] = "CKP",
        directory: str | os.PathLike[str] | Callable[[Any], str] | None = None,
        config: CheckpointConfig | None = None,
    ) -> None:
        config = CheckpointConfig() if config is None else config
        self._config = _checks.instance("ModelCheckpoint", "config", config, CheckpointConfig)
        self._directory = directory if callable(directory) else _made_folder(directory)
        self._prefix = prefix if callable(prefix) else _checked_prefix(prefix)
        self._prefixes: dict[tuple[str, str], str] = {}  # What a prefix became in a folder.
        if isinstance(self._directory, str) and isinstance(self._prefix, str):
            self._place(None)
        self.latest_ckpt_file_name = ""
        self._fields: Any = None  # Those of the training that is under way.
        self._saved_step, self._saved_time = 0, monotonic()

    def __exit__(self, *error: Any) -> None:
        fields, self._fields = self._fields, None
        has_failed = error and error[0] is not None
        if has_failed and self._config.exception_save and fields is not None:
            self._save(fields, "_breakpoint")
        serialization._wait_for_saves()

    def step_end(self, run_context: RunContext) -> None:
        fields, config = run_context.original_args(), self._config
        if fields.get("mode") == "eval":
            return
        if fields is not self._fields:
            self._fields, self._saved_step, self._saved_time = fields, 0, monotonic()
            self._save_graph(fields)
        if config.save_checkpoint_steps:
            is_due = fields.cur_step_num - self._saved_step >= config.save_checkpoint_steps
        else:
            is_due = 0 < (config.save_checkpoint_seconds or 0) <= monotonic() - self._saved_time
        if is_due:
            self._save(fields)

    def end(self, run_context: RunContext) -> None:
        fields = run_context.original_args()
        if fields is self._fields and fields.cur_step_num != self._saved_step:
            self._save(fields)
        serialization._wait_for_saves()

    def _save(self, fields: Any, suffix: str = "") -> None:
        config, (folder, prefix) = self._config, self._place(fields)
        name = f"{prefix}-{fields.cur_epoch_num}_{step_in_epoch(fields)}{suffix}.{config.format}"
        path, appended = os.path.join(folder, name), dict(config.append_dict)
        for key in _COUNTERS.keys() & appended:
            appended[key] = appended[key] + fields[_COUNTERS[key]]
        serialization._save(
            fields.train_network if config.saved_network is None else config.saved_network,
            path,
            config.integrated_save,
            config.async_save,
            appended,
            crc_check=config.crc_check,
            format=config.format,
            # What a failure leaves may be no good, so it takes no other file's place.
            then=None if suffix else partial(_rotate, path, prefix, config),
        )
        self.latest_ckpt_file_name = path
        self._saved_step, self._saved_time = fields.cur_step_num, monotonic()

    def _save_graph(self, fields: Any) -> None:
        graphs = fields.train_network._compiled_graphs
        if graphs is not None and graphs.latest is not None:
            folder, prefix = self._place(fields)
            path = os.path.join(folder, f"{prefix}-graph.meta")
            _compile_files.write_atomically(path, graphs.latest.protobuf())

    def _place(self, fields: Any) -> tuple[str, str]:
        directory, prefix = self._directory, self._prefix
        folder = directory if isinstance(directory, str) else _made_folder(directory(fields))
        prefix = prefix if isinstance(prefix, str) else _checked_prefix(prefix(fields))
        if (folder, prefix) not in self._prefixes:
            self._prefixes[folder, prefix] = _unused_prefix(folder, prefix, self._config.format)
        return folder, self._prefixes[folder, prefix]


def _rotate(newest: str, prefix: str, config: CheckpointConfig) -> None:
    pattern = re.compile(rf"{re.escape(prefix)}-(\d+)_(\d+)\.{config.format}")
    older = []
    with os.scandir(os.path.dirname(newest)) as entries:
        for entry in entries:
            if entry.path != newest and (match := pattern.fullmatch(entry.name)):
                with suppress(FileNotFoundError):
                    # Quick saves can share a tick of the file system's clock.
                    older.append((entry.stat().st_mtime, int(match[1]), int(match[2]), entry.path))
    older.sort()
    if config.keep_checkpoint_max:
        unwanted = [path for *_, path in older[::-1][config.keep_checkpoint_max - 1 :]]
    else:
        unwanted, next_kept = [], 0.0
        for time, _, _, path in older:
            if time < next_kept:
                unwanted.append(path)
            else:
                next_kept = time + 60 * (config.keep_checkpoint_per_n_minutes or 0)
    for path in unwanted:
        with suppress(FileNotFoundError):
            os.remove(path)


def _unused_prefix(folder: str, prefix: str, format: str) -> str:
    pattern = re.compile(rf"{re.escape(prefix)}(?:_(\d+))?-\d+_\d+(?:_breakpoint)?\.{format}")
    taken = [int(match[1] or 0) for match in map(pattern.fullmatch, os.listdir(folder)) if match]
    return f"{prefix}_{max(taken) + 1}" if taken else prefix


def _checked_prefix(prefix: object) -> str:
    if not isinstance(prefix, str) or any(letter in prefix for letter in "/\\\0"):
        raise ValueError(
            f"For 'ModelCheckpoint', 'prefix' must be the start of a file's name, with no folder, "
            f"but got {prefix!r}."
        )
    return prefix


def _made_folder(directory: object) -> str:
    given = "" if directory is None else _checks.path("ModelCheckpoint", "directory", directory)
    folder = os.path.abspath(given)
    os.makedirs(folder, exist_ok=True)
    return folder


def _amount(name: str, value: int | None) -> int:
    return 0 if value is None else _checks.integer("CheckpointConfig", name, value, 0)


def _read_append_info(info: object) -> dict[str, Any]:
    """The counters' values in it are where they start."""
    owner = "CheckpointConfig"
    items = _checks.instance(owner, "append_info", info, list)
    dicts = [item for item in items if isinstance(item, dict)]
    if len(dicts) > 1:
        raise TypeError(f"For '{owner}', 'append_info' takes one dict, but got {len(dicts)}.")
    counters = [item for item in items if not isinstance(item, dict)]
    for counter in counters:
        _checks.choice(owner, "append_info", counter, list(_COUNTERS))
    return dict.fromkeys(counters, 0) | (dicts[0] if dicts else {})
