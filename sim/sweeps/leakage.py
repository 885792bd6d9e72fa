"""The leakage audit: attacks, their chance levels, and verdicts that planted leaks must back."""

import math
from statistics import fmean

from sim.attacks.games import Case, Games
from sim.statistics import Estimate, Row, proportion
from sim.sweeps.runner import IN_PROCESS, Runner

LEAK, NO_LEAK, INCONCLUSIVE = "leak", "no leak found", "inconclusive"
MARGIN = 0.03
TRIALS = 2000
_CONTROL_TRIALS = 360


def verdict(estimate: Estimate, chance: float, controls_caught: bool) -> str:
    """No leak is found only if the attack is surely within `MARGIN` of chance, and has shown that it can win."""
    if estimate.ci_low > chance:
        return LEAK
    return NO_LEAK if controls_caught and estimate.ci_high <= chance + MARGIN else INCONCLUSIVE


def audit(
    games: Games, trials: int = TRIALS, runner: Runner = IN_PROCESS, interval_width: float | None = None
) -> list[Row]:
    """Attack each scheme with fresh keys: at least `trials` times, or until no interval exceeds `interval_width`.

    The intervals hold together at 95%, so that a hundred rows at chance do not show a leak by luck.
    """
    attacks, schemes = games.entrants, games.schemes
    planted = dict.fromkeys(control for entrant in attacks.values() for control in entrant.controls)
    cases = {(name, ""): trials for name in schemes} | {
        ("hardened", name): min(trials, _CONTROL_TRIALS) for name in planted
    }
    rounds = {case: range(-(-count // games.trials_per_round)) for case, count in cases.items()}
    counts: dict[tuple[Case, str, str], list[int]] = {
        (case, name, ear): [0, 0] for case in cases for name, ear in games.entered(case)
    }

    def estimate(hits: int, tried: int) -> Estimate:
        return proportion(hits / tried, tried, 0.05 / len(counts))

    def settled(case: Case, number: int) -> bool:
        """A planted leak gets all its trials, since every verdict rests on catching it."""
        rows = (counts[case, name, ear] for name, ear in games.entered(case))
        return not case[1] and all(estimate(*row).within(interval_width) for row in rows)

    tasks, total = ((case, number) for case in cases for number in rounds[case]), sum(map(len, rounds.values()))
    unsent: dict[Case, list[float]] = {case: [] for case in cases}
    for (case, _), (results, share) in runner.refine(games, tasks, settled, "Attacking", total):
        unsent[case].append(share)
        for (name, ear), (hits, tried) in results.items():
            so_far = counts[case, name, ear]
            so_far[:] = so_far[0] + hits, so_far[1] + tried

    estimates = {key: estimate(*row) for key, row in counts.items()}
    chance = {name: 0.5 if entrant.game == "presence" else 1 / len(games.gallery) for name, entrant in attacks.items()}
    caught = {
        name: bool(entrant.controls)
        and all(estimates[("hardened", c), name, "usual"].ci_low > chance[name] for c in entrant.controls)
        for name, entrant in attacks.items()
    }
    silences = [
        proportion(fmean(shares), len(shares) * games.trials_per_round).row(
            "unsent_rate", scheme=scheme, attack="", control="", chance=math.nan, verdict=""
        )
        for (scheme, control), shares in unsent.items()
        if not control and any(shares)
    ]
    rows = [
        found.row(
            "id_accuracy",
            scheme=scheme,
            attack=name if ear == "usual" else f"{name}_{ear}",
            control=control,
            chance=chance[name],
            verdict=verdict(found, chance[name], caught[name]),
        )
        for ((scheme, control), name, ear), found in estimates.items()
    ]
    return rows + silences
