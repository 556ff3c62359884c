import numpy as np

from sot.ops.tensor import bits, fourier, gathering, joining, sequences, views, windows

from . import floats, ints, sample

ROWS, COLUMNS = np.array([2, 0, -1]), np.array([[1], [3]])
SPECTRUM = floats(2, 3) + 1j * floats(2, 3)


def changed(change):
    def expected(x, value, *indices):
        change(x := x.copy(), indices, value)
        return x

    return expected


SAMPLES = [
    sample(joining.concat, floats(2, 3), floats(2, 1), axis=1, expected=lambda *x: np.hstack(x)),
    sample(gathering.gather, floats(2, 3), ROWS, axis=1, expected=lambda x, i: x[:, i]),
    sample(gathering.gather, floats(3), np.array(1), axis=0, expected=lambda x, i: x[i]),
    sample(
        gathering.gather, floats(2, 3, 4), ROWS, COLUMNS, axis=1, expected=lambda x, *i: x[:, *i]
    ),
    *(
        sample(gathering.scatter, floats(3, 4), *inputs, axis=0, mode=mode, expected=changed(f))
        for mode, f, inputs in (
            ("add", np.add.at, (floats(3), ROWS, COLUMNS)),
            ("assign", np.ndarray.__setitem__, (floats(2, 1), ROWS[:2])),
        )
    ),
    sample(sequences.count_up, count=4, expected=lambda: np.arange(4)),
    sample(sequences.cumsum, floats(2, 3), axis=1, expected=lambda x: x.cumsum(1)),
    sample(sequences.cumprod, floats(3, 2), axis=0, expected=lambda x: x.cumprod(0)),
    sample(sequences.cumprod, np.array([[2.0, 0, 3, 0, 2], [0, 2, 3, 1, 2]]), axis=1),
    sample(
        sequences.find_extreme, ints(3, 4), axis=1, largest=True, expected=lambda x: x.argmax(1)
    ),
    sample(
        sequences.argsort,
        ints(3, 9),
        axis=1,
        descending=True,
        expected=lambda x: (-x).argsort(stable=True),
    ),
    sample(sequences.searchsorted, np.arange(4), ints(2, 3), right=False, expected=np.searchsorted),
]


SAMPLES += [
    *(
        sample(
            gathering.scatter_reduce,
            floats(3),
            floats(4),
            ROWS[[0, 1, 2, 0]],
            mode=mode,
            expected=changed(f.at),
        )
        for mode, f in (("multiply", np.multiply), ("max", np.maximum), ("min", np.minimum))
    ),
    sample(
        gathering.scatter_extreme,
        floats(3, 2),
        floats(4, 2),
        np.array([0, -1, 2, 0]),
        mode="max",
        expected=changed(np.maximum.at),
    ),
    sample(
        gathering.scatter_reduce,
        np.array([0.0, 2, 3]),
        np.array([2.0, 0, 0, 0]),
        np.array([0, 1, 2, 2]),
        mode="multiply",
    ),
    sample(
        sequences.logcumsumexp,
        floats(2, 3) * 50,
        axis=1,
        expected=lambda x: np.logaddexp.accumulate(x, 1),
    ),
    sample(
        sequences.running_extreme,
        np.array([1, 0, 1, 2]),
        axis=0,
        largest=True,
        expected=lambda x: np.array([0, 0, 2, 3]),
    ),
    sample(
        windows.windows,
        floats(2, 6),
        **{"axis": 1, "shape": (2, 3), "steps": (2, 1), "start": 1, "overlap": True},
        expected=lambda x: x[:, [[1, 2, 3], [3, 4, 5]]],
    ),
    sample(views.diagonal, floats(2, 3, 3), expected=lambda x: x.diagonal(0, 1, 2)),
    sample(
        bits.split_bytes, ints(3), dtype=np.dtype("i4"), expected=lambda x: x[:, None].view("i4")
    ),
    sample(
        bits.join_bytes, np.int32([1, 2]), dtype=np.dtype("i8"), expected=lambda x: x.view("i8")[0]
    ),
    sample(fourier.fft, SPECTRUM, axis=0, inverse=False, expected=lambda x: np.fft.fft(x, axis=0)),
    sample(fourier.rfft, np.float32([1, 2]), axis=0, expected=np.fft.rfft),
    sample(fourier.irfft, SPECTRUM, axis=1, length=5, expected=lambda x: np.fft.irfft(x, 5) * 5),
]
