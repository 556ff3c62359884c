import os
from typing import Any

import numpy as np

def dot_loop(dtype: np.dtype[Any]) -> int: ...

class Library:
    def __init__(self, path: str | os.PathLike[str]) -> None: ...
    def find(self, name: str) -> int: ...
