"""Eve's best linear prediction of the server's modes, from the exact statistics of the field and her own noise."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import torch
import torch.nn.functional as F

from channels.backend import complex_gaussian
from channels.field.pairs import LINK, Pair
from channels.field.pilot import pilot_response
from channels.field.taps import separable
from channels.listening.trailing import heard_spectrum
from channels.probing import Sounding
from channels.seeds import derive_seed
from channels.snr import noise_variance
from keygen.exposure.rays import Site
from keygen.halves import Offer, digest
from keygen.plan import Plan

_FURTHER_MODES = 4  # Beyond the last frequency mode that the plan uses, these still help her.
_DROPS_AT_ONCE = 32
_BEST_RUNS = 0.75  # Her decoder is tuned to this quantile of how well she expects to do.


class Prediction(NamedTuple):
    """Of all the modes [runs, modes] of `Source.modes`: her estimate, and the power that she expects to miss."""

    values: torch.Tensor
    missed: torch.Tensor


def _hear(sounding: Sounding, pairs: Sequence[Pair], loadings: torch.Tensor, noise: float) -> torch.Tensor:
    """Her estimates [pairs, runs, rounds, modes], given each path's amplitude in each mode [drops, paths, modes].

    The modes are orthonormal, so this equals the projection of her estimates on all the subcarriers.
    """
    gains = sounding.path_gains_at(pairs).cpu()
    by_drop = gains.reshape(len(pairs), len(loadings), -1, gains.shape[-1])
    heard = (by_drop @ loadings.to(gains.dtype)).view(*gains.shape[:-1], -1)
    return heard + noise**0.5 * complex_gaussian(heard.shape, derive_seed(sounding.seed, "listener", repr(pairs[-1])))


def _in_time_modes(plan: Plan, heard: torch.Tensor) -> torch.Tensor:
    shapes = plan.source.time_modes(plan.rounds)[0]
    return heard if shapes is None else shapes.mT @ heard[..., : plan.rounds, :]


def _of_one_antenna(plan: Plan, pairs: tuple[Pair, ...], heard: torch.Tensor, noise: float) -> Prediction:
    """[runs, time modes, frequency modes] of one of the server's antennas."""
    source = plan.source
    time_shapes, time_powers, _ = source.time_modes(plan.rounds)
    signal = source.scattering.powers
    if time_shapes is None or separable(source.radio, pairs):
        signal = time_powers[:, None] * signal
        powers, shapes, shared = heard_spectrum(source.radio, pairs, 1, 1)
        gains = shared[0] / (powers + noise / signal[..., None])
        values = torch.einsum("tfe,eatf->atf", (gains @ shapes.T).to(heard.dtype), _in_time_modes(plan, heard))
        return Prediction(values, (signal * (1 - gains @ shared[0])).expand_as(values))
    powers, shapes, shared = heard_spectrum(source.radio, pairs, plan.rounds, heard.shape[2])
    shared = time_shapes.real.double().T @ shared
    gains = 1 / (powers[:, None] + noise / signal)
    turned = shapes.T.to(heard.dtype) @ heard.movedim(0, 1).flatten(1, 2)
    values = shared.to(heard.dtype) @ (turned * gains.float())
    return Prediction(values, (signal * (time_powers[:, None] - shared.square() @ gains)).expand_as(values))


def predict_taps(plan: Plan, sounding: Sounding, pairs: Sequence[Pair], eve_snr_db: float) -> Prediction:
    """On an isotropic channel. She has these antennas for each of the server's."""
    source = plan.source
    noise = noise_variance(eve_snr_db) / plan.pilots
    loadings = source.scattering.shapes.conj()[None]
    if (delays_s := source.field.profile.delays_s) is not None:  # type: ignore[union-attr]
        loadings = pilot_response(delays_s[None], source.radio) @ loadings
    parts = []
    for antenna in range(source.scattering.antennas):
        heard = _hear(sounding, [replace(pair, server_antenna=antenna) for pair in pairs], loadings, noise)
        parts.append(_of_one_antenna(plan, tuple(pairs), heard, noise))
    return Prediction(*(torch.stack(column, 2).flatten(1) for column in zip(*parts, strict=True)))


