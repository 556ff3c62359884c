"""Functions whose work is done inside pandas, where there is nothing to gain."""

import numpy as np
import pandas as pd

from ...workloads.workload import Workload


def pandas_rows(frame):
    waits, since = np.zeros(len(frame), np.int64), 0
    for i, row in enumerate(frame.itertuples()):
        since = 0 if row.a > 2.5 or row.b > 2.5 or row.c > 2.5 else since + 1
        waits[i] = since
    return waits


def pandas_series(angle, load):
    c = np.maximum(np.cos(np.radians(angle)), 0)
    out = pd.DataFrame({"direct": load * c * np.exp(-0.1 / (c + 0.01)), "rest": load * (1 - c) / 2})
    out["all"] = (out["direct"] + out["rest"]).where(angle < 85, 0)
    return out.to_numpy()


def _two_series(rng):
    index = pd.date_range("2020", periods=500_000, freq="min")
    return pd.Series(90 * rng.random(len(index)), index), pd.Series(rng.random(len(index)), index)


WORKLOADS = [
    Workload(
        "pandas_rows",
        pandas_rows,
        lambda rng: (pd.DataFrame(rng.normal(size=(80_000, 3)), columns=list("abc")),),
    ),
    Workload("pandas_series", pandas_series, _two_series),
]
