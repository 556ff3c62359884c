"""What one run of a program found out about its functions is a hint to the next."""

from pathlib import Path

import pytest

from sot._cfast.frames.site import Standing
from sot.compiler.native import cache
from sot.debug import experience
from sot.debug.experience import Experience, Hint
from sot.opcode_executor.cache.sites import Family

VERSION_1 = b"sot hints 1\n17 2000000 90000000 120000000\n23 5000000 -1 6000000\n"


def work(x):
    return x + 1


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("SOT_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(experience.atexit, "register", lambda _: None)


def next_run(spent=0):
    """The site of `work` in a new process, which then traces it for so long."""
    family = Family(is_unasked=True)
    (remembered := Experience(family)).advise(work.__code__)
    site = family.root_site(work.__code__)
    advice = site.standing, site.spent_ns
    site.spent_ns += spent
    remembered.save()
    return advice


def test_version_1_is_read_and_written():
    hints = experience.parse(VERSION_1)
    assert hints == {17: Hint(2 * 10**6, 9 * 10**7, 12 * 10**7), 23: Hint(5 * 10**6, -1, 6 * 10**6)}
    assert experience.spell(hints) == VERSION_1


@pytest.mark.parametrize(
    "stored", [b"", b"\xff\0", VERSION_1[:-12], VERSION_1.replace(b"hints 1", b"hints 2")]
)
def test_anything_else_counts_as_no_hints(stored):
    assert experience.parse(stored) == {}


def test_what_paid_is_traced_at_once():
    hints = {experience._checksum(work.__code__): Hint(10**6, 10**8, 10**9)}
    cache.write(Experience(Family())._key, experience.spell(hints), "hints")
    assert next_run() == (Standing.FAVOURED, 0)


def test_what_did_not_pay_must_first_run_for_much_longer():
    assert next_run(spent=10**7) == (Standing.FOUND, 0)
    assert next_run() == next_run() == (Standing.FOUND, 10**8)


def test_a_damaged_file_or_no_folder_changes_nothing(tmp_path, monkeypatch):
    next_run(spent=10**7)
    (stored,) = Path(tmp_path).glob("*.hints")
    stored.write_bytes(stored.read_bytes()[:-3])
    assert next_run() == (Standing.FOUND, 0)
    monkeypatch.setenv("SOT_CACHE_DIR", str(stored / "below a file"))
    assert next_run(spent=10**7) == (Standing.FOUND, 0)
