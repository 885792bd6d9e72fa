"""One round of the audit: fresh keys, real frames, and every attack's guesses at them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, get_args

import torch

from channels.seeds import torch_stream
from sim.air import Conditions
from sim.attacks.controls import CONTROLS
from sim.attacks.knowledge import Attack, Knowledge
from sim.attacks.suite import Entrant
from sim.blocks.toolkit import Toolkit
from sim.database import Database
from sim.parties.intercept import Intercept
from sim.protocol import Ear, Scheme, overhear
from sim.scenes.evaluation import DEVICES, Shots
from sim.scenes.views import Subject
from sim.schemes.hardened import HardenedScheme

_ROUND_PIXELS = 180 * 128 * 128
_PRACTICE_FRAMES = 12

Case = tuple[str, str]  # A scheme, and the leak planted in it, if any.
_Heard = dict[str, list[Intercept]]  # By ear, then by device.


def one_camera(subjects: Sequence[Subject], like: Sequence[Subject], device: torch.device) -> list[Shots]:
    """One scene of each subject. All are padded to one frame size, since a size of its own would name a scene."""
    height, width = (max(view.mask.shape[axis] for subject in like for view in subject.queries) for axis in (0, 1))
    return [
        Shots.of([s.queries[n % len(s.queries)].padded(height, width) for s in subjects], device)
        for n in range(DEVICES)
    ]


@dataclass
class Games:
    """The audit's job. A task is a case and a round's number; its result is each attack's hits and trials.

    With those comes the share of the round's frames that were not sent, for want of a key.
    """

    schemes: Mapping[str, Scheme]
    reference: Mapping[str, Scheme]
    """Holds `hardened`, in which the leaks are planted."""
    entrants: Mapping[str, Entrant]
    private: Sequence[Shots]
    others: Sequence[Shots]
    toolkit: Toolkit
    gallery: Database
    conditions: Conditions
    _taught: dict[Case, dict[tuple[str, str], Attack]] = field(default_factory=dict, init=False)

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_taught": {}}

    @property
    def trials_per_round(self) -> int:
        """Each candidate comes up equally often, in a number of frames that the devices can share."""
        one_each = len(self.private[0].masks)
        return one_each * DEVICES * min(10, max(1, _ROUND_PIXELS // (DEVICES * self.private[0].masks.numel())))

    @torch.no_grad()
    def __call__(self, task: tuple[Case, int]) -> tuple[dict[tuple[str, str], tuple[int, int]], float]:
        case, number = task
        if case not in self._taught:
            self._taught = {case: self._teach(case)}
        private, others = self._hear(case, "test", number)
        truth = torch.arange(self.trials_per_round) % len(self.private[0].masks)
        turn = torch.arange(len(truth)) // len(self.private[0].masks) % DEVICES
        rng, results = torch_stream(self.conditions.seed, "ties", *case, number), {}
        for (name, ear), attack in self._taught[case].items():
            match self.entrants[name].game:
                case "identity":  # The devices take turns.
                    scores = torch.cat(
                        [attack.guess(heard.take(turn == n)).cpu() for n, heard in enumerate(private[ear])]
                    )
                    answers = torch.cat([truth[turn == n] for n in range(DEVICES)])
                case "fused":  # Each device's intercept comes from another frame.
                    shift = len(self.private[0].masks)
                    scores = torch.stack(
                        [attack.guess(heard).cpu().roll(n * shift, 0) for n, heard in enumerate(private[ear])]
                    ).sum(0)
                    answers = truth
                case "presence":
                    scores = torch.cat([attack.guess(heard).cpu() for heard in (*others[ear], *private[ear])])
                    answers = torch.arange(2).repeat_interleave(len(scores) // 2)
            if scores.shape != (len(answers), int(answers.max()) + 1) or scores.isnan().any():
                raise ValueError(
                    f"the attack {name} must give a score for each scene and candidate, not {list(scores.shape)}"
                )
            best = (scores == scores.amax(1, keepdim=True)) * (1 + torch.rand(scores.shape, generator=rng))
            results[name, ear] = int((best.argmax(1) == answers).sum()), len(answers)
        silent = torch.cat([~heard.sent for heard in next(iter(private.values()))])
        return results, float(silent.float().mean())

    def entered(self, case: Case) -> list[tuple[str, Ear]]:
        """The attacks of a case, and Eve's ear in each. A planted leak meets only those that must catch it."""
        if case[1]:
            return [(name, "usual") for name, entrant in self.entrants.items() if case[1] in entrant.controls]
        return [(name, ear) for name in self.entrants for ear in get_args(Ear)]

    def _scheme(self, case: Case) -> Scheme:
        if not case[1]:
            return self.schemes[case[0]]
        hardened = self.reference["hardened"]
        assert isinstance(hardened, HardenedScheme)
        return CONTROLS[case[1]](hardened)

    def _hear(self, case: Case, purpose: str, number: int) -> tuple[_Heard, _Heard]:
        """One round's intercepts of the private scenes and, if any attack needs them, of as many others."""
        entered, scheme, groups = self.entered(case), self._scheme(case), []
        needs_others = any(self.entrants[name].game == "presence" for name, _ in entered)
        for label, shots in (("private", self.private), ("others", self.others))[: 1 + needs_others]:
            order = torch.arange(self.trials_per_round) % len(shots[0].masks)
            conditions = self.conditions.frame(*case, purpose, label, number)
            frame = scheme.exchange([Shots(seen.images[order], seen.masks[order]) for seen in shots], conditions)
            ears = {ear for _, ear in entered}
            groups.append(
                {ear: [overhear(one, n, conditions, ear) for n, one in enumerate(frame.exchanges)] for ear in ears}
            )
        return groups[0], groups[1] if needs_others else {}  # type: ignore[return-value]

    def _teach(self, case: Case) -> dict[tuple[str, str], Attack]:
        candidates, eve, taught = len(self.private[0].masks), self._scheme(case).eve, {}
        rounds = [
            self._hear(case, "practice", n) for n in range(-(-_PRACTICE_FRAMES * candidates // self.trials_per_round))
        ]
        truth = torch.arange(self.trials_per_round) % candidates
        for name, ear in self.entered(case):
            if self.entrants[name].game == "presence":
                practice = [
                    (heard, torch.full_like(truth, 1 - side))
                    for both in rounds
                    for side in (0, 1)
                    for heard in both[side][ear]
                ]
            else:
                practice = [(heard, truth) for private, _ in rounds for heard in private[ear]]
            taught[name, ear] = self.entrants[name].make()
            taught[name, ear].learn(Knowledge.of(eve, self.gallery, self.toolkit, practice))
        return taught  # type: ignore[return-value]
