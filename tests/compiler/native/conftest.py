import pytest


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """An empty cache."""
    monkeypatch.setenv("SOT_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"
