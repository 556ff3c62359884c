"""Agents: a random search for a linear policy that swings a double pendulum up."""

import gymnasium
import numpy as np

from benchmarks.real.bits import show


def main():
    rng, environment, returns = np.random.default_rng(0), gymnasium.make("Acrobot-v1"), []
    for episode in range(50):
        policy, total = rng.normal(size=(3, 6)), 0.0
        observation, _ = environment.reset(seed=episode)
        ended = cut_short = False
        while not (ended or cut_short):
            action = int(np.argmax(policy @ observation))
            observation, reward, ended, cut_short, _ = environment.step(action)
            total += reward
        returns.append((total, observation))
    show(returns)


if __name__ == "__main__":
    main()
