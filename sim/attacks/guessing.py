"""Guessing keys that are kept short on purpose, so that success can be told from chance."""

import torch

from channels import FadingChannel
from channels.seeds import derive_seed, torch_stream
from keygen.agreement import collect, overhear, soundings
from keygen.halves import Offer, digest, exchange
from keygen.hashing import toeplitz_hash
from keygen.plan import Plan
from keygen.raw import sign_bits
from sim.statistics import Estimate, proportion

_REHEARSALS, _FEWEST_REHEARSALS = 2000, 50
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


def guessing_rate(plan: Plan, bits: int, trials: int, seed: int, eve_snr_db: float | None = None) -> Estimate:
    """How often Eve guesses an agreed key of `bits`. Chance is 2 ** -bits."""
    device, server, heard = collect(plan, trials, seed, eve_snr_db, with_eve=True)
    agreement = exchange(plan.reconciler, plan.ledger, device, server, bits, torch_stream(seed, "hash"))
    guesses, _ = KeyGuesser(plan, eve_snr_db, derive_seed(seed, "eve")).guess(heard, agreement.offer)
    right = (guesses == agreement.server.bits).all(1)[agreement.server.accepted]
    return proportion(float(right.float().mean()), len(right))


def naive_guessing_rate(channel: FadingChannel, snr_db: float, bits: int, trials: int, seed: int) -> Estimate:
    """The same for a naive key, the hash of one probe's raw sign bits.

    Eve takes the signs of her own estimate after smoothing it by the public covariance.
    """
    probes = channel.probe(trials, snr_db, seed)
    raw = sign_bits(probes.server).cpu()
    diagonals = torch.randint(2, (trials, raw.shape[1] + bits - 1), generator=torch_stream(seed, "hash")).bool()
    guess = sign_bits(probes.eve.cpu() @ channel.fading.covariance().to(torch.complex64).mT)
    right = (toeplitz_hash(guess, diagonals) == toeplitz_hash(raw, diagonals)).all(1)
    return proportion(float(right.float().mean()), trials)
