"""Physics: the spectrum that a stack of thin films reflects, by transfer matrices."""

import numpy as np
import tmm

from benchmarks.real.bits import show


def main():
    indices = [1.0, *[2.3 + 0.001j, 1.45] * 6, 1.52]
    depths = [np.inf, *[60, 95] * 6, np.inf]
    colours = np.linspace(400, 800, 2500)
    show([tmm.unpolarized_RT(indices, depths, 0.3, colour)["R"] for colour in colours])


if __name__ == "__main__":
    main()
