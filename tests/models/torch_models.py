"""Runs under `TORCH_PYTHON`: what timm's ResNet-18 and transformers' GPT-2 give, to compare with.

    python torch_models.py FOLDER [RESNET GPT2]

FOLDER holds `picture.png` and gets `expected.npz`. Without the two names, the models are random
and the GPT-2 tiny, and they are saved in FOLDER as they would be published.
"""

import json
import sys
from pathlib import Path

import numpy as np
import timm
import torch
from PIL import Image
from safetensors.torch import save_file
from transformers import GPT2Config, GPT2LMHeadModel

PROMPT, NEW_TOKENS = [64, 3, 41, 7, 90, 13], 12


def random_models(folder):
    torch.manual_seed(0)
    resnet = timm.create_model("resnet18", num_classes=10)
    for name, value in resnet.state_dict().items():
        if value.ndim == 1:  # Norms start as the identity or as zero, which would hide a mix-up.
            is_scale = name.endswith(("weight", "var"))
            value.uniform_(0.5, 1.5) if is_scale else value.normal_(0, 0.3)
    resnet.pretrained_cfg |= {"input_size": (3, 64, 64)}
    (folder / "resnet").mkdir()
    save_file(resnet.state_dict(), folder / "resnet/model.safetensors")
    config = {"num_classes": 10, "pretrained_cfg": resnet.pretrained_cfg}
    (folder / "resnet/config.json").write_text(json.dumps(config))

    gpt2 = GPT2LMHeadModel(GPT2Config(vocab_size=101, n_embd=32, n_layer=2, n_head=4))
    for value in gpt2.state_dict().values():
        value.normal_(0, 0.4)
    gpt2.save_pretrained(folder / "gpt2")
    return resnet, gpt2


@torch.no_grad()
def main(folder, *names):
    if names:
        resnet = timm.create_model(f"hf-hub:{names[0]}", pretrained=True)
        gpt2 = GPT2LMHeadModel.from_pretrained(names[1])
    else:
        resnet, gpt2 = random_models(folder)
    prepare = timm.data.create_transform(**timm.data.resolve_model_data_config(resnet))
    image = prepare(Image.open(folder / "picture.png"))
    tokens = list(PROMPT)
    for _ in range(NEW_TOKENS):
        logits = gpt2.eval()(torch.tensor([tokens])).logits[0]
        tokens.append(int(logits[-1].argmax()))
    np.savez(
        folder / "expected.npz",
        image=image,
        classes=resnet.eval()(image[None]),
        prompt=PROMPT,
        generated=tokens[len(PROMPT) :],
        logits=logits[len(PROMPT) - 1 :],
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]), *sys.argv[2:])
