"""Shiny spheres, traced one pixel at a time."""

import numpy as np

from benchmarks.real.bits import show

WIDTH, HEIGHT = 180, 135
LIGHT = np.array([5.0, 5.0, 5.0])
SCENE = [
    {"centre": np.array([-0.3, 0.0, -1.0]), "radius": 0.6, "colour": np.array([0.8, 0.1, 0.1])},
    {"centre": np.array([0.5, -0.3, -0.4]), "radius": 0.25, "colour": np.array([0.1, 0.7, 0.2])},
    {"centre": np.array([0.0, -500.6, 0.0]), "radius": 500.0, "colour": np.array([0.6, 0.6, 0.6])},
]


def unit(v):
    return v / np.linalg.norm(v)


def distance_to(sphere, origin, direction):
    offset = origin - sphere["centre"]
    b = np.dot(direction, offset)
    discriminant = b * b - np.dot(offset, offset) + sphere["radius"] ** 2
    if discriminant > 0 and -b - np.sqrt(discriminant) > 0:
        return -b - np.sqrt(discriminant)
    return None


def first_hit(origin, direction):
    hits = [(distance_to(sphere, origin, direction), sphere) for sphere in SCENE]
    hits = [hit for hit in hits if hit[0] is not None]
    return min(hits, key=lambda hit: hit[0]) if hits else (np.inf, None)


def trace(origin, direction, depth=0):
    distance, sphere = first_hit(origin, direction)
    if sphere is None:
        return np.array([0.1, 0.1, 0.2])
    normal = unit(origin + distance * direction - sphere["centre"])
    point = origin + distance * direction + 1e-5 * normal
    to_light = unit(LIGHT - point)
    colour = 0.1 * sphere["colour"]
    if first_hit(point, to_light)[1] is None:
        colour += sphere["colour"] * max(np.dot(normal, to_light), 0)
    if depth < 3:
        colour += 0.4 * trace(point, direction - 2 * np.dot(direction, normal) * normal, depth + 1)
    return colour


image = np.zeros((HEIGHT, WIDTH, 3))
camera = np.array([0.0, 0.0, 1.0])
for i, y in enumerate(np.linspace(0.75, -0.75, HEIGHT)):
    for j, x in enumerate(np.linspace(-1, 1, WIDTH)):
        image[i, j] = np.clip(trace(camera, unit(np.array([x, y, 0]) - camera)), 0, 1)
    if i % 45 == 0:
        print(f"{100 * i // HEIGHT}% done")
show(image)
