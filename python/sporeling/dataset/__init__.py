"""Data pipelines: sources of rows, the stages that change them, and iterators."""

from sporeling.dataset import config, samplers, text, transforms, vision
from sporeling.dataset._files import (
    Cifar10Dataset,
    Cifar100Dataset,
    FashionMnistDataset,
    KMnistDataset,
    MnistDataset,
)
from sporeling.dataset._folders import ImageFolderDataset
from sporeling.dataset._pipeline import Dataset
from sporeling.dataset._pipeline import zip_datasets as zip
from sporeling.dataset._records import MindDataset
from sporeling.dataset._sources import GeneratorDataset, NumpySlicesDataset, Shuffle
from sporeling.dataset._texts import CSVDataset, TextFileDataset
from sporeling.dataset.samplers import *  # noqa: F403

__all__ = [
    "CSVDataset",
    "Cifar10Dataset",
    "Cifar100Dataset",
    "Dataset",
    "FashionMnistDataset",
    "GeneratorDataset",
    "ImageFolderDataset",
    "KMnistDataset",
    "MindDataset",
    "MnistDataset",
    "NumpySlicesDataset",
    "Shuffle",
    "TextFileDataset",
    "config",
    "samplers",
    "text",
    "transforms",
    "vision",
    "zip",
]
__all__ += samplers.__all__
