"""A rough map from the probes of one series to places in another that covers the same track at another pace."""

from dataclasses import dataclass

import numpy as np
from scipy import fft
from scipy.interpolate import make_interp_spline
from scipy.ndimage import uniform_filter1d

# Short windows find a good copy whose pace changes, and long ones a poor copy whose pace is steady.
_WINDOWS_AND_COUNTS = ((48, 32), (256, 8))
_PACE_TOLERANCE = 0.15
_CHANCE_SLACK_PROBES = 4


@dataclass(frozen=True)
class _Matches:
    """For windows centred at `probes`: the centre of the best match, and its pace, which is negative backwards."""

    probes: np.ndarray
    places: np.ndarray
    paces: np.ndarray


def _sharpened(levels: np.ndarray, memory: np.ndarray) -> np.ndarray:
    """[probes, modes] less a share of both neighbours, so that drift does not pass for a match. Outliers are tamed."""
    padded = np.pad(levels, ((1, 1), (0, 0)), mode="edge")
    sharp = levels - memory * (padded[2:] + padded[:-2]) / 2
    return np.arcsinh((sharp - sharp.mean(0)) / (sharp.std(0) + 1e-300)).astype(np.float32)


def _best_matches(levels: np.ndarray, other: np.ndarray, window: int, count: int, own_start: int | None) -> _Matches:
    memory = ((levels[1:] * levels[:-1]).sum(0) / (np.square(levels).sum(0) + 1e-300)).clip(0, 1)
    starts = np.linspace(0, len(levels) - window, min(count, len(levels) // window)).astype(int)
    pieces = _sharpened(levels, memory)[starts[:, None] + np.arange(window)]
    pieces -= pieces.mean(1, keepdims=True)
    size = fft.next_fast_len(len(other) * 2, real=True)
    forwards, backwards = (fft.rfft(part, size, axis=1).conj() for part in (pieces, pieces[:, ::-1]))
    best = np.full(len(starts), -np.inf)
    found = _Matches(starts + (window - 1) / 2, np.zeros(len(starts)), np.ones(len(starts)))
    for pace in np.geomspace(0.5, 2, 2 * (window // 3) + 1):
        places = np.arange(0, len(other) - 1, pace)
        if len(places) < window:
            continue
        paced = _sharpened(np.stack([np.interp(places, np.arange(len(other)), mode) for mode in other.T], 1), memory)
        centres = places[: len(places) - window + 1] + pace * (window - 1) / 2
        energy = uniform_filter1d(np.square(paced).sum(1), window, origin=-(window // 2))[: len(centres)]
        spectrum = fft.rfft(paced, size, axis=0)
        for sign, spectra in ((1, forwards), (-1, backwards)):
            scores = fft.irfft(np.einsum("afm,fm->af", spectra, spectrum), size)[:, : len(centres)]
            scores /= np.sqrt(energy.clip(0) + 0.1)
            if own_start is not None:
                scores[centres > own_start + starts[:, None] - window] = -np.inf
            better = scores.max(1) > best
            best[better] = scores.max(1)[better]
            found.places[better] = centres[scores.argmax(1)[better]]
            found.paces[better] = sign * pace
    seen = np.isfinite(best)
    return _Matches(found.probes[seen], found.places[seen], found.paces[seen])


def _chains(found: _Matches) -> list[np.ndarray]:
    """Runs of matches in which each lies where the pace of the one before it leads. Chance gives almost none."""
    chains: list[list[int]] = []
    for index, (probe, place, pace) in enumerate(zip(found.probes, found.places, found.paces, strict=True)):
        for chain in reversed(chains):
            last = chain[-1]
            ahead = (probe - found.probes[last]) * (pace + found.paces[last]) / 2
            missed = abs(place - found.places[last] - ahead)
            steady = abs(pace / found.paces[last] - 1) < 2 * _PACE_TOLERANCE
            near = len(chain) > 1 or index - last <= 3
            if near and steady and missed < _PACE_TOLERANCE * abs(ahead) + _CHANCE_SLACK_PROBES:
                chain.append(index)
                break
        else:
            chains.append([index])
    return [np.array(chain) for chain in chains if len(chain) > 2]


def rough_tracks(levels: np.ndarray, other: np.ndarray, own_start: int | None = None) -> list[np.ndarray]:
    """Candidates [probes] for the place in `other` [places, modes] of each row of `levels` [probes, modes].

    Paces from a half to double are tried, both ways round. If `levels` is the part of `other` that begins at
    `own_start`, only earlier places are searched.
    """
    probes = np.arange(len(levels))
    tracks = []
    for window, count in _WINDOWS_AND_COUNTS:
        if len(levels) < 3 * window:
            continue
        found = _best_matches(levels, other, window, count, own_start)
        if chains := _chains(found):
            lines = np.stack([make_interp_spline(found.probes[at], found.places[at], k=1)(probes) for at in chains])
            nearest = np.argmin([np.abs(probes - found.probes[at, None]).min(0) for at in chains], 0)
            tracks.append(lines[nearest, probes])
    return tracks
