"""Times the examples' ResNet-18 and GPT-2 on their real weights, beside PyTorch's.

    TORCH_PYTHON=... sporeling run benchmarks/models.py [--seconds 3] [--profile]

`TORCH_PYTHON` is a Python with timm and transformers. Its side runs this file too, first and
alone. Each figure is the median over the calls that fill `--seconds`, after one to warm up.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np

RESNET, GPT2 = "timm/resnet18.a1_in1k", "distilbert/distilgpt2"
BATCHES = 1, 8
PROMPT, NEW_TOKENS = list(range(1000, 1016)), 48
TOKENS = f"GPT-2, {NEW_TOKENS} tokens after {len(PROMPT)}, tokens/s"

# The workload, how it is run, the images or tokens in a call, and the call.
Work = Iterator[tuple[str, str, int, Callable[[], object]]]


def images(batch: int) -> tuple[str, np.ndarray]:
    pixels = np.random.default_rng(0).standard_normal((batch, 3, 224, 224), np.float32)
    return f"ResNet-18, batch {batch}, images/s", pixels


def torch_work() -> Work:
    import timm
    import torch
    from transformers import GPT2LMHeadModel

    def generate() -> None:
        tokens, cache = torch.tensor([PROMPT]), None
        for _ in range(NEW_TOKENS):
            output = gpt2(tokens, past_key_values=cache, use_cache=True, logits_to_keep=1)
            tokens, cache = output.logits.argmax(-1), output.past_key_values

    resnet = timm.create_model(f"hf-hub:{RESNET}", pretrained=True).eval()
    gpt2 = GPT2LMHeadModel.from_pretrained(GPT2).eval()
    with torch.inference_mode():
        for layout in torch.contiguous_format, torch.channels_last:
            resnet.to(memory_format=layout)
            for batch in BATCHES:
                workload, pixels = images(batch)
                x = torch.from_numpy(pixels).to(memory_format=layout)
                yield workload, str(layout).removeprefix("torch."), batch, partial(resnet, x)
        yield TOKENS, "eager", NEW_TOKENS, generate


def our_work() -> Work:
    sys.path.append(str(Path(__file__).parents[1] / "examples"))
    import gpt2
    import resnet

    import mindspore as ms

    def generate() -> list[int]:
        return [*gpt2.generate(writer, PROMPT)]

    classifier, writer = resnet.load(RESNET), gpt2.load(GPT2, len(PROMPT) + NEW_TOKENS)
    for name, mode in ("eager", ms.PYNATIVE_MODE), ("graph", ms.GRAPH_MODE):
        ms.set_context(mode=mode)
        for batch in BATCHES:
            workload, pixels = images(batch)
            yield workload, name, batch, partial(classifier, ms.Tensor(pixels))
        yield TOKENS, name, NEW_TOKENS, generate
    writer.cut(4)
    yield TOKENS, "4 ranks", NEW_TOKENS, generate


def rates(work: Work, seconds: float) -> list[tuple[str, str, float]]:
    found = []
    for workload, way, count, call in work:
        call()
        times: list[float] = []
        while sum(times) < seconds or len(times) < 3:
            start = time.perf_counter()
            call()
            times.append(time.perf_counter() - start)
        found.append((workload, way, count / statistics.median(times)))
    return found


def print_profiles() -> None:
    import mindspore as ms

    for workload, way, _, call in our_work():
        call()
        with ms.profile() as profile:
            call()
        print(f"{workload}, {way}\n{profile.table(rows=8)}\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seconds", type=float, default=3.0)
    parser.add_argument("--profile", action="store_true", help="show where our time goes instead")
    parser.add_argument("--as-peer", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.as_peer:
        return print(json.dumps(rates(torch_work(), options.seconds)))
    if options.profile:
        return print_profiles()

    theirs = []
    if python := os.environ.get("TORCH_PYTHON"):
        command = [python, __file__, "--as-peer", "--seconds", str(options.seconds)]
        output = subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout
        theirs = json.loads(output.splitlines()[-1])
    else:
        print("TORCH_PYTHON is not set, so PyTorch is left out.", file=sys.stderr)
    for workload, way, rate in sorted(rates(our_work(), options.seconds)):
        line = f"{workload:38} {way:8} {rate:7.1f}"
        if peers := [(rate, way) for same, way, rate in theirs if same == workload]:
            best, how = max(peers)
            line += f"   PyTorch {best:7.1f} ({how})   ratio {rate / best:.2f}"
        print(line)


if __name__ == "__main__":
    main()
