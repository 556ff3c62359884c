"""Data sets of images, from local files."""

from .folders import DatasetFolder, ImageFolder
from .published import MNIST, VOC2012, Cifar10, Cifar100, FashionMNIST, Flowers

__all__ = [
    "MNIST",
    "VOC2012",
    "Cifar10",
    "Cifar100",
    "DatasetFolder",
    "FashionMNIST",
    "Flowers",
    "ImageFolder",
]
__dir__ = __all__.copy
