"""Data pipelines: sources of rows, the stages that change them, and iterators."""

from sporeling.dataset import config, transforms, vision
from sporeling.dataset._files import Cifar10Dataset, FashionMnistDataset, MnistDataset
from sporeling.dataset._pipeline import Dataset
from sporeling.dataset._sources import GeneratorDataset, NumpySlicesDataset

__all__ = [
    "Cifar10Dataset",
    "Dataset",
    "FashionMnistDataset",
    "GeneratorDataset",
    "MnistDataset",
    "NumpySlicesDataset",
    "config",
    "transforms",
    "vision",
]
