import os
from pathlib import Path

import pytest

from sot.compiler.native import cache

KEY, OTHER = cache.key_of("source", "compiler"), cache.key_of("source", "another")


def test_an_entry_comes_back_and_is_private(folder):
    cache.write(KEY, b"code")
    assert (cache.read(KEY), cache.read(OTHER)) == (b"code", None)
    assert [path.stat().st_mode & 0o77 for path in (folder, *folder.iterdir())] == [0, 0]


def test_an_entry_of_the_first_version_can_be_read():
    entry = (Path(__file__).parent / "version_1.native").read_bytes()
    assert cache.unpack("0" * 40, entry) == b"a library"


@pytest.mark.parametrize(
    "damage",
    [lambda x: b"", lambda x: x[:-1], lambda x: x[:20], lambda x: x + b"!", lambda x: b"?" + x[1:]],
)
def test_a_damaged_entry_is_absent(folder, damage):
    cache.write(KEY, b"code")
    (path,) = folder.iterdir()
    path.write_bytes(damage(path.read_bytes()))
    assert cache.read(KEY) is None


def test_an_entry_under_another_name_or_that_others_can_write_is_absent(folder):
    cache.write(KEY, b"code")
    (path,) = folder.iterdir()
    path.with_stem(OTHER).write_bytes(path.read_bytes())
    path.chmod(0o666)
    assert cache.read(KEY) is cache.read(OTHER) is None


def test_a_folder_that_cannot_be_made_is_no_error(folder):
    folder.write_text("a file")
    cache.write(KEY, b"code")
    assert (cache.read(KEY), cache.usage(), cache.clear()) == (None, (0, 0), 0)


def test_the_least_recently_used_and_the_abandoned_are_removed(folder, monkeypatch):
    monkeypatch.setattr(cache, "MAX_BYTES", 2500)
    for key in (KEY, OTHER):
        cache.write(key, bytes(1000))
    (folder / f"{KEY}.killed.part").write_bytes(b"half")
    for path in folder.iterdir():
        os.utime(path, (1, 1))
    cache.read(KEY)
    cache.write(third := cache.key_of("third"), bytes(1000))
    assert {path.stem for path in folder.iterdir()} == {KEY, third}


def test_clearing_spares_other_files(folder):
    cache.write(KEY, b"code")
    (folder / "notes.txt").write_text("mine")
    assert cache.usage()[0] == cache.clear() == 1
    assert [path.name for path in folder.iterdir()] == ["notes.txt"]
