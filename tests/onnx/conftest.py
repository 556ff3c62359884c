import importlib.util

import pytest

# `make test-onnx` installs them.
if not all(map(importlib.util.find_spec, ("onnx", "onnxruntime"))):
    collect_ignore_glob = ["test_*.py"]


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
