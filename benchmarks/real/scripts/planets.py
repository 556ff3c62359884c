"""The planets as objects, moved by the leapfrog method."""

import numpy as np

from benchmarks.real.bits import show

G = 4 * np.pi**2


class Body:
    def __init__(self, name, mass, radius):
        self.name = name
        self.mass = mass
        self.position = np.array([radius, 0.0, 0.0])
        self.velocity = np.array([0.0, np.sqrt(G / radius) if radius else 0.0, 0.0])
        self.trail = []

    def acceleration(self, bodies):
        total = np.zeros(3)
        for other in bodies:
            if other is not self:
                r = other.position - self.position
                total += G * other.mass * r / np.linalg.norm(r) ** 3
        return total


def main():
    table = {
        "Sun": (1, 0),
        "Venus": (2.4e-6, 0.72),
        "Earth": (3e-6, 1),
        "Mars": (3.2e-7, 1.52),
        "Jupiter": (9.5e-4, 5.2),
    }
    bodies = [Body(name, mass, radius) for name, (mass, radius) in table.items()]
    dt = 0.002
    for step in range(10_000):
        for body in bodies:
            body.position += 0.5 * dt * body.velocity
        for body in bodies:
            body.velocity += dt * body.acceleration(bodies)
        for body in bodies:
            body.position += 0.5 * dt * body.velocity
            body.trail.append(body.position.copy())
        if step % 2000 == 0:
            print("year", step * dt, {b.name: round(float(b.position[0]), 3) for b in bodies})
    show([np.array(body.trail) for body in bodies])


if __name__ == "__main__":
    main()
