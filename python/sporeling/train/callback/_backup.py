"""The callback that lets a run go on from the weights of one that was cut short."""

from __future__ import annotations

import os
from pathlib import Path

from sporeling import _checks
from sporeling.train import serialization
from sporeling.train.callback._callback import Callback, RunContext


class BackupAndRestore(Callback):
    """Saves the training step's parameters as `backup.ckpt`, and loads that file when it begins.

    `save_freq` is `"epoch"` or a number of steps. The count of epochs is not restored. With
    `delete_checkpoint`, the file goes when training ends without an error.
    """

    def __init__(
        self,
        backup_dir: str | os.PathLike[str],
        save_freq: str | int = "epoch",
        delete_checkpoint: bool = True,
    ) -> None:
        owner = "BackupAndRestore"
        if isinstance(save_freq, str):
            _checks.choice(owner, "save_freq", save_freq, ["epoch"])
        else:
            _checks.integer(owner, "save_freq", save_freq, 1)
        self.save_freq = save_freq
        self.delete_checkpoint = _checks.instance(
            owner, "delete_checkpoint", delete_checkpoint, bool
        )
        self._file = Path(_checks.path(owner, "backup_dir", backup_dir)).absolute() / "backup.ckpt"

    def on_train_begin(self, run_context: RunContext) -> None:
        self._file.parent.mkdir(parents=True, exist_ok=True)
        if self._file.exists():
            serialization.load_checkpoint(self._file, run_context.original_args().train_network)

    def on_train_step_end(self, run_context: RunContext) -> None:
        step = run_context.original_args().cur_step_num
        if isinstance(self.save_freq, int) and step % self.save_freq == 0:
            self._save(run_context)

    def on_train_epoch_end(self, run_context: RunContext) -> None:
        if self.save_freq == "epoch":
            self._save(run_context)

    def on_train_end(self, run_context: RunContext) -> None:
        if self.delete_checkpoint:
            self._file.unlink(missing_ok=True)

    def _save(self, run_context: RunContext) -> None:
        serialization.save_checkpoint(run_context.original_args().train_network, self._file)
