"""One picture as each kind of image, for `transforms.txt`."""

import random

import numpy as np
from PIL import Image

from ..cases import numbers

MARK = "eager"


def helpers(p):
    array = (np.abs(numbers("picture", (7, 10, 3))) * 255).astype("uint8")
    kinds = {
        "pil": Image.fromarray(array),
        "array": array,
        "tensor": p.to_tensor(array.transpose(2, 0, 1) / 255, "float32"),
    }

    def each(transform, *args, of="pil array tensor", times=1, **kwargs):
        """What it makes of each kind, from the same seed."""
        found = []
        for kind in of.split():
            random.seed(1), np.random.seed(1)
            results = [transform(kinds[kind], *args, **kwargs) for _ in range(times)]
            found += [(type(x).__name__, np.asarray(x)) for x in results]
        return found

    return {"T": p.vision.transforms, "each": each, **kinds}
