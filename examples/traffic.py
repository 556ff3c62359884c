"""Cars on a ring road, in ordinary Python. Try `python traffic.py`, then `sot run traffic.py`."""

import math
import random

ROAD, STEP = 2000.0, 0.1  # metres, seconds


class Car:
    def __init__(self, position, top_speed):
        self.position, self.speed, self.top_speed = position, 0.0, top_speed

    def acceleration(self, leader):
        """Speed up on a free road, and brake as the gap to the car in front gets too short."""
        gap = (leader.position - self.position) % ROAD
        closing = self.speed * (self.speed - leader.speed) / (2 * math.sqrt(1.5))
        crowding = (6.0 + max(0.0, 1.2 * self.speed + closing)) / gap
        pace = self.speed / self.top_speed
        return 1.0 - pace * pace - crowding * crowding

    def drive(self, leader):
        self.speed = max(0.0, self.speed + self.acceleration(leader) * STEP)
        self.position = (self.position + self.speed * STEP) % ROAD


def simulate(cars, steps):
    """The distance that all the cars cover together."""
    distance = 0.0
    for _ in range(steps):
        leader = cars[0]
        for car in reversed(cars):
            car.drive(leader)
            distance += car.speed * STEP
            leader = car
    return distance


if __name__ == "__main__":
    rng = random.Random(0)
    cars = [Car(i * ROAD / 100, rng.uniform(20, 35)) for i in range(100)]
    print(f"{simulate(cars, 15_000)!r} metres")