def _ray_weights(site: Site, pairs: Sequence[Pair], noise: float) -> tuple[torch.Tensor, torch.Tensor]:
    """[drops, pairs x modes, modes], and the power [drops, modes] that they miss of scatterers of unit power."""
    turns = site.drops.turns([LINK, *pairs]).to(torch.complex128)
    among = (turns * site.drops.scattered[..., None]).mT @ turns.conj()
    outer = site.loadings[..., :, None] * site.loadings[..., None, :].conj()
    joint = torch.einsum("dpij,dpfg->difjg", among, outer).flatten(3).flatten(1, 2)
    modes = site.loadings.shape[-1]
    shared = joint[:, modes:, :modes]
    weights = torch.linalg.solve(joint[:, modes:, modes:] + noise * torch.eye(shared.shape[1]), shared)
    missed = joint[:, :modes, :modes].diagonal(0, 1, 2) - (shared.conj() * weights).sum(1)
    return weights.conj().to(torch.complex64), missed.real


def predict_rays(plan: Plan, sounding: Sounding, site: Site, pairs: Sequence[Pair], eve_snr_db: float) -> Prediction:
    """On a model with rays, jointly over the frequency modes. She knows the rays of `site`, but not their gains."""
    source = plan.source
    noise = noise_variance(eve_snr_db) / plan.pilots
    time_powers = source.time_modes(plan.rounds)[1]
    used = plan.selection.used.view(len(time_powers), -1)
    modes = min(int(used.any(0).nonzero().max()) + 1 + _FURTHER_MODES, used.shape[1])
    loadings = site.loadings[..., :modes]
    heard = _in_time_modes(plan, _hear(sounding, pairs, loadings, noise))
    level = float(time_powers[used.any(1)].median())
    parts = (slice(start, start + _DROPS_AT_ONCE) for start in range(0, len(loadings), _DROPS_AT_ONCE))
    solved = [_ray_weights(Site(site.drops.take(part), loadings[part]), pairs, noise / level) for part in parts]
    weights, missed = (torch.cat(column) for column in zip(*solved, strict=True))
    values = heard.movedim(0, 2).reshape(len(weights), -1, weights.shape[1]) @ weights
    values, missed = (part.reshape(sounding.count, -1, modes) for part in (values, missed[:, None].expand_as(values)))
    unused = (0, used.shape[1] - modes)
    return Prediction(F.pad(values, unused).flatten(1), F.pad(missed * time_powers[:, None], unused).flatten(1))


def expected_errors(plan: Plan, prediction: Prediction) -> torch.Tensor:
    """[runs, modes that the plan uses]: the mean squared error that she expects in the server's samples."""
    return ((prediction.missed + plan.source.noise / plan.pilots) / plan.modes.variance)[:, plan.chosen]


def decode_offer(plan: Plan, prediction: Prediction, offer: Offer, accepted: torch.Tensor) -> torch.Tensor:
    """Her boolean guesses [runs, bits] at the keys. She tunes her decoder to the runs that were `accepted`."""
    shares = 1 - expected_errors(plan, prediction)[accepted]
    parts = shares.split([group.count // 2 for group in plan.groups], 1)
    correlations = [float(part.mean(1).quantile(_BEST_RUNS).clamp(1e-4, 1 - 1e-6).sqrt()) for part in parts]
    by_sample = torch.tensor(correlations).repeat_interleave(torch.tensor([group.count for group in plan.groups]))
    observed = (plan.scaled(prediction.values) / by_sample).to(offer.hints.device)
    labels = plan.reconciler.recover(observed, offer.hints, offer.syndromes, correlations, offer.confirms)
    return digest(plan.reconciler, labels, offer.diagonals)[1]
