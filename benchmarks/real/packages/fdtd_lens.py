"""Differential equations: Maxwell's, for a beam that meets a slab between absorbing walls."""

import fdtd

from benchmarks.real.bits import show


def main():
    grid = fdtd.Grid((160, 100, 1), grid_spacing=155e-9)
    grid[:10, :, :] = fdtd.PML()
    grid[-10:, :, :] = fdtd.PML()
    grid[:, :10, :] = fdtd.PML()
    grid[:, -10:, :] = fdtd.PML()
    grid[70:100, 30:70, 0] = fdtd.Object(permittivity=2.5)
    grid[30, 40:60, 0] = fdtd.LineSource(period=1550e-9 / 3e8)
    grid.run(1100, progress_bar=False)
    show(grid.E, grid.H)


if __name__ == "__main__":
    main()
