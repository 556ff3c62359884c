import ast
from pathlib import Path

import pytest

import sot

ROOT = Path(sot.__file__).parent
LAYERS = {
    "_cfast": 1,
    "graph": 1,
    "ops": 2,
    "guards": 2,
    "compiler": 3,
    "tensor": 4,
    "program": 4.5,
    "files": 4.5,
    "nn": 5,
    "optimizer": 5.5,
    "io": 5.5,
    "vision": 5.5,
    "opcode_executor": 6,
    "ast_transformer": 6,
    "jit": 7,
    "static": 8,
    "testing": 8,
    "debug": 8,
}


@pytest.mark.parametrize("folder", LAYERS)
def test_a_folder_imports_only_from_lower_layers(folder):
    for path in (ROOT / folder).rglob("*.py"):
        depth = len(path.relative_to(ROOT).parts)
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.ImportFrom) and node.level == depth and node.module:
                other = node.module.split(".")[0]
                assert other == folder or LAYERS.get(other, 0) < LAYERS[folder], (path, other)
