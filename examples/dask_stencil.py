"""Maps a translated stencil over a Dask array, on a cluster of processes on this machine.

For a cluster of several machines, give `Client` its address. Nothing else changes.
"""

import dask.array as da
import numpy as np
from distributed import Client, LocalCluster

import sot

SIZE, CHUNK, STEPS = 1200, 300, 3


def laplacian(u):
    return u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2] - 4 * u[1:-1, 1:-1]


@sot.symbolic_translate
def diffuse(u):
    result = u.copy()
    result[1:-1, 1:-1] += 0.2 * laplacian(u)
    return result


def describe_worker():
    counts = sot.stats()
    return counts["translations"], counts["graph_runs"], sot.get_num_threads()


def main():
    start = np.random.default_rng(0).random((SIZE, SIZE))
    field = da.from_array(start, chunks=CHUNK)
    for _ in range(STEPS):
        field = field.map_overlap(diffuse, depth=1, boundary="periodic", meta=start[:0, :0])

    on_loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **on_loopback) as cluster,
        Client(cluster) as client,
    ):
        client.wait_for_workers(2)
        result = field.compute()
        workers = client.run(describe_worker)

    expected = start
    for _ in range(STEPS):
        expected = diffuse.__wrapped__(np.pad(expected, 1, "wrap"))[1:-1, 1:-1]
    print("same bits as NumPy:", np.array_equal(result, expected))
    for translations, runs, threads in workers.values():
        print(f"worker: {translations} translation, {runs} graph runs, {threads} thread")


if __name__ == "__main__":
    main()
