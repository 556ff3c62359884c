"""Optimisation: differential evolution and a grey wolf pack, on Ackley's function."""

from niapy.algorithms.basic import DifferentialEvolution, GreyWolfOptimizer
from niapy.task import Task

from benchmarks.real.bits import show


def main():
    for algorithm in DifferentialEvolution, GreyWolfOptimizer:
        task = Task(problem="ackley", dimension=20, max_evals=7000)
        show(algorithm(population_size=40, seed=1).run(task))


if __name__ == "__main__":
    main()
