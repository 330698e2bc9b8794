"""Saves networks to checkpoint files, and loads them."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from sporeling import _checks, _native
from sporeling._glue import note
from sporeling._native import Tensor
from sporeling.common.parameter import Parameter
from sporeling.nn.cell import Cell
from sporeling.train import _checkpoint_entries, _checkpoint_fitting
from sporeling.train._checkpoint_writer import writer
from sporeling.train._export import export, load
from sporeling.train._sliced_checkpoints import (
    build_searched_strategy,
    load_distributed_checkpoint,
    merge_sliced_parameter,
    restore_group_info_list,
)

__all__ = [
    "async_ckpt_thread_status",
    "build_searched_strategy",
    "export",
    "load",
    "load_checkpoint",
    "load_distributed_checkpoint",
    "load_param_into_net",
    "merge_sliced_parameter",
    "restore_group_info_list",
    "save_checkpoint",
]

_Path = str | os.PathLike[str]
_Choice = Callable[[str], object]
_Prefixes = str | Sequence[str]
_FORMATS = ("ckpt", "safetensors")


def save_checkpoint(
    save_obj: Cell | Sequence[Any] | Mapping[str, Any],
    ckpt_file_name: _Path,
    integrated_save: bool = True,
    async_save: bool | str = False,
    append_dict: Mapping[str, Any] | None = None,
    enc_key: bytes | None = None,
    enc_mode: str = "AES-GCM",
    choice_func: _Choice | None = None,
    crc_check: bool = False,
    format: str = "ckpt",
    **kwargs: object,
) -> None:
    """Saves a cell, a dict of tensors, or a list of parameters or of `{"name", "data"}` dicts.

    The file gets the format's extension if it lacks it, and is replaced whole or not at all.
    Sharded parameters are saved whole, or without `integrated_save` as `global_rank`'s slices.
    Under a launcher, every rank must then call it, since the slices have to be gathered.
    With `async_save`, the values of this moment are written while the program goes on.
    """
    _refuse_key("save_checkpoint", "enc_key", enc_key)
    for name, value in kwargs.items():
        raise _checks.unsupported("save_checkpoint", name, value)
    _save(
        save_obj,
        ckpt_file_name,
        integrated_save,
        async_save,
        append_dict,
        choice_func=choice_func,
        crc_check=crc_check,
        format=format,
    )


def _save(
    save_obj: object,
    ckpt_file_name: _Path,
    integrated_save: bool = True,
    async_save: bool | str = False,
    append_dict: Mapping[str, Any] | None = None,
    *,
    choice_func: _Choice | None = None,
    crc_check: bool = False,
    format: str = "ckpt",
    then: Callable[[], object] | None = None,
) -> None:
    """As `save_checkpoint`. `then` runs once the file is on disk, on the thread that wrote it."""
    owner = "save_checkpoint"
    path = _path(owner, ckpt_file_name, format)
    if not path.endswith(f".{format}"):
        path += f".{format}"
    _checks.instance(owner, "integrated_save", integrated_save, bool)
    _checks.instance(owner, "crc_check", crc_check, bool)
    if isinstance(async_save, str):
        _checks.choice(owner, "async_save", async_save, ("process", "thread"))
    else:
        _checks.instance(owner, "async_save", async_save, bool)
    keep = _choice(owner, choice_func)
    entries = _checkpoint_entries.collect(save_obj, append_dict, keep, integrated_save)
    if not entries:
        note(f"there is nothing to save, so '{path}' will not load")
    # The working directory may change before the file is written.
    target = os.path.join(os.getcwd(), path) if async_save else path
    snapshot = _native.Snapshot(target, format, entries, bool(async_save))

    def write() -> None:
        snapshot.write(crc_check)
        if then is not None:
            then()

    writer.run(write, in_background=bool(async_save))


def _wait_for_saves() -> None:
    """Returns once every asynchronous save is on disk, or raises the error of one that failed."""
    writer.wait()


def async_ckpt_thread_status() -> bool:
    """Whether an asynchronous save is still being written."""
    return writer.is_busy()


def load_checkpoint(
    ckpt_file_name: _Path,
    net: Cell | None = None,
    strict_load: bool = False,
    filter_prefix: _Prefixes | None = None,
    dec_key: bytes | None = None,
    dec_mode: str = "AES-GCM",
    specify_prefix: _Prefixes | None = None,
    choice_func: _Choice | None = None,
    crc_check: bool = False,
    remove_redundancy: bool = False,
    format: str = "ckpt",
) -> dict[str, Any]:
    """The parameters and strings of a file, by name. They are also loaded into `net`, if given.

    `specify_prefix` keeps names and `filter_prefix` drops them. Without either, `choice_func`
    keeps the names for which it is true.
    """
    owner = "load_checkpoint"
    _refuse_key(owner, "dec_key", dec_key)
    if remove_redundancy:
        raise _checks.unsupported(owner, "remove_redundancy", remove_redundancy)
    if net is not None:
        _checks.instance(owner, "net", net, Cell)
    _checks.instance(owner, "strict_load", strict_load, bool)
    _checks.instance(owner, "crc_check", crc_check, bool)
    path = _path(owner, ckpt_file_name, format)
    if not path.endswith(f".{format}"):
        hints = [f" Pass format={other!r}." for other in _FORMATS if path.endswith(f".{other}")]
        raise ValueError(
            f"Cannot load '{path}': its name does not end in '.{format}'." + "".join(hints)
        )
    keep = _filter(specify_prefix, filter_prefix, choice_func)
    _wait_for_saves()
    loaded = {
        name: value if isinstance(value, str) else Parameter(value, name)
        for name, value in _native.read_checkpoint(path, format, crc_check, keep)
    }
    if net is not None:
        _checkpoint_fitting.load(net, loaded, strict_load, f"'{path}'")
    return loaded


def load_param_into_net(
    net: Cell,
    parameter_dict: Mapping[str, Tensor | str],
    strict_load: bool = False,
    remove_redundancy: bool = False,
) -> tuple[list[str], list[str]]:
    """Gives each parameter of `net` the value of its name. If one does not fit, none changes.

    Returns the network's names that got no value, and the keys that are no name of the network.
    Unless `strict_load`, keys may have a prefix, and floats and signed integers another width.
    """
    owner = "load_param_into_net"
    if remove_redundancy:
        raise _checks.unsupported(owner, "remove_redundancy", remove_redundancy)
    _checks.instance(owner, "net", net, Cell)
    _checks.instance(owner, "strict_load", strict_load, bool)
    if not isinstance(parameter_dict, Mapping):
        raise _checks.wrong_type(owner, "parameter_dict", "a dict", parameter_dict)
    for key, value in parameter_dict.items():
        _checks.instance(owner, "each key of parameter_dict", key, str)
        if not isinstance(value, Tensor | str):
            raise _checks.wrong_type(owner, f"parameter_dict[{key!r}]", "a Parameter", value)
    return _checkpoint_fitting.load(net, parameter_dict, strict_load, "the checkpoint")


def _refuse_key(owner: str, name: str, key: object) -> None:
    # The message leaves the key out, since errors end up in logs.
    if key is not None:
        raise NotImplementedError(
            f"For '{owner}', Sporeling does not support '{name}': it has no encrypted checkpoints."
        )


def _path(owner: str, name: object, format: str) -> str:
    _checks.choice(owner, "format", format, _FORMATS)
    path = _checks.path(owner, "ckpt_file_name", name)
    if os.path.basename(path) in ("", ".", ".."):
        raise ValueError(f"For '{owner}', 'ckpt_file_name' must name a file, but got {path!r}.")
    return path


def _choice(owner: str, choice_func: _Choice | None) -> _Choice:
    if choice_func is not None and not callable(choice_func):
        raise _checks.wrong_type(owner, "choice_func", "callable", choice_func)
    return choice_func or (lambda name: True)


def _filter(kept: object, dropped: object, choice_func: _Choice | None) -> _Choice:
    if kept is None and dropped is None:
        return _choice("load_checkpoint", choice_func)
    if choice_func is not None:
        note("load_checkpoint ignores 'choice_func' beside 'specify_prefix' or 'filter_prefix'")
    wanted = ("",) if kept is None else _prefixes("specify_prefix", kept)
    unwanted = () if dropped is None else _prefixes("filter_prefix", dropped)
    return lambda name: name.startswith(wanted) and not name.startswith(unwanted)


def _prefixes(argument: str, value: object) -> tuple[str, ...]:
    prefixes = tuple(value) if isinstance(value, list | tuple) else (value,)
    for prefix in prefixes:
        if not isinstance(prefix, str):
            raise _checks.wrong_type("load_checkpoint", argument, "a str or a list of str", prefix)
    if not prefixes or not all(prefixes):
        raise ValueError(f"For 'load_checkpoint', '{argument}' cannot be empty, but got {value!r}.")
    return prefixes
