"""The attacks of the audit, the game that each plays, and the planted leaks that each must catch."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal

from channels.plugins import is_class_name, load_class, require_protocol
from sim.attacks import classifiers
from sim.attacks.classifiers import Classifier
from sim.attacks.gallery import Descriptor, Reidentification, Silhouette, Surrogate
from sim.attacks.key_search import KeySearch
from sim.attacks.knowledge import Attack


@dataclass(frozen=True)
class Entrant:
    """An attack in the audit.

    In the game `identity` it names the object from one transmission. In `fused` it adds up its scores for three,
    from different devices and frames. In `presence` it says whether the scene is private at all.
    """

    make: Callable[[], Attack]
    controls: tuple[str, ...] = ("no_cipher",)
    game: Literal["identity", "fused", "presence"] = "identity"

    def __post_init__(self) -> None:
        if isinstance(self.make, type):
            require_protocol(self.make, Attack)


SUITE = {
    "surrogate": Entrant(Surrogate, ("no_cipher", "true_key")),
    "descriptor": Entrant(Descriptor, ("no_cipher", "true_key")),
    "own_key": Entrant(partial(Classifier, classifiers.unlocked), ("true_key",)),
    "key_cancellation": Entrant(partial(Classifier, classifiers.cancelled), ("reused_nonce",)),
    "symbols": Entrant(partial(Classifier, classifiers.symbols), ("no_cipher", "reused_nonce")),
    "magnitudes": Entrant(partial(Classifier, classifiers.magnitudes), ("phase_mask", "one_round")),
    "second_order": Entrant(partial(Classifier, classifiers.second_order), ("real_rotation",)),
    "key_search": Entrant(KeySearch, ("short_key",)),
    "length_and_feedback": Entrant(partial(Classifier, classifiers.metadata), game="presence"),
    "silhouette": Entrant(Silhouette, ("no_cipher", "true_key")),
    "reidentification": Entrant(Reidentification, ("no_cipher", "true_key")),
    "fusion": Entrant(partial(Classifier, classifiers.everything), ("phase_mask",), "fused"),
}


def entrants(names: Sequence[str]) -> dict[str, Entrant]:
    """Our attacks by name and a user's as module:Class, or all of ours if none is named."""
    if unknown := [name for name in names if name not in SUITE and not is_class_name(name)]:
        raise ValueError(f"unknown attack {unknown[0]!r}: choose from {', '.join(SUITE)}, or give module:Class")
    return {name: SUITE.get(name) or Entrant(load_class(name, Attack)) for name in names or SUITE}
