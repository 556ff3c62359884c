"""Draws the README's chart from the figures of `python -m benchmarks.real --json`."""

import json

from matplotlib.figure import Figure

from ..chart import run

# Each with its label, the plain time that it is set against, its marker and its colour.
RUNS = {
    "cold": ("whole process, empty cache", "plain", "s", "#e69f00"),
    "warm": ("a later round in the same process", "plain_warm", "o", "#0b4f8a"),
}
PANELS = {"packages": "Other people's packages", "scripts": "Our scripts"}


def draw(programs: dict[str, dict[str, float]]) -> Figure:
    figure = Figure(figsize=(10, 7), layout="constrained")
    for axes, (group, title) in zip(figure.subplots(1, 2), PANELS.items(), strict=True):
        chosen = {name: times for name, times in programs.items() if times["group"] == group}
        names = sorted(chosen, key=lambda name: chosen[name]["plain_warm"] / chosen[name]["warm"])
        for key, (label, plain, marker, colour) in RUNS.items():
            ratios = [chosen[name][plain] / chosen[name][key] for name in names]
            axes.plot(ratios, names, marker, color=colour, label=label, markersize=5)
        axes.axvline(1, color="grey", linewidth=1)
        axes.set(title=title, xlabel="times as fast as plain Python")
        axes.tick_params(labelsize=8)
        axes.grid(color="#eeeeee")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=2)
    return figure


if __name__ == "__main__":
    run(lambda path: draw(json.loads(path.read_text())), __doc__)
