"""A hop's statistics, measured once on draws of their own. So they hold for any fading, and for Eve's hops."""

from collections.abc import Iterator

import torch

from channels.backend import complex_gaussian
from channels.engines.passage import Passage
from channels.engines.pieces import MOST_VALUES, pieces
from channels.grid import SYMBOLS_PER_PILOT, is_steady, lay_out, with_pilots
from channels.hardware import Faults, timing_coherence
from channels.medium import Hop, Medium
from channels.receiver.prior import Ageing, Interference, Prior, Variance, fade_weights
from channels.receiver.smoothing import Smoother
from channels.receiver.weights import array_power
from channels.seeds import derive_seed

_DROPS = 1024
_COVARIANCE_DROPS = 2048
_DROPS_AT_ONCE = 256  # The 3GPP models remember batches of this size, which other hops and bands then share.
_DATA_ROWS = 2  # Enough to show the interference.
_KEPT_SUBCARRIERS = 64
_SEED = derive_seed(0, "survey")
_NOW = torch.zeros(1, dtype=torch.float64)


def _along(gains: torch.Tensor, values: torch.Tensor) -> torch.Tensor:
    """The part [..., 1, n] of `values` that passes a combiner for `gains`, both [..., antennas, n]."""
    return (gains.conj() * values).sum(-2, keepdim=True) / array_power(gains).sqrt().clamp(min=1e-12)


def _samples(parts: list[torch.Tensor]) -> torch.Tensor:
    """Pieces [drops, rows, 1, subcarriers] as [rows, samples]."""
    return torch.cat(parts).transpose(0, 1).flatten(1)


def _thinned(values: torch.Tensor) -> torch.Tensor:
    """Evenly spread subcarriers of [..., subcarriers], on the CPU."""
    step = max(1, values.shape[-1] // _KEPT_SUBCARRIERS)
    return values[..., step // 2 :: step].cpu().clone()


def _ageing(later: torch.Tensor) -> Ageing:
    """From gains [ages, samples], each taken along its pilot's."""
    amplitudes = later[0].real
    powers = amplitudes.square()
    weights = fade_weights(powers)
    correlation = (weights * amplitudes * later).sum(-1) / (weights * powers).sum()
    return Ageing(correlation, Variance.fit((later - correlation[:, None] * amplitudes).abs().square(), powers))


def _interference(strays: torch.Tensor, powers: torch.Tensor) -> Interference:
    """From the interference's power and the channel's, each [rows, samples], of a pilot and the data after it."""
    in_data = Variance.fit(strays[1:].flatten(), powers[1:].flatten())
    return Interference(in_data, float(strays[0].mean()), float(strays[1:].mean()))


class Survey:
    """The statistics of each hop of a medium, measured when first asked for."""

    def __init__(self, medium: Medium) -> None:
        self.medium = medium
        self._priors: dict[Hop, Prior] = {}
        self._smoothers: dict[Hop, Smoother] = {}

    def prior(self, hop: Hop) -> Prior:
        """How the hop's pilots age, and how much its symbols interfere."""
        if hop not in self._priors:
            self._priors[hop] = self._measure(hop)
        return self._priors[hop]

    def smoother(self, hop: Hop) -> Smoother:
        """The filter for the gains as the engine gives them, which late paths and a timing offset change."""
        if hop not in self._smoothers:
            medium = self.medium
            covariance = self._covariance(hop) if self._needs_own_covariance(hop) else medium.fading.covariance()
            coherence = timing_coherence(medium.radio) if medium.has_faults(hop) else 1.0
            self._smoothers[hop] = Smoother(covariance * coherence)
        return self._smoothers[hop]

    def _passages(self, hop: Hop, drops: int, times_s: torch.Tensor) -> Iterator[tuple[int, Passage]]:
        """Draws of bounded size, each with its seed."""
        radio = self.medium.radio
        antennas = max(radio.server_antennas, radio.eve_antennas)
        values_each = max(len(times_s) * antennas * radio.subcarriers, MOST_VALUES // _DROPS_AT_ONCE)
        for part in pieces(drops, values_each):
            seed = derive_seed(_SEED, part.start)
            yield seed, self.medium.draw(hop, part.stop - part.start, times_s, seed)

    def _needs_own_covariance(self, hop: Hop) -> bool:
        """The fading's is the link's, for paths within the prefix. In a traced scene Eve has paths of her own."""
        return self.medium.has_paths and not (hop.route == "link" and self._never_interferes(hop))

    def _covariance(self, hop: Hop) -> torch.Tensor:
        """Where each drop has its own delays, a sample misses the rare ones. The fading's covariance fills them in."""
        total = torch.zeros((self.medium.radio.subcarriers,) * 2, dtype=torch.complex128)
        shares_delays = True
        for _, passage in self._passages(hop, _COVARIANCE_DROPS, _NOW):
            gains = self.medium.engine.gains(passage)[:, 0, 0].cpu().to(torch.complex128)
            total += gains.mT @ gains.conj()
            shares_delays &= passage.shares_delays
        sampled = total / _COVARIANCE_DROPS
        return sampled if shares_delays else (sampled + self.medium.fading.covariance()) / 2

    def _never_interferes(self, hop: Hop) -> bool:
        """Where all drops share their delays, two drops tell."""
        if not self.medium.has_paths:
            return True
        passage = self.medium.draw(hop, 2, _NOW, _SEED)
        return passage.shares_delays and self.medium.only_scales(hop, passage)

    def _measure(self, hop: Hop) -> Prior:
        medium = self.medium
        radio = self.medium.radio
        if is_steady(radio) and self._never_interferes(hop):
            return Prior(None, None)
        times_s = lay_out(SYMBOLS_PER_PILOT * radio.subcarriers, radio, torch.device("cpu")).times_s
        later, strays, powers = [], [], []
        for seed, passage in self._passages(hop, _DROPS, times_s):
            count = len(passage.gains)
            device = passage.gains.device
            faults = Faults.evenly(radio, count, seed) if medium.has_faults(hop) else None
            gains = medium.arrive(hop, passage, times_s, None, faults).gains
            later.append(_thinned(_along(gains[:, :1], gains)))
            gains = gains[:, : 1 + _DATA_ROWS].expand(-1, 1 + _DATA_ROWS, -1, -1)
            powers.append(_thinned(array_power(gains)))
            if medium.only_scales(hop, passage):
                strays.append(torch.zeros_like(powers[-1]))
                continue
            data = complex_gaussian((count, _DATA_ROWS, radio.subcarriers), derive_seed(seed, "data"), device)
            rows = medium.arrive(hop, passage.first_rows(1 + _DATA_ROWS), times_s[: 1 + _DATA_ROWS], data, faults).rows
            assert rows is not None
            stray = rows - gains * with_pilots(data, medium.engine.framing.pilot)[:, :, None]
            strays.append(_thinned(_along(gains, stray).abs().square()))
        interferes = any(part.any() for part in strays)
        return Prior(
            None if is_steady(radio) else _ageing(_samples(later)),
            _interference(_samples(strays), _samples(powers)) if interferes else None,
        )
