"""Small things that Paddle keeps under this name."""

from . import dlpack, download, unique_name
from .installation import deprecated, require_version, run_check, try_import
from .nests import flatten, map_structure, pack_sequence_as

__all__ = [
    "deprecated",
    "dlpack",
    "download",
    "flatten",
    "map_structure",
    "pack_sequence_as",
    "require_version",
    "run_check",
    "try_import",
    "unique_name",
]
__dir__ = __all__.copy
