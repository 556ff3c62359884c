"""Signals: the cepstral coefficients of short utterances, and their differences."""

import numpy as np
from python_speech_features import delta, mfcc

from benchmarks.real.bits import show


def main():
    rng, t, features = np.random.default_rng(0), np.arange(32_000) / 16_000, []
    for pitch in rng.uniform(90, 250, 340):
        voice = np.sign(np.sin(2 * np.pi * pitch * t)) + 0.1 * rng.normal(size=len(t))
        cepstra = mfcc(voice, 16_000)
        features.append(np.hstack([cepstra, delta(cepstra, 2)]))
    show(features)


if __name__ == "__main__":
    main()
