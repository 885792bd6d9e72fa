"""The server, which alone holds the database."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch

from channels import Reception
from models.identifier import Identifier, Threshold, match_scores
from models.text_codec import TextDecoder
from sim.parties.verdict import CLEAR, PROTECT, Verdict


@dataclass(frozen=True)
class Server:
    """Decides from captions whether a scene is private. `references` is G_phi of the database's captions."""

    text_decoder: TextDecoder
    identifier: Identifier
    threshold: Threshold
    references: torch.Tensor

    def match(self, captions: Sequence[Sequence[str]]) -> tuple[torch.Tensor, torch.Tensor]:
        """The best score and identity of each scene, from each device's captions (eq. 22)."""
        features = self.identifier([text for group in captions for text in group]).unflatten(0, (len(captions), -1))
        score, identities = match_scores(features.transpose(0, 1), self.references).max(1)
        return score, identities

    def decide(self, reports: Sequence[Reception], keys: Sequence[torch.Tensor], min_snr_db: float) -> Verdict:
        """One decision for each scene. No scene is cleared on a report that seems to break constraint 16b."""
        symbols = torch.cat([report.symbols for report in reports])
        error_variance = torch.cat([report.error_variance for report in reports])
        scenes = len(symbols) // len(reports)
        senders = torch.arange(len(symbols), device=symbols.device) // scenes
        texts = self.text_decoder(symbols, error_variance, torch.cat(list(keys)).to(symbols.device), senders)
        captions = [texts[start : start + scenes] for start in range(0, len(texts), scenes)]
        score, identities = self.match(captions)
        doubt = error_variance.view(len(reports), scenes, -1)
        snrs_db = 10 * (1 / doubt.mean((0, 2)) - 1).clamp(min=1e-6).log10()  # At this SNR, awgn leaves as much doubt.
        outage = ((1 / doubt - 1).mean(2) < 0.999 * 10 ** (min_snr_db / 10)).any(0)
        private = outage | (score >= self.threshold(len(reports), snrs_db))
        return Verdict(captions, identities, score, torch.where(private, PROTECT, CLEAR))
