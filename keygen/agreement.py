"""Agreeing on keys over a simulated channel."""

import math
from bisect import bisect_left
from collections.abc import Callable, Iterator
from functools import cache, partial

import torch

from channels import FadingChannel
from channels.probing import Sounding, probes_at_once
from channels.seeds import derive_seed, torch_stream
from keygen.exposure.choice import no_key_cause
from keygen.halves import Agreement, exchange
from keygen.ledger import DEFAULT_GUARD_WAVELENGTHS, MARGIN_BITS, TAG_BITS, NotEnoughEntropyError
from keygen.plan import Plan, best_pilots
from keygen.quantizers import MultiBit, Quantizer
from keygen.sampling import Sampling
from keygen.short_keys import MOST_LISTED_SAMPLES, listed, plan_two_tries, run_two_tries
from keygen.source import Source
from keygen.threat import DEFAULT_ASSUME_EVE, AssumeEve, Threat

_MOST_ROUNDS = 16_384
_MOST_MOVING_ROUNDS = 1_024
_LONGEST_TRIMMED_ROUNDS = 128  # Longer runs in time are slow to plan, so they may be up to 30% longer than needed.


def most_rounds(source: Source) -> int:
    """The longest run of probes that one agreement may use."""
    return _MOST_ROUNDS if source.radio.block_fading else _MOST_MOVING_ROUNDS


def _shortened(plan: Callable[[int], Plan], rounds: int, bits: int) -> Plan:
    """The plan of these `rounds`, or a shorter one that list decoding makes enough. Only that repays its time."""
    if plan(rounds).ledger.samples > MOST_LISTED_SAMPLES:
        return plan(rounds)
    fewest = bisect_left(
        range(rounds),
        True,
        lo=math.ceil(0.6 * rounds),
        key=lambda count: listed(plan(count)).ledger.secret_bits >= bits,
    )
    return listed(plan(fewest)) if fewest < rounds else plan(rounds)


def plan_key(
    source: Source,
    bits: int,
    quantizer: Quantizer = MultiBit(),
    guard_wavelengths: float = DEFAULT_GUARD_WAVELENGTHS,
    max_probes: int | None = None,
    assume_eve: AssumeEve = DEFAULT_ASSUME_EVE,
) -> Plan:
    """The plan with the fewest probes whose budget covers `bits`. If there is none, `NotEnoughEntropyError`."""
    if bits < 1:
        raise ValueError("a key needs at least one bit")
    pilots, round_bits, _ = best_pilots(source, quantizer, guard_wavelengths, assume_eve)
    cause = no_key_cause(source, Threat(guard_wavelengths, assume_eve))
    if not round_bits:
        raise NotEnoughEntropyError(f"no number of probes gives a key: {cause}", None)
    plan = cache(partial(Plan, source, quantizer, guard_wavelengths, pilots=pilots, assume_eve=assume_eve))
    limit = most_rounds(source)

    def enough(rounds: int) -> bool:
        return plan(rounds).ledger.secret_bits >= bits

    short = 0
    ample = min(limit, math.ceil((bits + TAG_BITS + MARGIN_BITS) / round_bits))
    while not enough(ample):
        if ample == limit:
            raise NotEnoughEntropyError(
                f"{limit * pilots} probes, the most for one key, do not cover {bits} bits: {cause}", None
            )
        short = ample
        ample = min(limit, math.ceil(1.3 * ample))
    best = plan(ample)
    if source.radio.block_fading or ample <= _LONGEST_TRIMMED_ROUNDS:
        rounds = bisect_left(range(ample), True, lo=max(short + 1, math.floor(0.75 * ample)), key=enough)
        best = _shortened(plan, rounds, bits)
    if max_probes is not None and (more := best.rounds * pilots - max_probes) > 0:
        raise NotEnoughEntropyError(
            f"too few probes for {bits} bits: beyond {max_probes}, {more} more are needed", more
        )
    return best


def soundings(plan: Sampling, count: int, seed: int, further_rounds: int = 0, most: int = 2**20) -> Iterator[Sounding]:
    """`count` runs of the plan's probes, in batches of `most` at most. The pilots go on for `further_rounds`."""
    if count < 1:
        raise ValueError(f"count must be at least 1, not {count}")
    rounds = plan.rounds + further_rounds
    chunk = probes_at_once(plan.source.radio, min(count, most), rounds)
    for start in range(0, count, chunk):
        size = min(chunk, count - start)
        yield plan.source.channel.sound(size, derive_seed(seed, "probes", start), rounds, plan.pilots)


def overhear(plan: Sampling, sounding: Sounding, eve_snr_db: float | None = None) -> torch.Tensor:
    """The samples [runs, antennas, ledger.samples] of the radio's Eve."""
    heard = sounding.overheard(plan.source.snr_db, eve_snr_db)
    return plan.samples(heard.expand(-1, -1, -1, sounding.radio.server_antennas, -1)).movedim(0, 1)


def collect(
    plan: Sampling,
    count: int,
    seed: int,
    eve_snr_db: float | None = None,
    with_eve: bool = False,
    further_rounds: int = 0,
) -> list[torch.Tensor]:
    """Probe `count` times by the plan: the samples of device and server, and of Eve's antennas if asked.

    Where a run's drop offers less than the ledger counts, the two ends' samples are NaN, and give no key.
    """
    parts = [
        [*plan.ends(sounding), overhear(plan, sounding, eve_snr_db)] if with_eve else plan.ends(sounding)
        for sounding in soundings(plan, count, seed, further_rounds)
    ]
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
    assume_eve: AssumeEve = DEFAULT_ASSUME_EVE,
) -> Agreement:
    """Probe as often as a key of `bits` needs, and agree on it; `count` times over, independently."""
    plan = plan_key(Source(channel, snr_db), bits, quantizer, guard_wavelengths, max_probes, assume_eve)
    of_rounds = partial(Plan, plan.source, quantizer, guard_wavelengths, pilots=plan.pilots, assume_eve=assume_eve)
    if tries := plan_two_tries(plan, cache(of_rounds), bits, max_probes):
        return run_two_tries(tries, collect, count, seed, bits)
    return run_plan(plan, count, seed, bits)
