"""One round of the audit: fresh keys, real frames, and every attack's guesses at them."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, get_args

import torch

from channels.seeds import torch_stream
from sim.attacks.controls import CONTROLS, FAINT_CONTROLS
from sim.attacks.knowledge import Attack, Knowledge
from sim.attacks.suite import Entrant
from sim.blocks.toolkit import Toolkit
from sim.data.database import Database
from sim.data.scenes import DEVICES, Shots
from sim.data.views import Subject
from sim.protocol.conditions import Conditions
from sim.protocol.eavesdropping import Hearing, overhear
from sim.protocol.exchange import Scheme
from sim.protocol.intercept import Intercept
from sim.protocol.keys import Handshake, mean_shortfalls
from sim.schemes.hardened.scheme import HardenedScheme

_ROUND_PIXELS = 180 * 128 * 128
_PRACTICE_FRAMES = 12
_ABSENT = 0  # The answers of the game `presence`.
_PRESENT = 1

Case = tuple[str, str]  # A scheme, and the leak planted in it, if any.
_Heard = dict[Hearing, list[Intercept]]  # By hearing, then by sender.
_Attacks = dict[tuple[str, Hearing], Attack]  # By the attack's name and Eve's hearing.


def one_camera(subjects: Sequence[Subject], like: Sequence[Subject], device: torch.device) -> list[Shots]:
    """Each sender's shots of one scene for each of `subjects`, on the torch `device`.

    All are padded to the largest frame among `like`, since a frame's size would otherwise name a scene.
    """
    sizes = [view.mask.shape for subject in like for view in subject.queries]
    height = max(size[0] for size in sizes)
    width = max(size[1] for size in sizes)
    shots = []
    for sender in range(DEVICES):
        views = [subject.queries[sender % len(subject.queries)] for subject in subjects]
        shots.append(Shots.of([view.padded(height, width) for view in views], device))
    return shots


@dataclass
class Games:
    """The audit's job. A task is a case and a round's number; its result is each attack's hits and trials.

    With those comes, for each way in which keys may fall short, the share of the round's frames that met it.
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
    with_exchange: Collection[str] = ()
    """The schemes whose sessions have a key exchange, and that are also attacked with its secret."""
    _taught: dict[Case, _Attacks] = field(default_factory=dict, init=False)

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_taught": {}}

    @property
    def _candidates(self) -> int:
        return len(self.private[0].masks)

    @property
    def trials_per_round(self) -> int:
        """Each candidate comes up equally often, in a number of frames that the devices can share."""
        repeats = _ROUND_PIXELS // (DEVICES * self.private[0].masks.numel())
        return self._candidates * DEVICES * min(10, max(1, repeats))

    @property
    def _truth(self) -> torch.Tensor:
        """The candidate [trials_per_round] in each of a round's private scenes."""
        return torch.arange(self.trials_per_round) % self._candidates

    @torch.no_grad()
    def __call__(self, task: tuple[Case, int]) -> tuple[dict[tuple[str, Hearing], tuple[int, int]], dict[str, float]]:
        """Play one round: (hits, trials) by attack and hearing, and the shares of the shortfalls."""
        case, number = task
        if case not in self._taught:
            self._taught = {case: self._teach(case)}
        private, others, shortfalls = self._hear_round(case, "test", number)
        rng = torch_stream(self.conditions.seed, "ties", *case, number)
        results = {}
        for (name, hearing), attack in self._taught[case].items():
            scores, answers = self._play(self.entrants[name].game, attack, private[hearing], others.get(hearing, []))
            if scores.shape != (len(answers), int(answers.max()) + 1) or scores.isnan().any():
                raise ValueError(
                    f"the attack {name} must give a score for each scene and candidate, not {list(scores.shape)}"
                )
            is_best = scores == scores.amax(1, keepdim=True)
            lots = 1 + torch.rand(scores.shape, generator=rng)  # They settle ties.
            guesses = lots.where(is_best, 0).argmax(1)
            results[name, hearing] = int((guesses == answers).sum()), len(answers)
        return results, shortfalls

    def entered(self, case: Case) -> list[tuple[str, Hearing]]:
        """The attacks of a case, and Eve's hearing in each. A planted leak meets only those that must catch it."""
        scheme, leak = case
        if leak:
            return [
                (name, self.hearing_of(leak)) for name, entrant in self.entrants.items() if leak in entrant.controls
            ]
        hearings = [one for one in get_args(Hearing) if one != "exchange_known" or scheme in self.with_exchange]
        return [(name, hearing) for name in self.entrants for hearing in hearings]

    def hearing_of(self, leak: str) -> Hearing:
        """How Eve hears a planted leak. Fading hides a faint one, so there it must show with no channel at all."""
        return "noiseless" if leak in FAINT_CONTROLS and self.conditions.channel != "awgn" else "usual"

    def _play(
        self, game: str, attack: Attack, private: list[Intercept], others: list[Intercept]
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """An attack's scores [trials, choices] from each sender's intercepts, and the right answers [trials]."""
        truth = self._truth
        if game == "identity":  # The devices take turns.
            turn = torch.arange(len(truth)) // self._candidates % DEVICES
            scores = [attack.guess(heard.take(turn == sender)).cpu() for sender, heard in enumerate(private)]
            return torch.cat(scores), torch.cat([truth[turn == sender] for sender in range(DEVICES)])
        if game == "fused":  # Each device's intercept comes from another frame.
            scores = [attack.guess(heard).cpu() for heard in private]
            shifted = [part.roll(sender * self._candidates, 0) for sender, part in enumerate(scores)]
            return torch.stack(shifted).sum(0), truth
        both = torch.cat([attack.guess(heard).cpu() for heard in (*others, *private)])
        return both, torch.tensor([_ABSENT, _PRESENT]).repeat_interleave(len(both) // 2)

    def _scheme(self, case: Case) -> Scheme:
        name, leak = case
        if not leak:
            return self.schemes[name]
        hardened = self.reference["hardened"]
        assert isinstance(hardened, HardenedScheme)
        return CONTROLS[leak](hardened)

    def _hear_round(self, case: Case, purpose: str, number: int) -> tuple[_Heard, _Heard, dict[str, float]]:
        """One round's intercepts of the private scenes and, if any attack needs them, of as many others.

        With them come the shares of frames whose keys fell short.
        """
        entered = self.entered(case)
        scheme = self._scheme(case)
        handshakes: list[Handshake] = []

        def hear(label: str, shots: Sequence[Shots]) -> _Heard:
            order = torch.arange(self.trials_per_round) % len(shots[0].masks)
            conditions = self.conditions.frame(*case, purpose, label, number)
            frame = scheme.exchange([Shots(seen.images[order], seen.masks[order]) for seen in shots], conditions)
            handshakes.extend(one.handshake for one in frame.exchanges)
            return {
                hearing: [overhear(one, sender, conditions, hearing) for sender, one in enumerate(frame.exchanges)]
                for hearing in {hearing for _, hearing in entered}
            }

        private = hear("private", self.private)
        needs_others = any(self.entrants[name].game == "presence" for name, _ in entered)
        others = hear("others", self.others) if needs_others else {}
        return private, others, {name: float(share.mean()) for name, share in mean_shortfalls(handshakes).items()}

    def _teach(self, case: Case) -> _Attacks:
        """The case's attacks, once each has learned from practice rounds with their answers."""
        eve = self._scheme(case).eve
        count = math.ceil(_PRACTICE_FRAMES * self._candidates / self.trials_per_round)
        rounds = [self._hear_round(case, "practice", number) for number in range(count)]
        truth = self._truth
        taught = {}
        for name, hearing in self.entered(case):
            practice = []
            for private, others, _ in rounds:
                if self.entrants[name].game == "presence":
                    practice += [(heard, torch.full_like(truth, _PRESENT)) for heard in private[hearing]]
                    practice += [(heard, torch.full_like(truth, _ABSENT)) for heard in others[hearing]]
                else:
                    practice += [(heard, truth) for heard in private[hearing]]
            attack = self.entrants[name].make()
            attack.learn(Knowledge.of(eve, self.gallery, self.toolkit, practice))
            taught[name, hearing] = attack
        return taught
