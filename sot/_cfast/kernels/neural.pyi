from typing import Literal

import numpy as np

UFUNCS: dict[str, np.ufunc]  # the activations and their gradients, by name
ACTIVATION_CODES: dict[np.ufunc, int]  # the `SotActivation` of each
# Each activation's gradient takes the result's gradient, then the value named here.
GRADIENTS: dict[np.ufunc, tuple[np.ufunc, Literal["input", "output"]]]
ROUTINES: dict[str, int]  # the addresses of those in `c/neural/routines.h`
