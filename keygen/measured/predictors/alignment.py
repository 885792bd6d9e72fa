"""Another series, Eve's or the server's own past, brought into step with the server's."""

import math
from dataclasses import dataclass

import numpy as np

from keygen.measured.innovations import Innovations, View
from keygen.measured.predictors.analogy import rescaled, strongest_lags
from keygen.measured.predictors.anchors import rough_tracks
from keygen.measured.predictors.tracking import REACH_PROBES, follow

_EXCERPT_PROBES = 8192
_MOST_EXCERPTS = 3
_SEARCH_PROBES = 4096  # How far before and after an excerpt its match is looked for.
_WHOLE_SEARCH_ROWS = 4 * _EXCERPT_PROBES  # A log of Eve's own of up to this length is searched from end to end.
_GUIDING_MODES = 3
_STANDARD_ERRORS = 5.0


@dataclass(frozen=True)
class Alignment:
    """The series in step, as a `view` that is zero where no match was found, and its correlation at best.

    A long trace is searched in excerpts only. `best_excerpt` [probes] then marks the one that matched best.
    """

    view: View
    correlation: float
    best_excerpt: np.ndarray | None


def _in_step(series: Innovations, other: View, rows: slice, lag: int, reach: int) -> tuple[float, View] | None:
    """The best match for the server's `rows`, with its correlation, if that is more than chance gives."""
    own = other is series.server
    first = max(0, rows.start - lag - reach)
    last = rows.stop if own else max(0, rows.stop - lag + reach)
    levels = series.server.levels[rows, :_GUIDING_MODES]
    theirs = rescaled(other.levels, series.server.levels)[first:last]
    if len(theirs) < 2:
        return None
    probes = np.arange(rows.start, rows.stop) - first
    ours, guides = (values - values.mean(0) for values in (levels, theirs[:, :_GUIDING_MODES]))
    tracks = rough_tracks(ours, guides, own_start=probes[0] if own else None)
    if own:
        tracks = [np.where(track < probes - 2 * REACH_PROBES, track, -_SEARCH_PROBES) for track in tracks]
    else:
        tracks.append((probes - lag).astype(np.float64))
    guide = View(levels, series.server.surprise[rows, :_GUIDING_MODES])
    matches = (follow(guide, theirs, series.filters, track) for track in tracks)
    chance = _STANDARD_ERRORS / math.sqrt(levels.size)
    return max((match for match in matches if match[0] > chance), key=lambda match: match[0], default=None)


def _apart(lags: list[int]) -> list[int]:
    """Less those that the search about an earlier one covers."""
    return [lag for at, lag in enumerate(lags) if all(abs(lag - other) > _SEARCH_PROBES / 2 for other in lags[:at])]


def align(series: Innovations, other: View) -> Alignment | None:
    """`other` in step with the server, at any pace from a half to double and any drifting lag; None if none fits."""
    count = len(series.fresh)
    excerpts = min(_MOST_EXCERPTS, math.ceil(count / _EXCERPT_PROBES))
    length = min(_EXCERPT_PROBES, math.ceil(count / excerpts))
    lags = [0]
    if other is not series.server:
        strongest = strongest_lags(series.server.surprise[:, :_GUIDING_MODES], other.surprise[:, :_GUIDING_MODES])[0]
        lags.append(strongest)
    stretch = len(other.levels) / count
    is_searched_whole = stretch != 1 and len(other.levels) <= _WHOLE_SEARCH_ROWS
    reach = max(count, len(other.levels)) if is_searched_whole else _SEARCH_PROBES
    whole = View(np.zeros_like(series.server.levels), np.zeros_like(series.server.levels))
    scores = np.zeros(count)
    for start in np.linspace(0, count - length, excerpts).astype(int):
        rows = slice(start, start + length)
        in_proportion = round((start + length / 2) * (1 - stretch))  # The lag if both logs span the same track.
        tried = lags[-1:] if is_searched_whole else _apart([*lags, in_proportion])
        found = [match for lag in tried if (match := _in_step(series, other, rows, lag, reach))]
        if found:
            scores[rows], view = max(found, key=lambda match: match[0])
            whole.levels[rows] = view.levels
            whole.surprise[rows] = view.surprise
    if not scores.any():
        return None
    return Alignment(whole, float(scores.max()), scores == scores.max() if excerpts * length < count else None)
