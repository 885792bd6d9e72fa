"""Guessing keys that are kept short on purpose, so that success can be told from chance."""

import torch

from channels import FadingChannel
from channels.seeds import derive_seed, torch_stream
from keygen.agreement import collect
from keygen.halves import exchange
from keygen.hashing import toeplitz_hash
from keygen.plan import Plan
from keygen.raw import sign_bits
from sim.protocol.key_guesser import KeyGuesser
from sim.support.statistics import Estimate, proportion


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
