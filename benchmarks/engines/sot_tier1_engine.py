"""sot as it is on a machine with no compiler."""

import sot

from .sot_engine import Sot


class SotTier1(Sot):
    def __init__(self, threads: int) -> None:
        super().__init__(threads)
        sot.set_flags({"FLAGS_sot_native": "off"})


ENGINE = SotTier1
