"""Following a lag that drifts about a rough track, with a hidden Markov model."""

import math

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.ndimage import map_coordinates
from scipy.signal import lfilter
from scipy.special import ndtri

from keygen.measured.innovations import View

REACH_PROBES = 24
_OFFSETS = np.arange(-REACH_PROBES, REACH_PROBES + 0.1, 0.25)
_STRETCH = 256
_OVERLAP = 64
# A good copy shows a quick drift, and a poor one only a slow drift.
_CORRELATIONS_AND_MOVES = ((0.95, 0.2), (0.6, 0.02))
_OUTLIER_SHARE = 0.05
_PLAIN_COPY = 0.7  # From this correlation on, whoever holds the copy is taken to know where it fits.


def _sampled(levels: np.ndarray, places: np.ndarray) -> np.ndarray:
    return map_coordinates(levels, places[None], order=3, mode="constant")


def _standard(errors: np.ndarray) -> np.ndarray:
    """Mapped onto a unit Gaussian, as the server's errors are, by the ranks of one offset's."""
    marks = np.sort(errors[:, len(_OFFSETS) // 2])[:: 1 + len(errors) // 64]
    return np.interp(errors, marks, ndtri((np.arange(len(marks)) + 0.5) / len(marks))).astype(np.float32)


def _transitions(move: float) -> np.ndarray:
    """The lag stays, slides, skips whole packets, or, rarely, jumps anywhere."""
    distance = np.abs(_OFFSETS[:, None] - _OFFSETS)
    slides = (distance == 0.25) / 2
    skips = (distance % 1 == 0) * (distance > 0) * 0.5**distance / 2
    return ((1 - move) * (distance == 0) + move * (0.7 * slides + 0.3 * skips + 1e-4)).astype(np.float32)


def _beliefs(likelihood: np.ndarray, transitions: np.ndarray) -> np.ndarray:
    """[probes, offsets]: the chance of each offset at a probe, given all the probes around it but not itself."""
    padded = np.pad(likelihood, ((_OVERLAP, _OVERLAP + -len(likelihood) % _STRETCH), (0, 0)), constant_values=1)
    steps = sliding_window_view(padded, _STRETCH + 2 * _OVERLAP, axis=0)[::_STRETCH].transpose(2, 0, 1)
    beliefs = np.ones(steps.shape, dtype=np.float32)
    for order in (range(len(steps)), reversed(range(len(steps)))):
        message = np.ones(steps.shape[1:], dtype=np.float32)
        for step in order:
            beliefs[step] *= message
            message = (message * steps[step]) @ transitions
            message /= message.sum(1, keepdims=True)
    beliefs = beliefs[_OVERLAP:-_OVERLAP].swapaxes(0, 1).reshape(-1, len(_OFFSETS))[: len(likelihood)]
    return beliefs / beliefs.sum(1, keepdims=True)


def _read(other: np.ndarray, filters: np.ndarray, track: np.ndarray, beliefs: np.ndarray) -> View:
    paces = np.gradient(track).clip(-2, 2)
    recent = track + _OFFSETS[beliefs.argmax(1)] - paces * np.arange(filters.shape[1])[:, None]
    levels = np.stack([_sampled(mode, recent) for mode in other.T], -1)
    errors = np.einsum("kpm,mk->pm", levels, filters)
    inside = ((recent >= 0) & (recent <= len(other) - 1)).all(0)[:, None]
    spread = np.sqrt(np.square(errors * inside).sum(0) / max(1, inside.sum())) + 1e-300
    return View(levels[0], errors * inside / spread)


def follow(own: View, other: np.ndarray, filters: np.ndarray, track: np.ndarray) -> tuple[float, View]:
    """`other` [places, modes], read near `track` [probes] where it best matches the few modes of `own`.

    The correlation that comes with it is found with each probe left out of the choice of its own place, so a series
    that has nothing to do with `own` cannot be bent to fit it. `filters` [modes, taps] give the prediction errors.
    """
    grid = track[:, None] + _OFFSETS
    pairs = [
        (ours[:, None].astype(np.float32), _standard(lfilter(taps, 1, _sampled(theirs, grid), axis=0)))
        for taps, ours, theirs in zip(filters, own.surprise.T, other.T, strict=False)
    ]
    found = []
    for correlation, move in _CORRELATIONS_AND_MOVES:
        variance = 1 - correlation**2
        likelihood = np.ones(grid.shape, dtype=np.float32)
        for ours, theirs in pairs:
            ratio = np.exp((np.square(ours) - np.square(ours - correlation * theirs) / variance) / 2)
            likelihood *= ratio / math.sqrt(variance) + _OUTLIER_SHARE
        beliefs = _beliefs(likelihood, _transitions(move))
        view = _read(other, filters, track, beliefs)
        products = view.surprise[:, : len(pairs)] * own.surprise
        share = max(np.mean(view.surprise[:, 0] != 0), 1e-9)
        if products.mean() / share > _PLAIN_COPY:
            view = _read(other, filters, track, beliefs * likelihood)
        found.append((float(products.mean() / math.sqrt(share)), view))
    return max(found, key=lambda match: match[0])
