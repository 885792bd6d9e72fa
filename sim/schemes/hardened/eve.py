"""Eve against the hardened scheme."""

from dataclasses import dataclass

import numpy as np
import torch

from channels.modem import demodulate
from keygen.sealing import Sealer
from sim.protocol.intercept import Intercept
from sim.protocol.keys import keyrings
from sim.schemes.hardened.packets import Report
from sim.schemes.picture_eve import PictureEve


@dataclass(frozen=True)
class Eve(PictureEve):
    """She also decodes the sealed packets. One that her key does not open is read as if it were not encrypted."""

    sealer: Sealer

    def read(self, intercept: Intercept) -> list[str]:
        """The printable part of each report's caption."""
        return ["".join(filter(str.isprintable, report.caption)) for report in self._reports(intercept)]

    def descriptors(self, intercept: Intercept) -> list[bytes]:
        """Each report's visual descriptor."""
        return [report.descriptor for report in self._reports(intercept)]

    def feedback(self, intercept: Intercept) -> torch.Tensor:
        """The bits [scenes, n] of the server's answer, decoded but not decrypted."""
        packets = np.array([list(packet) for packet in demodulate(intercept.heard["feedback"])], np.uint8)
        return torch.from_numpy(np.unpackbits(packets, axis=1)).bool()

    def _reports(self, intercept: Intercept) -> list[Report]:
        pairs = zip(demodulate(intercept.heard["report"]), keyrings(intercept.key, intercept.sender), strict=True)
        return [Report.unpack(self.sealer.open(packet, ring.next("report")) or packet) for packet, ring in pairs]
