"""Two-way pilots: what device, server and Eve each learn of one channel."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial

import torch

from channels.backend import CPU, complex_gaussian
from channels.estimation import Estimator
from channels.fading import Fading
from channels.field.base import Route
from channels.field.pairs import Pair
from channels.geometry import End
from channels.hardware import Faults, interference_variance
from channels.medium import Medium
from channels.radio import Radio
from channels.seeds import derive_seed
from channels.snr import noise_variance

_MOST_GAINS = 2**21  # In one draw, for all parties together.


def probes_at_once(radio: Radio, most: int, rounds: int = 1) -> int:
    """How many runs of `rounds` probes to draw together, up to `most`, so that memory stays bounded."""
    gains = rounds * radio.subcarriers * radio.server_antennas * (1 + radio.eve_antennas)
    return max(1, min(most, _MOST_GAINS // gains))


@dataclass(frozen=True)
class Probes:
    """Channel estimates [count, rounds, server antennas, subcarriers].

    `eve_array` is from the pilots of the end that she is far from, and has her antennas as a first axis.
    """

    device: torch.Tensor
    server: torch.Tensor
    eve_array: torch.Tensor

    @property
    def eve(self) -> torch.Tensor:
        """The estimate at Eve's nearest antenna."""
        return self.eve_array[0]


@dataclass(frozen=True)
class Sounding:
    """One draw of fading and unit noise for `count` runs of `rounds` rounds, to be read at any SNR.

    In a round the device sends `pilots` pilot symbols, and the server answers with as many from each antenna.
    Each pilot of a burst is taken to arrive as the first does, after silence, so both ends meet the same interference.
    """

    fading: Fading
    radio: Radio
    estimator: Estimator
    count: int
    seed: int
    rounds: int = 1
    pilots: int = 1
    device: torch.device = CPU
    shared_medium: Medium | None = field(default=None, repr=False, compare=False)
    """The medium of this fading and radio, if there is one already. It saves time, and changes no result."""
    _heard: dict[End, tuple[torch.Tensor, torch.Tensor]] = field(
        default_factory=dict, init=False, repr=False, compare=False
    )

    def __post_init__(self) -> None:
        if min(self.count, self.rounds, self.pilots) < 1:
            raise ValueError("count, rounds and pilots must each be at least 1")

    @cached_property
    def _medium(self) -> Medium:
        shared = self.shared_medium
        return (
            shared if shared is not None and shared.is_of(self.fading, self.radio) else Medium(self.fading, self.radio)
        )

    @property
    def _given_gains(self) -> bool:
        return self.estimator.method == "perfect"

    def _estimate(self, heard: torch.Tensor, noise: torch.Tensor, variance: float) -> torch.Tensor:
        """From pilots [..., subcarriers] as they arrive, under unit `noise` scaled to `variance`."""
        if self._given_gains:
            return heard
        pilots = torch.add(heard, noise, alpha=variance**0.5)
        variances = torch.full((1,), variance, device=pilots.device)
        return self._medium.engine.estimate(pilots, variances, self.estimator.probe_smoother)[0]

    def _by_round(self, draw: Callable[[int, torch.Tensor], torch.Tensor]) -> dict[End, torch.Tensor]:
        """What the pilots of each end meet, [places, count, rounds, ...], from `draw(count, times_s)`."""
        if self.radio.block_fading:
            gains = draw(self.count * self.rounds, torch.zeros(1)).to(self.device)
            steady = gains[:, :, 0].unflatten(1, (self.count, self.rounds))
            return {"device": steady, "server": steady}
        times_s = torch.arange(self.rounds, dtype=torch.float64) * self.radio.probe_interval_ms * 1e-3
        if self.radio.probe_gap_us:
            times_s = torch.cat([times_s, times_s + self.radio.probe_gap_us * 1e-6])
        gains = draw(self.count, times_s).to(self.device)
        return {"device": gains[:, :, : self.rounds], "server": gains[:, :, -self.rounds :]}

    def _route(self, route: Route) -> dict[End, torch.Tensor]:
        return self._by_round(partial(self._medium.sound, route, seed=self.seed, as_gains=self._given_gains))

    def _with_noise(self, party: str, gains: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        return gains, complex_gaussian(gains.shape, derive_seed(self.seed, "pilot noise", party), self.device)

    @cached_property
    def _ends(self) -> list[tuple[torch.Tensor, torch.Tensor]]:
        (uplink,), (downlink,) = self._route("link").values()
        if not self.radio.hardware.ideal:
            error = Faults.draw(self.radio, self.count * self.rounds, self.seed).reciprocity_error()
            downlink = downlink * error.to(self.device).view(self.count, self.rounds, 1, -1)
        return [self._with_noise("device", downlink), self._with_noise("server", uplink)]

    def _eve(self, sender: End) -> tuple[torch.Tensor, torch.Tensor]:
        if sender not in self._heard:
            party = "eve" if sender == "server" else "eve of the device"
            self._heard[sender] = self._with_noise(party, self._route(sender)[sender])
        return self._heard[sender]

    def legitimate(self, snr_db: float) -> list[torch.Tensor]:
        """The device's estimates and the server's."""
        variance = (noise_variance(snr_db) + interference_variance(self.radio)) / self.pilots
        return [self._estimate(*end, variance) for end in self._ends]

    def overheard(self, snr_db: float, eve_snr_db: float | None = None, sender: End | None = None) -> torch.Tensor:
        """Eve's estimates [her antennas, count, rounds, sender's antennas, subcarriers] of one end's pilots.

        By default they are the far end's, which pass nearly the link's own channel. Her SNR defaults to the link's,
        moved by her path loss.
        """
        sender = sender or self.fading.layout.far_end
        eve_snr_db = self.fading.layout.eve_snr_db(snr_db, eve_snr_db, from_device=sender == "device")
        return self._estimate(*self._eve(sender), noise_variance(eve_snr_db) / self.pilots)

    def path_gains_at(self, pairs: Sequence[Pair]) -> torch.Tensor:
        """What the other end's pilots meet at antennas near either end: [pairs, count, rounds, paths]."""
        by_sender = self._by_round(partial(self._medium.path_gains_at, pairs, seed=self.seed))
        return torch.stack([by_sender[pair.sender][index] for index, pair in enumerate(pairs)])

    def at(self, snr_db: float, eve_snr_db: float | None = None) -> Probes:
        """All three parties' estimates."""
        device, server = self.legitimate(snr_db)
        return Probes(device, server, self.overheard(snr_db, eve_snr_db).expand(-1, *server.shape))
