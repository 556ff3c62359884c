import os

import pytest

# These need ONNX Runtime and a few minutes: `make test-onnx`.
if not os.environ.get("SOT_ONNX_TESTS"):
    collect_ignore_glob = ["test_*.py"]


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yield
    (tmp_path / "model.onnx").unlink(missing_ok=True)  # together they take 5 GB
