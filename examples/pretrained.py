"""Reads a published model's files, from a folder or by its name on Hugging Face."""

import json
from pathlib import Path

import mindspore as ms
from mindspore import Tensor, nn


def locate(source: str, name: str) -> str:
    """The path of the file `name`. Hugging Face's client downloads it once, and keeps it."""
    if Path(source).is_dir():
        if not Path(source, name).is_file():
            raise SystemExit(f"The folder {source} has no {name}.")
        return str(Path(source, name))
    try:
        from huggingface_hub import hf_hub_download
    except ImportError:
        raise SystemExit(
            f"{source} is not a folder. To fetch it by name: pip install huggingface_hub"
        ) from None
    try:
        return hf_hub_download(source, name)
    except (OSError, ValueError) as error:
        raise SystemExit(f"{source} is not a folder, and fetching {name} failed: {error}") from None


def read_config(source: str) -> dict:
    return json.loads(Path(locate(source, "config.json")).read_text(encoding="utf-8"))


def read_weights(source: str) -> dict[str, Tensor]:
    return ms.load_checkpoint(locate(source, "model.safetensors"), format="safetensors")


def load_weights(net: nn.Cell, weights: dict[str, Tensor]) -> None:
    """Gives every parameter of `net` its value. A network that is partly random would mislead."""
    names = net.parameters_dict()
    if missing := [name for name in names if name not in weights]:
        raise SystemExit(f"These are another model's weights: they have no {missing[0]}.")
    ms.load_param_into_net(net, {name: ms.Parameter(weights[name], name) for name in names})
