"""A scheme of your own. As a flag of send, fig7, detection, leakage or bill: --scheme own_scheme:AlwaysCut."""

from collections.abc import Sequence

import torch

from models.masking import cut_out
from sim import NOBODY, UNCERTAIN, Conditions, Exchange, Frame, Needs, Setup, Shots, Study, Verdict, carry, no_handshake


class AlwaysCut:
    """Every device cuts its object out and sends the rest in the clear. The server asks nothing and names nobody."""

    needs = Needs(key="none", blocks={"codec", "recoverer"})

    def __init__(self, setup: Setup) -> None:
        self.encode = setup.encoder()
        self.receiver = setup.receiver(setup.recoverer())
        self.eve = setup.eve()

    def detect(self, shots: Sequence[Shots], conditions: Conditions) -> list[Verdict]:
        """The same verdict from one device, from two, and so on."""
        scenes = (len(shots[0].images),)
        return [Verdict([], torch.full(scenes, NOBODY), torch.zeros(scenes), torch.full(scenes, UNCERTAIN))] * len(
            shots
        )

    def exchange(self, shots: Sequence[Shots], conditions: Conditions) -> Frame:
        """One message from each device."""
        verdict = self.detect(shots, conditions)[-1]
        exchanges = []
        for sender, seen in enumerate(shots):
            air = conditions.air(seen.images, sender)
            sent = cut_out(seen.images, seen.masks)
            symbols = self.encode(sent)
            heard = carry(air.data, "picture", symbols, conditions.snr_db)
            keys = no_handshake(len(sent))
            exchanges.append(Exchange(air, keys, {"picture": symbols}, sent, seen.masks, heard, verdict.protect))
        return Frame(exchanges, verdict)


if __name__ == "__main__":
    study = Study.open(identities=2, size=64, others=False)
    rows, _ = study.quality({"always cut": AlwaysCut(Setup(study.toolkit, []))}).run(["awgn"], [12])
    print(*(f"{row['metric']}: {row['value']:.0%}" for row in rows if row["metric"] == "object_share_sent"))
