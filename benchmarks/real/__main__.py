"""Times whole programs with and without sot. Exits with 1 if one fails or its output differs."""

import argparse
import compileall
import dataclasses
import json
import statistics
import sys
from pathlib import Path

from .measure import Failure, Times, measure
from .programs import GROUPS, HERE, Program, programs
from .rounds import CLOCKS

WARM_TARGET = 0.95  # times as fast as plain
COLD_SHARE, COLD_SECONDS = 0.10, 0.05  # what a cold process may take beyond a plain one
_ROW = "{:26}{:>9}{:>9}{:>9}{:>9}{:>9}  {}"


def _ratios(times: Times) -> dict[str, float]:
    ratios = {"cold": times.plain / times.cold}
    if times.second:
        ratios["second"] = times.plain / times.second
    if times.plain_warm and times.warm:
        ratios["warm"] = times.plain_warm / times.warm
    return ratios


def _misses(times: Times) -> list[str]:
    missed = {
        "cold": times.cold > times.plain * (1 + COLD_SHARE) + COLD_SECONDS,
        "warm": _ratios(times).get("warm", 1) < WARM_TARGET,
    }
    return [target for target, is_missed in missed.items() if is_missed]


def _ratio_cells(ratios: dict[str, float]) -> list[str]:
    return [f"{ratios[key]:.2f}x" if key in ratios else "" for key in ("cold", "second", "warm")]


def _row(name: str, times: Times) -> str:
    extra = f"{1000 * (times.cold - times.plain):+.0f} ms"
    verdict = " and ".join(_misses(times))
    cells = _ratio_cells(_ratios(times))
    return _ROW.format(name, f"{times.plain:.2f} s", extra, *cells, verdict and f"MISSED {verdict}")


def _summary(measured: list[Times]) -> str:
    ratios = [_ratios(times) for times in measured]
    means = {key: statistics.geometric_mean(each[key] for each in ratios) for key in ratios[0]}
    misses = [target for times in measured for target in _misses(times)]
    verdict = ", ".join(f"{misses.count(key)} missed {key}" for key in means if key != "second")
    return _ROW.format(f"geometric mean of {len(measured)}", "", "", *_ratio_cells(means), verdict)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.real", description=__doc__)
    add = parser.add_argument
    add("names", nargs="*", help=f"parts of programs' names, or groups: {', '.join(GROUPS)}")
    add("--list", action="store_true", help="name the programs, and run none")
    add("--rounds", type=int, default=2, help="warm rounds; the best counts. 0 times cold only")
    add("--clock", choices=CLOCKS, default="wall", help="cpu is steadier on a busy machine")
    add("--json", type=Path, metavar="FILE", help="also write the seconds here")
    return parser


def _is_named(program: Program, name: str) -> bool:
    return name == program.group if name in GROUPS else name in program.name


def main() -> int:
    parser = _parser()
    options = parser.parse_args()
    if options.rounds < 0:
        parser.error("--rounds cannot be negative")
    chosen = list(programs())
    for name in options.names:
        if not any(_is_named(program, name) for program in chosen):
            parser.error(f"no program's name contains {name!r}; --list names them")
    chosen = [p for p in chosen if any(_is_named(p, name) for name in options.names or [""])]
    if options.list:
        print(*(f"{program.group:10} {program.name}" for program in chosen), sep="\n")
        return 0

    # An installed package comes with its bytecode, so no process should be charged for making it.
    for folder in ("sot", "benchmarks"):
        compileall.compile_dir(HERE.parent.parent / folder, quiet=1)
    results: dict[Program, Times] = {}
    for group in dict.fromkeys(program.group for program in chosen):
        print(f"\n{group}: {GROUPS[group]}")
        print(_ROW.format("", "plain", "extra", "cold", "second", "warm", ""))
        for program in (program for program in chosen if program.group == group):
            try:
                results[program] = measure(program, options.clock, options.rounds)
                print(_row(program.name, results[program]), flush=True)
            except Failure as failure:
                print(f"{program.name:26}FAILED: {failure}", flush=True)
        if len(measured := [times for p, times in results.items() if p.group == group]) > 1:
            print(_summary(measured))
    if options.json:
        seconds = {p.name: {"group": p.group} | dataclasses.asdict(t) for p, t in results.items()}
        options.json.write_text(json.dumps(seconds, indent=1))
    return int(len(results) < len(chosen))


if __name__ == "__main__":
    sys.exit(main())
