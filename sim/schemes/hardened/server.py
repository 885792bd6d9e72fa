"""A server that clears a scene only when it is sure."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch

from channels import Reception
from keygen.ciphers import Cipher
from keygen.keyring import Keyring
from keygen.sealing import Sealer
from models.identifier import Identifier
from sim.protocol.verdict import CLEAR, NOBODY, PROTECT, UNCERTAIN, Verdict
from sim.schemes.hardened.matching import Gallery, report_features
from sim.schemes.hardened.packets import CLEAR_WORD, NO_REPORT, PROTECT_WORD, Report, open_sealed, send_sealed


@dataclass(frozen=True)
class Server:
    """It alone holds the database."""

    identifier: Identifier
    gallery: Gallery
    sealer: Sealer
    cipher: Cipher

    def decide(
        self, heard: Sequence[Reception], rings: Sequence[Sequence[Keyring]], keyed: Sequence[torch.Tensor]
    ) -> list[Verdict]:
        """The verdict on the first device's reports, on the first two's, and so on up to all.

        Each argument is by sender: the reports' symbols [scenes, n], a keyring for each scene, and where a key was
        agreed (boolean [scenes]).
        """
        reports = [self._open(*sender) for sender in zip(heard, rings, keyed, strict=True)]
        features = report_features([report for row in reports for report in row], self.identifier)
        scores = self.gallery.scores(features).unflatten(0, (len(reports), -1))
        return [self._verdict(reports[:n], scores[:n]) for n in range(1, len(reports) + 1)]

    def _open(self, heard: Reception, rings: Sequence[Keyring], keyed: torch.Tensor) -> list[Report]:
        """One device's report of each scene. One that is damaged, or under no agreed key, counts as none."""
        contents = zip(open_sealed(heard, rings, "report", self.sealer), keyed, strict=True)
        return [Report.unpack(content) if content and has_key else NO_REPORT for content, has_key in contents]

    def _verdict(self, reports: Sequence[Sequence[Report]], scores: torch.Tensor) -> Verdict:
        """Eq. 22 over the reports that arrived. `clear` needs every device's report, and no match in any of them."""
        usable = torch.tensor([[report.found for report in row] for row in reports])
        score, identities = ((scores * usable[..., None]).sum(0) / usable.sum(0).clamp(min=1)[:, None]).max(1)
        decisions = torch.full_like(identities, UNCERTAIN)
        decisions[usable.all(0) & (scores.amax(0) < self.gallery.clear_below).all(1)] = CLEAR
        decisions[usable.any(0) & (score >= self.gallery.protect_from[identities])] = PROTECT
        captions = [[report.caption for report in row] for row in reports]
        return Verdict(captions, torch.where(usable.any(0), identities, NOBODY), score, decisions)

    def answer(self, verdict: Verdict, rings: Sequence[Keyring]) -> torch.Tensor:
        """The feedback to one device, as symbols [scenes, n]. It is always sent, and never names an identity."""
        words = [PROTECT_WORD if protect else CLEAR_WORD for protect in verdict.protect.tolist()]
        return send_sealed(words, rings, "feedback", self.sealer)

    def decrypt(self, heard: Reception, rings: Sequence[Keyring]) -> Reception:
        """One device's picture symbols [scenes, n], decrypted under the next subkey of each scene's keyring."""
        return self.cipher.decrypt(heard, [ring.next("picture") for ring in rings])
