"""Agreeing on keys over a simulated channel."""

import math
from bisect import bisect_left
from functools import cache, partial

import torch

from channels import FadingChannel
from channels.probing import probes_at_once
from channels.seeds import derive_seed, torch_stream
from keygen.halves import Agreement, exchange
from keygen.ledger import DEFAULT_GUARD_WAVELENGTHS, MARGIN_BITS, TAG_BITS, NotEnoughEntropyError
from keygen.plan import Plan, best_pilots
from keygen.quantizers import MultiBit, Quantizer
from keygen.source import Source

_MOST_ROUNDS, _MOST_MOVING_ROUNDS = 16_384, 1_024


def most_rounds(source: Source) -> int:
    """The longest run of probes that one agreement may use."""
    return _MOST_ROUNDS if source.radio.speed_mps is None else _MOST_MOVING_ROUNDS


def plan_key(
    source: Source,
    bits: int,
    quantizer: Quantizer = MultiBit(),
    guard_wavelengths: float = DEFAULT_GUARD_WAVELENGTHS,
    max_probes: int | None = None,
) -> Plan:
    """The plan with the fewest probes whose budget covers `bits`. If there is none, `NotEnoughEntropyError`."""
    if bits < 1 or not guard_wavelengths >= 0:
        raise ValueError("a key needs at least one bit, and a guard distance of zero or more")
    pilots, round_bits, _ = best_pilots(source, quantizer, guard_wavelengths)
    if not round_bits:
        raise NotEnoughEntropyError(f"no number of probes gives a key: {source.no_key_cause}", None)
    plan, limit = cache(partial(Plan, source, quantizer, guard_wavelengths, pilots=pilots)), most_rounds(source)

    def enough(rounds: int) -> bool:
        return plan(rounds).ledger.secret_bits >= bits

    short, ample = 0, min(limit, math.ceil((bits + TAG_BITS + MARGIN_BITS) / round_bits))
    while not enough(ample):
        if ample == limit:
            raise NotEnoughEntropyError(
                f"{limit * pilots} probes, the most for one key, do not cover {bits} bits", None
            )
        short, ample = ample, min(limit, math.ceil(1.3 * ample))
    rounds = bisect_left(range(ample), True, lo=max(short + 1, math.floor(0.75 * ample)), key=enough)
    if max_probes is not None and (more := rounds * pilots - max_probes) > 0:
        raise NotEnoughEntropyError(
            f"too few probes for {bits} bits: beyond {max_probes}, {more} more are needed", more
        )
    return plan(rounds)


def collect(
    plan: Plan, count: int, seed: int, eve_snr_db: float | None = None, with_eve: bool = False
) -> list[torch.Tensor]:
    """Probe `count` times by the plan: the samples of device and server, and of Eve's antennas if asked."""
    if count < 1:
        raise ValueError(f"count must be at least 1, not {count}")
    radio, source = plan.source.radio, plan.source
    chunk = probes_at_once(radio, count, plan.rounds)
    parts = []
    for start in range(0, count, chunk):
        sounding = source.channel.sound(
            min(chunk, count - start), derive_seed(seed, "probes", start), plan.rounds, plan.pilots
        )
        device, server = sounding.legitimate(source.snr_db)
        heard = [plan.samples(sounding.overheard(source.snr_db, eve_snr_db)).movedim(0, 1)] if with_eve else []
        parts.append([plan.samples(device, at_device=True), plan.samples(server), *heard])
    return [torch.cat(column) for column in zip(*parts, strict=True)]


def run_plan(plan: Plan, count: int, seed: int, bits: int | None = None) -> Agreement:
    """`count` independent agreements on keys of `bits`; by default, of all that the budget allows."""
    device, server = collect(plan, count, seed)
    length = plan.ledger.secret_bits if bits is None else bits
    return exchange(plan.reconciler, plan.ledger, device, server, length, torch_stream(seed, "hash"))


def agree_key(
    channel: FadingChannel,
    snr_db: float,
    *,
    seed: int,
    bits: int = 128,
    count: int = 1,
    quantizer: Quantizer = MultiBit(),
    guard_wavelengths: float = DEFAULT_GUARD_WAVELENGTHS,
    max_probes: int | None = None,
) -> Agreement:
    """Probe as often as a key of `bits` needs, and agree on it; `count` times over, independently."""
    return run_plan(
        plan_key(Source(channel, snr_db), bits, quantizer, guard_wavelengths, max_probes), count, seed, bits
    )
