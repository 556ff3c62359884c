"""Filters, checksums and other passes along a sequence."""

import numpy as np

from .sizes import sized


def biquad(signal, b, a):
    out = np.empty_like(signal)
    z1 = z2 = 0.0
    for n, x in enumerate(signal):
        y = b[0] * x + z1
        z1 = b[1] * x - a[1] * y + z2
        z2 = b[2] * x - a[2] * y
        out[n] = y
    return out


def adaptive_filter(signal, wanted, taps, rate):
    weights = np.zeros(taps)
    for n in range(taps, len(signal)):
        recent = signal[n - taps : n]
        weights += rate * (wanted[n] - np.dot(weights, recent)) * recent
    return weights


def crc16(data):
    crc = 0xFFFF
    for byte in data:
        crc ^= int(byte)
        for _ in range(8):
            if crc & 1:
                crc = (crc >> 1) ^ 0x8408
            else:
                crc >>= 1
    return crc ^ 0xFFFF


def fnv_hash(data):
    digest = 0xCBF29CE484222325
    for byte in data:
        digest = ((digest ^ int(byte)) * 0x100000001B3) & 0xFFFFFFFFFFFFFFFF
    return digest


def histogram(samples, bins):
    counts, beyond = np.zeros(bins, np.int64), 0
    for sample in samples:
        if abs(sample) >= 3.0:
            beyond += 1
            continue
        counts[int((sample + 3.0) / 6.0 * bins)] += 1
    return counts, beyond


def insertion_sort(values):
    a = values.copy()
    for i in range(1, len(a)):
        key, j = a[i], i - 1
        while j >= 0 and a[j] > key:
            a[j + 1] = a[j]
            j -= 1
        a[j + 1] = key
    return a


def octets(rng, size):
    return (rng.integers(0, 256, size, np.uint8),)


def tones(rng, size):
    return rng.random(size), np.array([0.2, 0.4, 0.2]), np.array([1.0, -0.4, 0.2])


WORKLOADS = [
    *sized(biquad, tones, 1000, 60_000),
    *sized(adaptive_filter, lambda rng, size: (*rng.random((2, size)), 32, 0.01), 300, 20_000),
    *sized(crc16, octets, 500, 60_000),
    *sized(fnv_hash, octets, 2000, 300_000),
    *sized(histogram, lambda rng, size: (rng.standard_normal(size), 50), 1000, 100_000),
    *sized(insertion_sort, lambda rng, size: (rng.random(size),), 80, 800),
]
