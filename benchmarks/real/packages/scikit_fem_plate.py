"""Differential equations: a stretched elastic plate, by quadratic finite elements."""

import numpy as np
import skfem
from skfem.models.elasticity import lame_parameters, linear_elasticity

from benchmarks.real.bits import show


def main():
    for refinements in range(2, 7):
        mesh = skfem.MeshTri().refined(refinements)
        basis = skfem.Basis(mesh, skfem.ElementVector(skfem.ElementTriP2()))
        stiffness = linear_elasticity(*lame_parameters(1e3, 0.3)).assemble(basis)
        held = basis.get_dofs(lambda x: np.isclose(x[0], 0))
        show(skfem.solve(*skfem.condense(stiffness, np.full(basis.N, 1e-3), D=held)))


if __name__ == "__main__":
    main()
