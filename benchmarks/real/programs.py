"""The programs, in their groups."""

import importlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).parent
GROUPS = {
    "packages": "other people's packages, under `sot run`",
    "scripts": "scripts as students and scientists write them, under `sot run`",
    "functions": "ordinary functions that are hard to speed up, decorated",
    "overheads": "programs with nothing to gain, under `sot run`",
}
_REPEAT = "\nimport benchmarks.real.rounds\nbenchmarks.real.rounds.repeat_script()\n"
_SMALL_LOOP = """
def f{0}(x):
    total = 0
    for i in range(3):
        if x[i] > 1:
            total = total + x * {0}
    return total
print(f{0}(np.arange(5.0))[1])
"""
_OVERHEADS = {
    "trivial": "import numpy as np\nprint(np.arange(3).sum())\n",
    "many_small_loops": "import numpy as np\n" + "".join(map(_SMALL_LOOP.format, range(300))),
}


@dataclass(frozen=True)
class Program:
    group: str
    name: str
    source: str

    @property
    def is_decorated(self) -> bool:
        """Whether the program translates a function itself, and so needs no `sot run`."""
        return self.group == "functions"

    @property
    def has_warm_time(self) -> bool:
        """An overhead is all start-up, so a later round would be too short to time."""
        return self.group != "overheads"


def script(group: str, name: str, source: str) -> Program:
    return Program(group, name, source + _REPEAT)


def _files(group: str) -> list[Path]:
    return sorted((HERE / group).glob("[!_]*.py"))


def programs() -> Iterator[Program]:
    for group in ("packages", "scripts"):
        for path in _files(group):
            yield script(group, path.stem, path.read_text(encoding="utf-8"))
    for path in _files("functions"):
        for workload in importlib.import_module(f"{__package__}.functions.{path.stem}").WORKLOADS:
            source = f"from {__package__}.call import call\ncall{path.stem, workload.name}\n"
            yield Program("functions", workload.name, source)
    for name, source in _OVERHEADS.items():
        yield script("overheads", name, source)
