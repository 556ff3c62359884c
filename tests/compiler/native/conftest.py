import pytest

from sot.compiler.native import unit


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """An empty cache."""
    monkeypatch.setenv("SOT_CACHE_DIR", str(tmp_path / "cache"))
    yield tmp_path / "cache"
    unit._stop()
