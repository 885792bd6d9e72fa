"""The leakage audit: attacks, their chance levels, and verdicts that planted leaks must back."""

from collections import defaultdict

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


def audit(games: Games, trials: int = TRIALS, runner: Runner = IN_PROCESS) -> list[Row]:
    """Attack each scheme at least `trials` times, with fresh keys.

    The intervals hold together at 95%, so that a hundred rows at chance do not show a leak by luck.
    """
    attacks, schemes = games.entrants, games.schemes
    planted = dict.fromkeys(control for entrant in attacks.values() for control in entrant.controls)
    cases = {(name, ""): trials for name in schemes} | {
        ("hardened", name): min(trials, _CONTROL_TRIALS) for name in planted
    }
    tasks = [(case, number) for case, count in cases.items() for number in range(-(-count // games.trials_per_round))]
    counts: dict[tuple[Case, str, str], list[int]] = defaultdict(lambda: [0, 0])
    for (case, _), results in zip(tasks, runner.map(games, tasks, "Attacking"), strict=True):
        for (name, ear), (hits, tried) in results.items():
            total = counts[case, name, ear]
            total[:] = total[0] + hits, total[1] + tried

    estimates = {key: proportion(hits / tried, tried, 0.05 / len(counts)) for key, (hits, tried) in counts.items()}
    chance = {name: 0.5 if entrant.game == "presence" else 1 / len(games.gallery) for name, entrant in attacks.items()}
    caught = {
        name: bool(entrant.controls)
        and all(estimates[("hardened", c), name, "usual"].ci_low > chance[name] for c in entrant.controls)
        for name, entrant in attacks.items()
    }
    return [
        estimate.row(
            "id_accuracy",
            scheme=scheme,
            attack=name if ear == "usual" else f"{name}_{ear}",
            control=control,
            chance=chance[name],
            verdict=verdict(estimate, chance[name], caught[name]),
        )
        for ((scheme, control), name, ear), estimate in estimates.items()
    ]
