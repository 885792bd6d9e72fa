"""The radio between the parties: which fading carries data, and which gives keys."""

from dataclasses import dataclass, field, replace

import torch

from channels import FadingChannel, Link, Radio
from channels.backend import CPU
from channels.catalog import shared_channel
from channels.estimation import Estimator
from channels.names import key_channel
from channels.seeds import derive_seed
from keygen.ledger import DEFAULT_GUARD_WAVELENGTHS
from sim.protocol.constraints import PAPER_SNR_DB, Constraints
from sim.protocol.key_policy import KeyPolicy


def device_channel(name: str, radio: Radio, sender: int, place: torch.device = CPU) -> FadingChannel:
    """The channel of device number `sender`, which has a band of its own, computed on `place`."""
    return shared_channel(name, replace(radio, band=radio.band + sender), place)


@dataclass(frozen=True)
class Air:
    """One device's radio for a batch of frames. `keys` is `data` itself, except on `awgn`."""

    data: Link
    keys: Link

    @classmethod
    def draw(
        cls, name: str, count: int, seed: int, radio: Radio = Radio(), sender: int = 0, place: torch.device = CPU
    ) -> "Air":
        """Realizations for device number `sender`, which has a fading process of its own."""
        seed = derive_seed(seed, "device", sender)
        data = device_channel(name, radio, sender, place).realize(count, seed)
        if key_channel(name) == name:
            return cls(data, data)
        return cls(
            data, device_channel(key_channel(name), radio, sender, place).realize(count, derive_seed(seed, "keys"))
        )

    @property
    def known(self) -> Link:
        """The same realizations of `data`, for a receiver that knows them exactly."""
        return replace(self.data, estimator=Estimator("perfect", self.data.fading))


@dataclass(frozen=True)
class Conditions:
    """The radio of one frame. `seed` fixes the fading, the noise and so the keys: give every frame its own."""

    channel: str = "awgn"
    snr_db: float = PAPER_SNR_DB
    seed: int = 0
    radio: Radio = field(default_factory=Radio)
    eve_snr_db: float | None = None
    guard_wavelengths: float = DEFAULT_GUARD_WAVELENGTHS
    constraints: Constraints = field(default_factory=Constraints)
    key_policy: KeyPolicy = field(default_factory=KeyPolicy)

    @property
    def idealizes_keys(self) -> bool:
        """Whether keys come from block fading, or from the probes that stand in on `awgn`. No real channel is so."""
        return self.radio.block_fading or key_channel(self.channel) != self.channel

    def air(self, images: torch.Tensor, sender: int) -> Air:
        """The radio of device number `sender`, for its batch of `images`."""
        return Air.draw(self.channel, len(images), self.seed, self.radio, sender, images.device)

    def frame(self, *labels: object) -> "Conditions":
        """The same conditions, with the fading, noise and keys of the frame that `labels` name."""
        return replace(self, seed=derive_seed(self.seed, "frame", *labels))
