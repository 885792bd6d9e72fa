"""Our schemes by name."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from models.descriptor import Describer
from models.identifier import SENTENCE_MODEL
from models.text_codec import TEXT_MODEL
from sim.blocks.toolkit import Toolkit
from sim.choices import OWN_RECOVERER
from sim.database import Database
from sim.protocol import Scheme
from sim.scenes.evaluation import Shots
from sim.schemes.building import hardened_scheme, paper_scheme, unmasked_scheme


@dataclass
class Schemes(Mapping[str, Scheme]):
    """Schemes that share a database, each built on first use. A copy sent to a worker builds its own."""

    names: Sequence[str]
    toolkit: Toolkit
    database: Database
    seed: int = 0
    paints: bool = True
    fine_tuning_steps: int | None = None
    _built: dict[str, Scheme] = field(default_factory=dict, init=False)

    def __getitem__(self, name: str) -> Scheme:
        if name not in self._built:
            self._built[name] = self._build(name)
        return self._built[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.names)

    def __len__(self) -> int:
        return len(self.names)

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_built": {}}

    def _build(self, name: str) -> Scheme:
        match name:
            case "hardened" | "hardened_box":
                return hardened_scheme(self.toolkit, self.database, self.paints, name.partition("_")[2] or None)
            case "paper":
                return paper_scheme(self.toolkit, self.database, self.seed, self.paints, self.fine_tuning_steps)
            case "deepjscc" | "encrypted":
                return unmasked_scheme(self.toolkit, encrypted=name == "encrypted")
        raise ValueError(f"unknown scheme {name!r}: choose from hardened, hardened_box, paper, deepjscc, encrypted")

    def _any(self, *prefixes: str) -> bool:
        return any(name.startswith(prefixes) for name in self.names)

    def prepare(self, shots: Sequence[Shots]) -> "Schemes":
        """Do here, once, all that workers would otherwise each repeat: fine-tuning, captions and descriptors."""
        images, masks = (
            [image for seen in shots for image in seen.images],
            [mask for seen in shots for mask in seen.masks],
        )
        list(self.values())
        if self._any("paper", "hardened"):
            self.toolkit.captioner.caption(images)
        if self._any("hardened"):
            self.toolkit.describer.describe(images, masks)
        return self

    def models(self) -> dict[str, str]:
        """The models and blocks in use, by role."""
        name, detects, own = self.toolkit.blocks.name, self._any("paper", "hardened"), self.toolkit.blocks.classes
        roles = {
            "captioner": detects and name("captioner"),
            "text codec": self._any("paper") and TEXT_MODEL,
            "identifier": detects and SENTENCE_MODEL,
            "descriptor": self._any("hardened") and Describer.model,
            "image codec": name("codec"),
            "paper recovery": self.paints and self._any("paper") and name("recoverer"),
            "hardened recovery": self.paints
            and self._any("hardened")
            and (name("recoverer") if "recoverer" in own else OWN_RECOVERER),
            **{
                role: self._any("hardened", "encrypted") and role in own and name(role)
                for role in ("cipher", "quantizer")
            },
        }
        return {role: model for role, model in roles.items() if model}
