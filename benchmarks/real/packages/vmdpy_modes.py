"""Signals: three tones are told apart by variational mode decomposition."""

import numpy as np
from vmdpy import VMD

from benchmarks.real.bits import show


def main():
    rng, t = np.random.default_rng(0), np.arange(4000) / 4000
    tones = sum(np.cos(2 * np.pi * pitch * t) / k for k, pitch in enumerate((4, 48, 576), 1))
    for _ in range(2):
        show(VMD(tones + 0.1 * rng.normal(size=len(t)), 2000, 0.1, 4, 0, 1, 1e-9))


if __name__ == "__main__":
    main()
