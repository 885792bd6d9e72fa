"""Eve's attack on one key agreement."""

import torch

from keygen.agreement import overhear, soundings
from keygen.halves import Offer, digest
from keygen.plan import Plan

_REHEARSALS = 2000
_FEWEST_REHEARSALS = 50
_REHEARSED_ROUNDS = 16_000  # Long runs are rehearsed less often.


def _pairs(samples: torch.Tensor) -> torch.Tensor:
    return torch.view_as_complex(samples.unflatten(-1, (-1, 2)).contiguous())


class KeyGuesser:
    """Eve as a second device. She rehearses the public plan on a channel of her own making, to learn how best to
    combine her antennas, and then decodes the public offer from what she really heard.
    """

    def __init__(self, plan: Plan, eve_snr_db: float | None, seed: int) -> None:
        self._plan = plan
        fewest = _FEWEST_REHEARSALS + 10 * plan.source.radio.eve_antennas
        runs = [
            (plan.samples(sounding.legitimate(plan.source.snr_db)[1]), overhear(plan, sounding, eve_snr_db))
            for sounding in soundings(plan, min(_REHEARSALS, max(fewest, _REHEARSED_ROUNDS // plan.rounds)), seed)
        ]
        server, heard = (_pairs(torch.cat(column).cpu()) for column in zip(*runs, strict=True))
        by_mode = heard.movedim(-1, 0)
        self._weights = torch.linalg.lstsq(by_mode, server.T[..., None]).solution
        # The samples have unit variance, so her error tells her estimate's spread far better than its own sample does.
        error = (by_mode @ self._weights - server.T[..., None]).abs().square().mean((1, 2)) / 2
        self._spread = (1 - error).clamp(min=1e-4).sqrt()
        sizes = [group.count // 2 for group in plan.groups]
        self._correlations = [min(float(part.mean()), 0.99999) for part in self._spread.split(sizes)]

    def guess(self, heard: torch.Tensor, offer: Offer) -> tuple[torch.Tensor, torch.Tensor]:
        """Her guess at each key from her samples [agreements, antennas, samples], and where the tag confirms it."""
        estimate = (_pairs(heard.cpu()).movedim(-1, 0) @ self._weights)[..., 0].T / self._spread
        observed = torch.view_as_real(estimate.contiguous()).flatten(1).to(heard.device)
        labels = self._plan.reconciler.recover(
            observed, offer.hints, offer.syndromes, self._correlations, offer.confirms
        )
        tag, keys = digest(self._plan.reconciler, labels, offer.diagonals)
        return keys, (tag == offer.tag).all(1)
