"""An epidemic among people who wander about a town, with a dict of who is in each block."""

import random
from collections import defaultdict

import numpy as np

from benchmarks.real.bits import show

SIZE = 30


class Person:
    def __init__(self):
        self.x = random.uniform(0, SIZE)
        self.y = random.uniform(0, SIZE)
        self.state = "S"
        self.days_ill = 0

    def move(self):
        angle = random.uniform(0, 2 * np.pi)
        self.x = (self.x + 0.6 * np.cos(angle)) % SIZE
        self.y = (self.y + 0.6 * np.sin(angle)) % SIZE

    def distance(self, other):
        return np.sqrt((self.x - other.x) ** 2 + (self.y - other.y) ** 2)


def day(people):
    blocks = defaultdict(list)
    for person in people:
        person.move()
        blocks[int(person.x), int(person.y)].append(person)
    for person in people:
        if person.state == "I":
            for other in blocks[int(person.x), int(person.y)]:
                if other.state == "S" and person.distance(other) < 0.5 and random.random() < 0.3:
                    other.state = "I"
            person.days_ill += 1
            if person.days_ill > 14:
                person.state = "R"


def main():
    random.seed(3)
    people = [Person() for _ in range(2000)]
    for person in random.sample(people, 5):
        person.state = "I"
    history = []
    for today in range(330):
        day(people)
        history.append([sum(p.state == state for p in people) for state in "SIR"])
        if today % 50 == 0:
            print("day {}: {} susceptible, {} ill, {} recovered".format(today, *history[-1]))
    print("the peak was on day", np.argmax(np.array(history)[:, 1]))
    show(history, [p.x for p in people])


if __name__ == "__main__":
    main()
