"""A model's tensors as a folder with one file for each, in the binary form that Paddle loads."""

from __future__ import annotations

import glob
import hashlib
import shutil
from collections.abc import Iterable
from pathlib import Path
from typing import Any
from urllib.parse import quote

from ...files import atomic, records, streams


def digest_of(stored: dict[str, Any]) -> str:
    digest = hashlib.sha256()
    for name in sorted(stored):
        for chunk in records.chunks(stored[name]):
            digest.update(chunk)
    return digest.hexdigest()


def folder_of(program_path: Path, digest: str) -> Path:
    """The digest in its name keeps a new model's tensors apart from those of the earlier one."""
    return program_path.with_suffix(f".tensors-{digest[:16]}")


def write(folder: Path, stored: dict[str, Any]) -> None:
    for name, array in stored.items():
        atomic.write(folder / quote(name, safe="@"), records.chunks(array))


def read(folder: Path, names: Iterable[str]) -> dict[str, Any]:
    stored = {}
    for name in names:
        path = folder / quote(name, safe="@")
        with streams.reading(path), streams.opened(path) as file:
            stored[name] = records.read(file)
            file.expect_end()
    return stored


def remove_others(program_path: Path, kept: Path | None) -> None:
    pattern = f"{glob.escape(program_path.stem)}.tensors-{'[0-9a-f]' * 16}"
    for folder in program_path.parent.glob(pattern):
        if folder != kept:
            shutil.rmtree(folder)
