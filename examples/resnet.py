"""Classifies images with ResNet-18, on weights that were trained on ImageNet.

    sporeling run examples/resnet.py IMAGE... [--weights NAME_OR_FOLDER] [--labels FILE]

The weights are fetched by name, which needs `pip install huggingface_hub`, or read from a folder
with timm's `config.json` and `model.safetensors`.
"""

import argparse
from pathlib import Path

import numpy as np
from pretrained import load_weights, read_config, read_weights

import mindspore as ms
from mindspore import Tensor, nn, ops
from mindspore.dataset import transforms, vision

WEIGHTS = "timm/resnet18.a1_in1k"
NORM_NAMES = {
    "weight": "gamma",
    "bias": "beta",
    "running_mean": "moving_mean",
    "running_var": "moving_variance",
}


def convolution(inputs: int, outputs: int, size: int, stride: int) -> nn.Conv2d:
    # 'same' would pad only the bottom and the right under a stride, unlike PyTorch.
    return nn.Conv2d(inputs, outputs, size, stride, pad_mode="pad", padding=size // 2)


class Block(nn.Cell):
    def __init__(self, inputs: int, outputs: int, stride: int) -> None:
        super().__init__()
        self.conv1, self.bn1 = convolution(inputs, outputs, 3, stride), nn.BatchNorm2d(outputs)
        self.conv2, self.bn2 = convolution(outputs, outputs, 3, 1), nn.BatchNorm2d(outputs)
        self.downsample = (
            nn.SequentialCell(convolution(inputs, outputs, 1, stride), nn.BatchNorm2d(outputs))
            if stride > 1
            else nn.Identity()
        )

    def construct(self, x: Tensor) -> Tensor:
        y = ops.relu(self.bn1(self.conv1(x)))
        return ops.relu(self.bn2(self.conv2(y)) + self.downsample(x))


def stage(inputs: int, outputs: int, stride: int) -> nn.Cell:
    return nn.SequentialCell(Block(inputs, outputs, stride), Block(outputs, outputs, 1))


class ResNet18(nn.Cell):
    def __init__(self, classes: int = 1000) -> None:
        super().__init__()
        self.conv1, self.bn1 = convolution(3, 64, 7, 2), nn.BatchNorm2d(64)
        self.pool = nn.MaxPool2d(3, 2, pad_mode="pad", padding=1)
        self.layer1, self.layer2 = stage(64, 64, 1), stage(64, 128, 2)
        self.layer3, self.layer4 = stage(128, 256, 2), stage(256, 512, 2)
        self.fc = nn.Dense(512, classes)

    def construct(self, images: Tensor) -> Tensor:
        x = self.pool(ops.relu(self.bn1(self.conv1(images))))
        x = self.layer4(self.layer3(self.layer2(self.layer1(x))))
        return self.fc(x.mean((2, 3)))


def load(source: str) -> ResNet18:
    net = ResNet18(read_config(source)["num_classes"])
    found, weights = read_weights(source), {}
    for name, value in found.items():
        layer, _, kind = name.rpartition(".")
        is_norm = f"{layer}.running_mean" in found
        weights[f"{layer}.{NORM_NAMES.get(kind, kind)}" if is_norm else name] = value
    load_weights(net, weights)
    return net


def preparation(source: str) -> transforms.Compose:
    """Turns an image file's bytes into what the network saw in training."""
    trained = read_config(source)["pretrained_cfg"]
    side = trained["input_size"][-1]
    steps = [
        vision.Decode(to_pil=True),
        vision.Resize(int(side / trained["crop_pct"]), vision.Inter.BICUBIC),
        vision.CenterCrop(side),
        vision.ToTensor(),
        vision.Normalize(trained["mean"], trained["std"], is_hwc=False),
    ]
    return transforms.Compose(steps)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("images", metavar="IMAGE", nargs="+")
    parser.add_argument("--weights", metavar="NAME_OR_FOLDER", default=WEIGHTS)
    parser.add_argument("--labels", metavar="FILE", help="the classes' names, one on each line")
    options = parser.parse_args()
    ms.set_context(mode=ms.GRAPH_MODE)

    net, prepare = load(options.weights), preparation(options.weights)
    labels = [f"class {number}" for number in range(net.fc.out_channels)]
    if options.labels:
        names = Path(options.labels).read_text(encoding="utf-8").splitlines()
        if len(names) != len(labels):
            raise SystemExit(f"{options.labels} has {len(names)} lines, not {len(labels)}.")
        labels = names
    for path in options.images:
        try:
            (image,) = prepare(np.fromfile(path, np.uint8))
        except (OSError, RuntimeError) as error:
            raise SystemExit(f"{path}: {error}") from None
        chances, classes = ops.topk(ops.softmax(net(Tensor(image[None]))[0]), min(5, len(labels)))
        print(path)
        for chance, number in zip(chances.tolist(), classes.tolist(), strict=True):
            print(f"{chance:8.1%}  {labels[number]}")


if __name__ == "__main__":
    main()
