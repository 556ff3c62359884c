"""Agents: when to fell a forest, by value iteration and by Q-learning."""

import mdptoolbox.example
import mdptoolbox.mdp
import numpy as np

from benchmarks.real.bits import show


def main():
    np.random.seed(0)
    transitions, rewards = mdptoolbox.example.forest(S=60)
    planner = mdptoolbox.mdp.ValueIterationGS(transitions, rewards, 0.96)
    learner = mdptoolbox.mdp.QLearning(transitions, rewards, 0.96, n_iter=85_000)
    planner.run()
    learner.run()
    show(planner.V, learner.Q)


if __name__ == "__main__":
    main()
