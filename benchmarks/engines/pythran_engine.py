"""Pythran: the program as written, compiled ahead of time with vectors and fast math."""

import hashlib
import inspect
import os
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from typing import Any

import numpy as np
import pythran

from .engine import Engine, Function, helpers_of

OPTIONS = ["-O3", "-march=native", "-ffast-math", "-DUSE_XSIMD"]
CONFIG = ["compiler.blas=scipy-openblas"]  # by default it needs the system's


def type_of(value: Any) -> str:
    if isinstance(value, np.ndarray):
        return f"{value.dtype}[{', '.join(':' * value.ndim)}]"
    return type(value).__name__


def source_of(function: Function) -> str:
    helpers = "".join(map(source_of, helpers_of(function).values()))
    return helpers + inspect.getsource(function).replace(", strict=True", "")


class Pythran(Engine):
    def compile(self, function: Function, arguments: tuple[Any, ...]) -> Function:
        signature = f"{function.__name__}({', '.join(map(type_of, arguments))})"
        text = (
            f"#pythran export {signature}\nimport math\nimport numpy as np\n{source_of(function)}"
        )
        name = f"program_{hashlib.sha256(text.encode()).hexdigest()[:16]}"
        # Building takes many seconds, and a program's two sizes can share the result.
        library = Path(os.environ["PYTHRAN_LIBRARIES"], f"{name}.so")
        if not library.exists():
            library.parent.mkdir(exist_ok=True)
            pythran.compile_pythrancode(
                name, text, output_file=str(library), extra_compile_args=OPTIONS, config=CONFIG
            )
        module = module_from_spec(spec_from_file_location(name, library))
        compiled: Function = getattr(module, function.__name__)
        return compiled


ENGINE = Pythran
