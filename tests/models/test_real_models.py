"""The examples' ResNet-18 and GPT-2 give what PyTorch's give, on one device and on four ranks."""

import json
import os
import subprocess
import sys
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

import sporeling as ms
from sporeling import Tensor, ops

EXAMPLES = Path(__file__).parents[2] / "examples"
TORCH = os.environ.get("TORCH_PYTHON")
TINY = {"vocab_size": 51, "n_positions": 32, "n_embd": 16, "n_layer": 2, "n_head": 4}
TINY |= {"layer_norm_epsilon": 1e-5, "model_type": "gpt2", "activation_function": "gelu_new"}

sys.path.append(str(EXAMPLES))
gpt2, resnet = import_module("gpt2"), import_module("resnet")


def draw_picture(path):
    """Rings and stripes in unequal sides, so that a wrong crop, filter or axis shows."""
    y, x = np.mgrid[:301, :415]
    planes = np.sin(np.hypot(x - 170, y - 120) / 9), np.sin(x / 5), np.cos((x + 2 * y) / 23)
    Image.fromarray(np.uint8(np.dstack(planes) * 127 + 128)).save(path)
    return path


@pytest.fixture(scope="module", params=["random", pytest.param("real", marks=pytest.mark.slow)])
def peer(request, tmp_path_factory):
    """Where the weights are, and what PyTorch makes of them."""
    if not TORCH:
        pytest.skip("TORCH_PYTHON is not set to a Python with timm and transformers")
    folder = tmp_path_factory.mktemp("models")
    picture, names = draw_picture(folder / "picture.png"), ()
    if request.param == "real":
        pytest.importorskip("huggingface_hub")
        names = resnet.WEIGHTS, gpt2.WEIGHTS
    command = [TORCH, Path(__file__).with_name("torch_models.py"), folder, *names]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-3000:]
    sources = names or (str(folder / "resnet"), str(folder / "gpt2"))
    expected = np.load(folder / "expected.npz")
    return SimpleNamespace(resnet=sources[0], gpt2=sources[1], picture=picture, **expected)


def step_logits(net, prompt, following):
    """The logits after the prompt, and after each of the tokens that are then fed singly."""
    pieces, known, found = [prompt, *([token] for token in following)], 0, []
    for piece in pieces:
        positions = ops.arange(known, known := known + len(piece), dtype=ms.int32)
        found.append(net(Tensor(piece, ms.int32), positions).asnumpy())
    return np.array(found)


def tiny_gpt2(capacity):
    net, rng = gpt2.GPT2(TINY, capacity), np.random.default_rng(0)
    for weight in net.trainable_params():
        weight.set_data(Tensor(rng.normal(0, 0.5, weight.shape), ms.float32))
    return net


def run_example(name, *arguments):
    command = [sys.executable, "-B", "-m", "sporeling", "run", EXAMPLES / name, *arguments]
    return subprocess.run(command, capture_output=True, text=True)


def test_resnet_agrees_with_timm_from_the_file_to_the_logits(peer, mode):
    (image,) = resnet.preparation(peer.resnet)(np.fromfile(peer.picture, np.uint8))
    np.testing.assert_allclose(image, peer.image, atol=1e-5, strict=True)
    logits = mode(resnet.load(peer.resnet))(Tensor(image[None])).asnumpy()
    np.testing.assert_allclose(logits, peer.classes, rtol=0, atol=1e-3, strict=True)


def test_resnet_example_prints_the_likeliest_classes_by_name(peer, tmp_path):
    labels = tmp_path / "labels.txt"
    labels.write_text("\n".join(f"kind {number}" for number in range(peer.classes.size)))
    done = run_example(
        "resnet.py", peer.picture, labels, "--weights", peer.resnet, "--labels", labels
    )
    shown = [int(line.split()[-1]) for line in done.stdout.splitlines()[1:]]
    assert shown == np.argsort(-peer.classes[0])[:5].tolist()
    assert done.stderr.startswith(f"{labels}: ") and "cannot be decoded" in done.stderr


@pytest.mark.parametrize("ranks", [1, 4])
def test_gpt2_agrees_with_transformers_at_every_step(peer, ranks):
    prompt, generated = peer.prompt.tolist(), peer.generated.tolist()
    net = gpt2.load(peer.gpt2, len(prompt) + len(generated))
    if ranks > 1:
        net.cut(ranks)
    logits = step_logits(net, prompt, generated[:-1])
    np.testing.assert_allclose(logits, peer.logits, rtol=0, atol=1e-3, strict=True)
    assert [*gpt2.generate(net, prompt)] == generated


def test_the_cache_gives_what_reading_the_whole_text_gives():
    tokens = [5, 9, 50, 0, 17, 9, 33]
    whole = [step_logits(tiny_gpt2(8), tokens[:end], [])[0] for end in range(3, 8)]
    np.testing.assert_allclose(step_logits(tiny_gpt2(8), tokens[:3], tokens[3:]), whole, atol=1e-4)


def test_four_ranks_generate_the_same_tokens_and_hold_a_quarter_each():
    def tokens(net):
        ms.set_seed(3)
        return [*gpt2.generate(net, [5, 9, 50], temperature=1.5)]

    alone, net = tokens(tiny_gpt2(24)), tiny_gpt2(24)
    net.cut(4)
    assert tokens(net) == alone and len(set(alone)) > 5
    assert len(ms.compilations(net)) == 2  # One graph for the prompt, and one for all the steps.
    plan = ms.explain(net, Tensor([1], ms.int32), Tensor([3], ms.int32)).to_dict()
    large = [each for each in plan["parameters"] if len(each["shape"]) > 1]
    whole = [
        each["name"] for each in large if np.prod(each["slice_shape"]) * 4 > np.prod(each["shape"])
    ]
    assert set(whole) <= {"wpe.embedding_table"}


@pytest.mark.slow
def test_gpt2_example_writes_the_same_text_on_one_rank_and_on_four():
    pytest.importorskip("huggingface_hub")
    pytest.importorskip("tokenizers")
    one, four = (run_example("gpt2.py", "Once upon a time", "--ranks", n) for n in "14")
    assert one.returncode == four.returncode == 0, one.stderr + four.stderr
    assert one.stdout == four.stdout
    assert one.stdout.startswith("Once upon a time") and len(one.stdout.split()) > 15


def test_a_folder_with_the_wrong_files_is_refused(tmp_path):
    with pytest.raises(SystemExit, match=r"has no config\.json"):
        gpt2.load(str(tmp_path), 8)
    (tmp_path / "config.json").write_text(json.dumps(TINY))
    with pytest.raises(SystemExit, match="32 tokens at most"):
        gpt2.load(str(tmp_path), 33)
    ms.save_checkpoint(ms.nn.Dense(1, 1), tmp_path / "model", format="safetensors")
    with pytest.raises(SystemExit, match="another model's weights"):
        gpt2.load(str(tmp_path), 8)
