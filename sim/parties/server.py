"""The server, which alone holds the database."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch

from channels import Reception
from keygen.raw import raw_key
from models.identifier import Identifier, Threshold, match_scores
from models.text_codec import TextDecoder
from sim.parties.receiver import ImageReceiver, Restoration


@dataclass(frozen=True)
class Verdict:
    """For a batch of scenes: each device's captions as decoded, the best match, and whether to protect."""

    captions: list[list[str]]
    identities: torch.Tensor
    protect: torch.Tensor


class Server:
    """Decides from captions whether a scene is private, and restores the pictures that follow."""

    def __init__(
        self,
        text_decoder: TextDecoder,
        identifier: Identifier,
        threshold: Threshold,
        reference_captions: Sequence[Sequence[str]],
        receiver: ImageReceiver,
    ) -> None:
        self._text_decoder, self._identifier, self._threshold = text_decoder, identifier, threshold
        self._receiver = receiver
        self._references = self._features(reference_captions)

    def decide(self, reports: Sequence[Reception], estimates: Sequence[torch.Tensor]) -> Verdict:
        """One decision for each scene, from every device's report and the server's estimate of its channel."""
        symbols = torch.cat([report.symbols for report in reports])
        error_variance = torch.cat([report.error_variance for report in reports])
        texts = self._text_decoder(symbols, error_variance, raw_key(torch.cat(list(estimates))).to(symbols.device))
        scenes = len(texts) // len(reports)
        captions = [texts[start : start + scenes] for start in range(0, len(texts), scenes)]
        score, identities = match_scores(self._features(captions).transpose(0, 1), self._references).max(1)
        doubt = error_variance.view(len(reports), scenes, -1).mean((0, 2))
        snrs_db = 10 * (1 / doubt - 1).clamp(min=1e-6).log10()  # The SNR at which awgn leaves this error variance.
        return Verdict(captions, identities, score >= self._threshold(len(reports), snrs_db))

    def restore(
        self, heard: Reception, size: tuple[int, int], verdict: Verdict, device: int, generator: torch.Generator
    ) -> Restoration:
        """The pictures of device number `device`."""
        return self._receiver.restore(
            heard, size, verdict.protect, verdict.captions[device], verdict.identities, generator
        )

    @torch.no_grad()
    def _features(self, groups: Sequence[Sequence[str]]) -> torch.Tensor:
        return self._identifier([text for group in groups for text in group]).unflatten(0, (len(groups), -1))
