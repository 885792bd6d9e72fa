"""Agreements under all the attacks at once."""

from typing import NamedTuple

import torch

from channels.field.base import fading_seed
from channels.field.ray_field import RayField
from channels.probing import Sounding
from channels.seeds import torch_stream
from keygen.agreement import soundings
from keygen.exposure.rays import Site
from keygen.halves import Agreement, exchange
from keygen.plan import Plan
from sim.attacks.listeners.places import ATTACKS, RING_ANTENNAS, Ambush, attack_distance
from sim.protocol.prediction import Prediction, decode_offer, predict_rays, predict_taps

_MOST_PATH_GAINS = 2**22  # In one draw for the ring.


class Tally(NamedTuple):
    """The agreements that gave a key, and how many of those keys each attack got right."""

    keys: int
    recovered: dict[str, int]


def predict(ambush: Ambush, sounding: Sounding, eve_snr_db: float) -> dict[str, Prediction]:
    """What each attack makes of the pilots of these runs."""
    plan = ambush.plan
    field = plan.source.field
    if not isinstance(field, RayField):
        return {attack: predict_taps(plan, sounding, ambush.pairs(attack, None), eve_snr_db) for attack in ATTACKS}
    count = sounding.count * (sounding.rounds if plan.source.radio.block_fading else 1)
    site = Site.of(plan.source, field.drops(count, fading_seed(sounding.seed)).cpu())
    first = site.drops.take(slice(1))
    return {attack: predict_rays(plan, sounding, site, ambush.pairs(attack, first), eve_snr_db) for attack in ATTACKS}


def _runs_at_once(plan: Plan, rounds: int) -> int:
    """In a cell the ray tracer moves her antennas for every run. Other models' drops differ too little to matter."""
    field = plan.source.field
    if isinstance(field, RayField) and field.varies_by_drop:
        return 1
    paths = max(32, len(plan.source.scattering.powers)) * (8 if isinstance(field, RayField) else 1)
    return max(1, _MOST_PATH_GAINS // (RING_ANTENNAS * rounds * paths))


def _recovered(plan: Plan, prediction: Prediction, agreement: Agreement) -> int:
    accepted = agreement.server.accepted
    guesses = decode_offer(plan, prediction, agreement.offer, accepted)
    return int((guesses == agreement.server.bits).all(1)[accepted].sum())


def attack_keys(plan: Plan, bits: int, count: int, seed: int, eve_snr_db: float) -> Tally:
    """Run `count` agreements on keys of `bits`. Each attack sees its own estimates, the public plan and the offer."""
    ambush = Ambush(plan, attack_distance(plan.source, plan.threat))
    ends = []
    predictions = []
    for sounding in soundings(
        plan, count, seed, ambush.lag_rounds, _runs_at_once(plan, plan.rounds + ambush.lag_rounds)
    ):
        device, server = plan.ends(sounding)
        if not server.isnan().all():
            ends.append((device, server))
            predictions.append(predict(ambush, sounding, eve_snr_db))
    if not ends:
        return Tally(0, dict.fromkeys(ATTACKS, 0))
    device, server = (torch.cat(column) for column in zip(*ends, strict=True))
    agreement = exchange(plan.reconciler, plan.ledger, device, server, bits, torch_stream(seed, "hash"))
    if not (keys := int(agreement.server.accepted.sum())):
        return Tally(0, dict.fromkeys(ATTACKS, 0))
    recovered = {}
    for attack in ATTACKS:
        columns = zip(*(part[attack] for part in predictions), strict=True)
        recovered[attack] = _recovered(plan, Prediction(*map(torch.cat, columns)), agreement)
    return Tally(keys, recovered)
