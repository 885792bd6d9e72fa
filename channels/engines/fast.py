"""Our own engine. It works on subcarriers, and turns to time only for what makes them interfere."""

from functools import lru_cache

import torch
import torch.nn.functional as F
from scipy.fft import next_fast_len

from channels.engines.framing import FIRST_TAP, Framing, framing_of
from channels.engines.nodes import Nodes
from channels.engines.passage import Passage
from channels.engines.pieces import pieces
from channels.fading import steering
from channels.grid import with_pilots
from channels.radio import Radio
from channels.receiver.smoothing import Smoother
from channels.receiver.weights import array_power, combined, lmmse_weights

_TOLERANCE = 3e-5  # Change within a symbol is left out where even the fastest ray would leak less than -45 dB.
_ECHO_ROWS = 2  # Taps later than this many rows give a symbol no gain of its own.


def _late_taps(framing: Framing, delays_s: torch.Tensor, rows: int) -> tuple[torch.Tensor, torch.Tensor]:
    """The taps' numbers, and each late path's weight [count, paths, taps] on them, as in Sionna's time channel."""
    last = framing.last_taps(delays_s, rows)
    taps = torch.arange(FIRST_TAP, int(last.max()) + 1, device=delays_s.device)
    pulses = torch.sinc(taps - delays_s.double()[..., None] * framing.rate_hz).float() * (taps <= last)[:, None]
    return taps, pulses * (framing.band_turn(delays_s) * framing.is_late(delays_s))[..., None]


def _response(framing: Framing, delays_s: torch.Tensor) -> torch.Tensor:
    """The gain [count, paths, subcarriers] of unit paths."""
    response = steering(delays_s, framing.radio)
    late = framing.is_late(delays_s)
    if (drops := late.any(1)).any():
        taps, weights = _late_taps(framing, delays_s[drops], _ECHO_ROWS)
        response[late] = weights[late[drops]] @ framing.tap_response(taps)
    return response


@lru_cache(maxsize=16)
def _shared_response(framing: Framing, delays_s: tuple[float, ...], device: torch.device) -> torch.Tensor:
    return _response(framing, torch.tensor([delays_s], dtype=torch.float64))[0].to(device)


def _weighted(gains: torch.Tensor, by_path: torch.Tensor) -> torch.Tensor:
    """The sum over paths of `gains` [count, ..., paths] times `by_path` [count or 1, paths, n]."""
    return (gains.flatten(1, -2) @ by_path).unflatten(1, gains.shape[1:-1])


class FastEngine:
    """Paths within the prefix multiply each subcarrier by their exact response. Later ones are convolved with the
    samples, so their interference is the true one, and not noise of the same power.
    """

    def __init__(self, radio: Radio, doppler_hz: float) -> None:
        self.framing = framing_of(radio)
        self.nodes = Nodes(doppler_hz / radio.spacing_hz, _TOLERANCE)

    def gains(self, passage: Passage) -> torch.Tensor:
        """As `Engine.gains`."""
        gains = self.nodes.mean(passage.gains, 2)
        delays_s = passage.delays_s
        if delays_s is None:
            return gains
        if len(delays_s) == 1:
            return gains @ _shared_response(self.framing, tuple(delays_s[0].tolist()), gains.device)
        parts = pieces(len(gains), 4 * delays_s.shape[1] * self.framing.size)
        return torch.cat([_weighted(gains[part], _response(self.framing, delays_s[part])) for part in parts])

    def only_scales(self, delays_s: torch.Tensor | None) -> bool:
        """As `Engine.only_scales`."""
        return self.nodes.count == 1 and (delays_s is None or not self.framing.is_late(float(delays_s.max())))

    def propagate(self, passage: Passage, data: torch.Tensor) -> torch.Tensor:
        """As `Engine.propagate`."""
        rows = with_pilots(data, self.framing.pilot)
        if passage.delays_s is None:
            return self.gains(passage) * rows[:, :, None]
        _, _, nodes, antennas, paths = passage.gains.shape
        span = self.framing.size + int(self.framing.last_taps(passage.delays_s, rows.shape[1]).max())
        parts = pieces(len(rows), 4 * (rows.shape[1] * nodes * antennas + paths) * span)
        return torch.cat([self._through(passage.drops(part), rows[part]) for part in parts])

    def _through(self, passage: Passage, rows: torch.Tensor) -> torch.Tensor:
        """Each node's channel, held steady, gives its own window of samples. The windows are then blended."""
        framing = self.framing
        delays_s = passage.delays_s
        assert delays_s is not None
        late = framing.is_late(delays_s)
        covered = _weighted(passage.gains, steering(delays_s, framing.radio) * ~late[..., None])
        windows = framing.to_time(covered * rows[:, :, None, None])
        if late.any():
            drops = late.any(1).expand(len(rows)).nonzero()[:, 0]
            windows = windows.index_add(0, drops, self._echoes(passage.drops(drops), rows[drops]))
        blend = framing.from_window(self.nodes.interpolation(framing.window_times(torch.arange(framing.size))))
        return framing.to_frequency(combined(windows * blend.to(rows.device)[:, None], 2))

    def _echoes(self, passage: Passage, rows: torch.Tensor) -> torch.Tensor:
        """What the late paths put into each window: [count, rows, nodes, antennas, samples]."""
        framing = self.framing
        assert passage.delays_s is not None
        taps, weights = _late_taps(framing, passage.delays_s, rows.shape[1])
        memory = len(taps) - 1
        bare = framing.to_time(rows)
        stream = F.pad(torch.cat([bare[..., -framing.prefix :], bare], -1).flatten(1), (memory, 0))
        reach = stream[:, framing.prefix :].unfold(1, memory + framing.size, framing.period)
        length = next_fast_len(memory + framing.size)
        spectra = (
            torch.fft.fft(_weighted(passage.gains, weights), length) * torch.fft.fft(reach, length)[:, :, None, None]
        )
        return framing.from_window(torch.fft.ifft(spectra).narrow(-1, memory, framing.size))

    def estimate(
        self, pilots: torch.Tensor, variance: torch.Tensor, smoother: Smoother | None
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """As `Engine.estimate`."""
        return (pilots, variance) if smoother is None else smoother(pilots, variance)

    def equalize(self, received: torch.Tensor, estimate: torch.Tensor, disturbance: torch.Tensor) -> torch.Tensor:
        """As `Engine.equalize`."""
        return combined(lmmse_weights(estimate, (array_power(estimate) + disturbance).reciprocal()) * received, 1)
