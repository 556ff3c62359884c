"""Random arguments: arrays of any dtype and layout, views of each other, and numbers."""

import numpy as np

_DTYPES = "dddddffflli?BhLeDF"
_SHAPES = ["nm", "nm", "nm", "m", "m", "n1", "1m", "n", "2nm", "nm3", ""]
_LAYOUTS = ["C", "C", "C", "F", "F", "stepped", "padded", "reversed"]
_SPECIAL = [0.0, -0.0, np.inf, -np.inf, np.nan, 1e308, -1e-310, 3e38, 1e-40, 1.0, -1.0]
_SIZES = {
    "small": [(3, 4), (5, 5), (2, 7), (9, 17), (4, 2), (3, 3), (1, 5), (4, 1), (0, 3), (3, 0)],
    "blocks": [(3, 4), (70, 70), (3, 4099), (1500, 3), (33, 130), (97, 95), (2, 8200)],
    "threads": [(5, 4), (350, 400), (2, 70001), (40003, 3)],
}


def _values(rng, shape, dtype, special):
    if dtype.kind == "b":
        return np.asarray(rng.random(shape) < 0.5)
    if dtype.kind in "iu":
        info = np.iinfo(dtype)
        low, high = (info.min, info.max) if special else (max(info.min, -9), 9)
        return rng.integers(low, high, shape, dtype, endpoint=True)
    if dtype.kind == "c":
        result = np.empty(shape, dtype)
        result.real, result.imag = (_values(rng, shape, result.real.dtype, special) for _ in "ri")
        return result
    result = np.asarray(rng.normal(0.5, 2, shape))
    if special and result.size:
        result.flat[rng.integers(result.size, size=3)] = rng.choice(_SPECIAL, 3)
    with np.errstate(all="ignore"):
        return result.astype(dtype)


def _array(rng, shape, dtype, layout, special):
    if layout == "C" or not shape:
        return _values(rng, shape, dtype, special)
    if layout == "F":
        return _values(rng, shape[::-1], dtype, special).T
    if layout == "reversed":
        return _values(rng, shape, dtype, special)[..., ::-1]
    wider = _values(rng, (*shape[:-1], 2 * shape[-1] + 2), dtype, special)
    return wider[..., 2::2] if layout == "stepped" else wider[..., 1 : shape[-1] + 1]


def _alias(array, how):
    """Another argument that shares the array's memory."""
    if how == "same" or not array.ndim:
        return array
    if how == "shifted" and array.base is not None and array.base.shape[-1] > array.shape[-1]:
        return array.base[..., : array.shape[-1]]
    return {"reversed": array[::-1], "transposed": array.T}.get(how, array[...])


def make_calls(random, scale, count):
    """Tuples of arrays, then a float and an int. Most of their traits last from call to call."""

    def trait():
        return random.choice(shapes), np.dtype(random.choice(dtypes)), random.choice(_LAYOUTS)

    dtypes = random.choice(["d", "f", "df", "dl?", _DTYPES, _DTYPES])
    shapes = random.choice([["nm"], ["m"], ["nm", "nm", "m", "n1"], _SHAPES, _SHAPES])
    traits = [trait() for _ in range(random.randint(2, 4))]
    rng, calls, sizes = np.random.default_rng(random.getrandbits(32)), [], _SIZES[scale]
    n, m = random.choice(sizes[:6] if scale == "small" else sizes[:1])
    for _ in range(count):
        dims, special = {"n": n, "m": m, "1": 1, "2": 2, "3": 3}, random.random() < 0.3
        arrays = [
            _array(rng, tuple(dims[name] for name in shape), dtype, layout, special)
            for shape, dtype, layout in traits
        ]
        if random.random() < 0.25:
            how = random.choice(["same", "view", "reversed", "transposed", "shifted", "shifted"])
            arrays[-1] = _alias(arrays[0], how)
        number = random.choice(_SPECIAL if special else [0.5, 2.0, random.uniform(-3, 3)])
        calls.append((*arrays, number, random.randint(0, 3)))
        if random.random() < 0.8:
            n, m = random.choice(sizes)
        if random.random() < 0.1:
            traits[random.randrange(len(traits))] = trait()
    return calls
