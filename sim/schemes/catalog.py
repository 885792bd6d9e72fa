"""The schemes of one run."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from models.descriptor import Describer
from models.identifier import SENTENCE_MODEL
from models.text_codec import TEXT_MODEL
from sim.blocks.choices import OUR_RECOVERER
from sim.data.scenes import Shots
from sim.protocol.exchange import Scheme
from sim.schemes.checked import checked
from sim.schemes.setup import Setup
from sim.schemes.table import Listing, listing


class Schemes(Mapping[str, Scheme]):
    """Schemes by name that share a `setup`, each built on first use. A copy sent to a worker builds its own."""

    def __init__(self, names: Sequence[str], setup: Setup) -> None:
        self.setup = setup
        self._listings = {name: listing(name) for name in names}
        self._built: dict[str, Scheme] = {}

    def __getitem__(self, name: str) -> Scheme:
        if name not in self._built:
            scheme = self._listings[name].load()(replace(self.setup, name=name))
            self._built[name] = checked(name, scheme, len(self.setup.database))
        return self._built[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._listings)

    def __len__(self) -> int:
        return len(self._listings)

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_built": {}}

    def prepare(self, shots: Sequence[Shots]) -> "Schemes":
        """Do here, once, all that workers would otherwise each repeat: fine-tuning, captions and descriptors."""
        list(self.values())
        images = [image for seen in shots for image in seen.images]
        used = {block for one in self._listings.values() for block in one.needs.blocks or ()}
        if "captioner" in used:
            self.setup.toolkit.captioner.caption(images)
        if "descriptor" in used:
            self.setup.toolkit.describer.describe(images, [mask for seen in shots for mask in seen.masks])
        return self

    def models(self) -> dict[str, str]:
        """The models and blocks in use, by role."""
        return {role: model for one in self._listings.values() for role, model in self._models_of(one)}

    def _models_of(self, scheme: Listing) -> Iterator[tuple[str, str]]:
        blocks = self.setup.toolkit.blocks
        by_block = {
            "captioner": ("captioner", blocks.name("captioner")),
            "text_codec": ("text codec", TEXT_MODEL),
            "identifier": ("identifier", SENTENCE_MODEL),
            "descriptor": ("descriptor", Describer.model),
            "codec": ("image codec", blocks.name("codec")),
        }
        if self.setup.paints:
            role = f"{scheme.family} recovery"
            by_block["tuned_recoverer"] = (role, blocks.name("recoverer"))
            by_block["recoverer"] = (role, blocks.name("recoverer") if blocks.is_users("recoverer") else OUR_RECOVERER)
        if blocks.is_users("cipher"):
            by_block["cipher"] = ("cipher", blocks.name("cipher"))
        yield from (model for block, model in by_block.items() if block in (scheme.needs.blocks or ()))
        if scheme.needs.key == "agreed" and blocks.is_users("quantizer"):
            yield "quantizer", blocks.name("quantizer")
