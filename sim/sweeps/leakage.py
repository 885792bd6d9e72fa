"""The leakage audit: attacks, their chance levels, and verdicts that planted leaks must back."""

import math
from collections import defaultdict
from dataclasses import dataclass
from statistics import fmean

from sim.attacks.games import Case, Games
from sim.protocol.eavesdropping import Hearing
from sim.support.runner.tasks import IN_PROCESS, Runner
from sim.support.statistics import Estimate, Row, proportion

LEAK = "leak"
NO_LEAK = "no leak found"
INCONCLUSIVE = "inconclusive"
MARGIN = 0.03
TRIALS = 2000
_CONTROL_TRIALS = 360


def verdict(estimate: Estimate, chance: float, controls_caught: bool) -> str:
    """No leak is found only if the attack is surely within `MARGIN` of chance, and has shown that it can win."""
    if estimate.ci_low > chance:
        return LEAK
    return NO_LEAK if controls_caught and estimate.ci_high <= chance + MARGIN else INCONCLUSIVE


@dataclass
class _Record:
    """One attack's guesses so far."""

    hits: int = 0
    trials: int = 0


def _shortfall_rows(shares: dict[tuple[str, str], list[float]], trials_per_round: int) -> list[Row]:
    """A row for each scheme and shortfall that was met, from its share in each round."""
    return [
        proportion(fmean(by_round), len(by_round) * trials_per_round).row(
            metric, scheme=scheme, attack="", control="", chance=math.nan, verdict=""
        )
        for (scheme, metric), by_round in shares.items()
        if any(by_round)
    ]


def audit(
    games: Games, trials: int = TRIALS, runner: Runner = IN_PROCESS, interval_width: float | None = None
) -> list[Row]:
    """Attack each scheme with fresh keys: at least `trials` times, or until no interval exceeds `interval_width`.

    The intervals hold together at 95%, so that a hundred rows at chance do not show a leak by luck.
    """
    wanted = {(name, ""): trials for name in games.schemes}
    for entrant in games.entrants.values():
        wanted |= {("hardened", control): min(trials, _CONTROL_TRIALS) for control in entrant.controls}
    tasks = [(case, n) for case, count in wanted.items() for n in range(math.ceil(count / games.trials_per_round))]
    records = {(case, name, hearing): _Record() for case in wanted for name, hearing in games.entered(case)}
    shortfalls: dict[tuple[str, str], list[float]] = defaultdict(list)

    def estimate(case: Case, name: str, hearing: Hearing) -> Estimate:
        record = records[case, name, hearing]
        return proportion(record.hits / record.trials, record.trials, 0.05 / len(records))

    def settled(case: Case, number: int) -> bool:
        """A planted leak gets all its trials, since every verdict rests on catching it."""
        _, control = case
        return not control and all(estimate(case, *entry).within(interval_width) for entry in games.entered(case))

    for (case, _), (results, shares) in runner.refine(games, tasks, settled, "Attacking", len(tasks)):
        for entry, (hits, tried) in results.items():
            records[case, *entry].hits += hits
            records[case, *entry].trials += tried
        scheme, control = case
        for metric, share in shares.items() if not control else ():
            shortfalls[scheme, metric].append(share)

    rows = []
    for (scheme, control), name, hearing in records:
        entrant = games.entrants[name]
        chance = 0.5 if entrant.game == "presence" else 1 / len(games.gallery)
        caught = [
            estimate(("hardened", planted), name, games.hearing_of(planted)).ci_low > chance
            for planted in entrant.controls
        ]
        found = estimate((scheme, control), name, hearing)
        attack = name if hearing == "usual" else f"{name}_{hearing}"
        judged = verdict(found, chance, bool(caught) and all(caught))
        rows.append(
            found.row("id_accuracy", scheme=scheme, attack=attack, control=control, chance=chance, verdict=judged)
        )
    return rows + _shortfall_rows(shortfalls, games.trials_per_round)
