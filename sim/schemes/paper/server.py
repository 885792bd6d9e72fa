"""The server, which alone holds the database."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch

from channels import Reception
from models.identifier import Identifier, Threshold, match_scores
from models.text_codec import TextDecoder
from sim.protocol.outage import below_snr
from sim.protocol.verdict import CLEAR, PROTECT, Verdict


@dataclass(frozen=True)
class Server:
    """Decides from captions whether a scene is private.

    `references` [identities, views, width] is G_phi of the database's captions.
    """

    text_decoder: TextDecoder
    identifier: Identifier
    threshold: Threshold
    references: torch.Tensor

    def match(self, captions: Sequence[Sequence[str]]) -> tuple[torch.Tensor, torch.Tensor]:
        """The best score [scenes] and its identity [scenes], from captions by sender and scene (eq. 22)."""
        score, identities = self._scores(captions).mean(0).max(1)
        return score, identities

    def decide(self, reports: Sequence[Reception], keys: Sequence[torch.Tensor], min_snr_db: float) -> list[Verdict]:
        """The verdict on the first device's reports, on the first two's, and so on up to all.

        No scene is cleared on a report that seems to break constraint 16b.

        `reports` [scenes, n] and the boolean `keys` [scenes, bits] are by sender.
        """
        symbols = torch.cat([report.symbols for report in reports])
        error_variance = torch.cat([report.error_variance for report in reports])
        scenes = len(symbols) // len(reports)
        senders = torch.arange(len(symbols), device=symbols.device) // scenes
        texts = self.text_decoder(symbols, error_variance, torch.cat(list(keys)).to(symbols.device), senders)
        captions = [texts[start : start + scenes] for start in range(0, len(texts), scenes)]
        each = self._scores(captions)
        error_variance = error_variance.view(len(reports), scenes, -1)
        outage = below_snr(error_variance, min_snr_db)

        def verdict(devices: int) -> Verdict:
            score, identities = each[:devices].mean(0).max(1)
            # The SNR at which awgn would leave the same error variance.
            snrs_db = 10 * (1 / error_variance[:devices].mean((0, 2)) - 1).clamp(min=1e-6).log10()
            private = outage[:devices].any(0) | (score >= self.threshold(devices, snrs_db))
            return Verdict(captions[:devices], identities, score, torch.where(private, PROTECT, CLEAR))

        return [verdict(devices) for devices in range(1, len(reports) + 1)]

    def _scores(self, captions: Sequence[Sequence[str]]) -> torch.Tensor:
        """[devices, scenes, identities]."""
        features = self.identifier([text for group in captions for text in group])
        return match_scores(features[:, None], self.references).unflatten(0, (len(captions), -1))
