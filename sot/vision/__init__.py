"""Images: data sets, transforms, models, and the operations of object detectors."""

from . import datasets, models, ops, transforms
from .image import get_image_backend, image_load, set_image_backend

__all__ = [
    "datasets",
    "get_image_backend",
    "image_load",
    "models",
    "ops",
    "set_image_backend",
    "transforms",
]
__dir__ = __all__.copy
