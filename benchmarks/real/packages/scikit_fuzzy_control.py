"""Agents: a fuzzy controller sets a fan's speed, and fuzzy c-means sorts its readings."""

import numpy as np
import skfuzzy
from skfuzzy import control

from benchmarks.real.bits import show


def main():
    heat = control.Antecedent(np.linspace(0, 40, 41), "heat")
    damp = control.Antecedent(np.linspace(0, 100, 101), "damp")
    fan = control.Consequent(np.linspace(0, 10, 51), "fan")
    levels = ["low", "middle", "high"]
    for variable in heat, damp, fan:
        variable.automf(names=levels)
    rules = [control.Rule(heat[level] | damp[level], fan[level]) for level in levels]
    simulation = control.ControlSystemSimulation(control.ControlSystem(rules))
    readings, speeds = np.random.default_rng(0).random((700, 2)) * [40, 100], []
    for simulation.input["heat"], simulation.input["damp"] in readings:
        simulation.compute()
        speeds.append(simulation.output["fan"])
    show(speeds, skfuzzy.cmeans(readings.T, 6, 2, error=1e-9, maxiter=300, seed=0))


if __name__ == "__main__":
    main()
