"""Finds the files that Paddle would download, where it would put them. Nothing is downloaded."""

from __future__ import annotations

import hashlib
import os
import tarfile
import zipfile
from pathlib import Path

__all__ = ["get_path_from_url", "get_weights_path_from_url", "is_url"]
__dir__ = __all__.copy

WEIGHTS_HOME = os.path.expanduser("~/.cache/paddle/hapi/weights")


def is_url(path: str) -> bool:
    return path.startswith(("http://", "https://"))


def _unpacked(path: Path) -> Path:
    """The one file or folder in an archive, or else a folder of the archive's name."""
    is_zip = zipfile.is_zipfile(path)
    with zipfile.ZipFile(path) if is_zip else tarfile.open(path) as archive:
        names = archive.namelist() if isinstance(archive, zipfile.ZipFile) else archive.getnames()
        tops = {part for name in names for part in Path(name).parts[:1]}
        folder = path.parent if len(tops) == 1 else path.parent / path.stem
        if isinstance(archive, zipfile.ZipFile):
            archive.extractall(folder)
        else:
            archive.extractall(folder, filter="data")
    return folder / tops.pop() if len(tops) == 1 else folder


def get_path_from_url(
    url: str,
    root_dir: str,
    md5sum: str | None = None,
    check_exist: bool = True,
    decompress: bool = True,
    method: str = "get",
) -> str:
    """The file in `root_dir` that has the last part of `url` as its name."""
    path = Path(root_dir, url.rpartition("/")[2])
    if not (check_exist and path.is_file()):
        raise FileNotFoundError(f"sot downloads nothing: save {url} as {path}")
    if md5sum:
        with path.open("rb") as file:
            if (found := hashlib.file_digest(file, "md5").hexdigest()) != md5sum:
                raise ValueError(f"{path} has the MD5 sum {found}, not {md5sum}: fetch {url} again")
    is_archive = path.name.endswith((".zip", ".tar", ".tgz", ".tar.gz", ".tar.bz2", ".tar.xz"))
    return str(_unpacked(path) if decompress and is_archive else path)


def get_weights_path_from_url(url: str, md5sum: str | None = None) -> str:
    return get_path_from_url(url, WEIGHTS_HOME, md5sum)
