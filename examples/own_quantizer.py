"""A quantizer of your own: three equally likely levels. As a flag: --quantizer own_quantizer:ThreeLevels."""

from dataclasses import dataclass

from channels import make_channel
from keygen import Cells, Sign, agree_key


@dataclass(frozen=True)
class ThreeLevels:
    soft: bool = True

    def cells(self, correlation: float) -> Cells:
        return Cells(edges=(-0.43, 0.43), labels=(0, 1, 2), hints=(0, 0, 0))


if __name__ == "__main__":
    for quantizer in (Sign(), ThreeLevels()):
        agreement = agree_key(make_channel("tdl-a"), snr_db=15, seed=0, quantizer=quantizer)
        same = agreement.device.key() == agreement.server.key()
        print(f"{type(quantizer).__name__}: {agreement.device.ledger.probes} probes for 128 bits; same key: {same}")
