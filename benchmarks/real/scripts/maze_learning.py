"""Q-learning in a maze, with the table in a dict."""

import numpy as np

from benchmarks.real.bits import show

MAZE = ["S..#....", ".#.#.##.", ".#...#..", ".####.#.", "......#.", ".#.##...", ".#..#.#G"]
MOVES = {0: (-1, 0), 1: (1, 0), 2: (0, -1), 3: (0, 1)}


class Maze:
    def reset(self):
        self.place = (0, 0)
        return self.place

    def step(self, action):
        row, column = self.place[0] + MOVES[action][0], self.place[1] + MOVES[action][1]
        if 0 <= row < len(MAZE) and 0 <= column < len(MAZE[0]) and MAZE[row][column] != "#":
            self.place = (row, column)
        done = MAZE[self.place[0]][self.place[1]] == "G"
        return self.place, 10.0 if done else -0.1, done


class Agent:
    def __init__(self, rate=0.1, discount=0.95, epsilon=0.3):
        self.rate, self.discount, self.epsilon = rate, discount, epsilon
        self.table = {}

    def values(self, state):
        if state not in self.table:
            self.table[state] = np.zeros(len(MOVES))
        return self.table[state]

    def act(self, state):
        if np.random.random() < self.epsilon:
            return np.random.choice(len(MOVES))
        return np.argmax(self.values(state))

    def learn(self, state, action, reward, following):
        target = reward + self.discount * np.max(self.values(following))
        self.values(state)[action] += self.rate * (target - self.values(state)[action])


def main():
    np.random.seed(0)
    maze, agent, scores = Maze(), Agent(), []
    for episode in range(6000):
        state, done, score = maze.reset(), False, 0
        while not done:
            action = agent.act(state)
            following, reward, done = maze.step(action)
            agent.learn(state, action, reward, following)
            state = following
            score += reward
        scores.append(score)
        if (episode + 1) % 1500 == 0:
            print(f"episode {episode + 1}: mean score {np.mean(scores[-100:]):.2f}")
    show(agent.table)


if __name__ == "__main__":
    main()
