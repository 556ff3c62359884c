"""Draws the README's chart from the figures of `python -m benchmarks --json`."""

import argparse
import json
from collections.abc import Callable
from pathlib import Path

from matplotlib import rc_context
from matplotlib.figure import Figure

from .workloads import WORKLOADS

# Each with its label, marker and colour.
ENGINES = {
    "numba": ("Numba", "s", "#e69f00"),
    "pythran": ("Pythran", "D", "#999999"),
    "jax": ("JAX", "^", "#009e73"),
    "torch": ("torch.compile", "x", "#cc79a7"),
    "sot": ("sot", "o", "#0b4f8a"),
}
PANELS = {False: "Whole arrays", True: "Loops"}


def read_speedups(path: Path) -> dict[str, dict[str, float]]:
    """By engine and workload, at the largest number of threads that was measured."""
    measurements = json.loads(path.read_text())["measurements"]
    threads = max(m["job"]["threads"] for m in measurements)
    speedups: dict[str, dict[str, float]] = {engine: {} for engine in ENGINES}
    for m in measurements:
        engine = m["job"]["engine"].removesuffix("_parallel")
        is_valid = m["status"] == "ok" and m["speedup"] and m["job"]["threads"] == threads
        if engine in ENGINES and is_valid:
            speedups[engine][m["job"]["workload"]] = m["speedup"]
    return {engine: ratios for engine, ratios in speedups.items() if ratios}


def draw(speedups: dict[str, dict[str, float]]) -> Figure:
    figure = Figure(figsize=(10, 11), layout="constrained")
    for axes, (is_loop_bound, title) in zip(figure.subplots(1, 2), PANELS.items(), strict=True):
        ours = speedups["sot"]
        names = sorted(
            (x for x in ours if WORKLOADS[x].is_loop_bound == is_loop_bound), key=ours.get
        )
        for engine, measured in speedups.items():
            label, marker, colour = ENGINES[engine]
            ratios = [measured.get(name, float("nan")) for name in names]
            axes.plot(ratios, names, marker, color=colour, label=label, markersize=5)
        axes.axvline(1, color="grey", linewidth=1)
        axes.set(title=title, xscale="log", xlabel="times faster than NumPy")
        axes.xaxis.set_major_formatter("{x:g}")
        axes.tick_params(labelsize=8)
        axes.grid(color="#eeeeee")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=len(ENGINES))
    return figure


def run(draw_from: Callable[[Path], Figure], description: str | None) -> None:
    """The command line of a chart."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("figures", type=Path)
    parser.add_argument("picture", type=Path)
    options = parser.parse_args()
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "sot"}):
        draw_from(options.figures).savefig(options.picture, metadata={"Date": None})


if __name__ == "__main__":
    run(lambda path: draw(read_speedups(path)), __doc__)
