"""What the predictors of a trace's bits are given: forecasts of each level, and the values around it."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.ndimage import uniform_filter1d
from scipy.signal import lfilter
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.model_selection import KFold, cross_val_predict

from keygen.measured.innovations import Innovations
from keygen.measured.predictors import linear
from keygen.measured.predictors.alignment import Alignment, align
from keygen.measured.predictors.analogy import by_analogy, delayed, rescaled, strongest_lags
from keygen.measured.predictors.parity import by_parity
from keygen.measured.predictors.scales import scales
from keygen.measured.predictors.siblings import from_hints, from_stronger_modes

FOLDS = 4
LONGEST_GAP = 32
_MODE_TAPS = 64
_MIXED_MODES = 32
_SWITCHED_MODES = 3
_LIKENESS = 0.5  # A correlation that chance does not give over the following number of probes.
_LIKENESS_PROBES = 128


@dataclass(frozen=True)
class Spots:
    """The samples to be guessed, each [samples]. The server's readings of the last `gap` - 1 probes stay hidden.

    Forecasts are given as their distance from `centre`, in units of `scale`, since that decides a sample's bits.
    """

    probe: np.ndarray
    mode: np.ndarray
    gap: np.ndarray
    centre: np.ndarray
    scale: np.ndarray

    def of(self, values: np.ndarray, lag: int | np.ndarray = 0) -> np.ndarray:
        """From [probes, modes], the value `lag` probes before each sample, or zero where there is none."""
        source = self.probe - lag
        return values[source.clip(0, len(values) - 1), self.mode] * ((source >= 0) & (source < len(values)))

    def placed(self, forecast: np.ndarray) -> np.ndarray:
        """A forecast [samples] of the levels, as a clue."""
        return np.nan_to_num((forecast - self.centre) / self.scale).clip(-1e3, 1e3)


@dataclass(frozen=True)
class Forecast:
    """A `clue` [samples], and the `truth` [samples] at which it aims. No predictor sees a sample's own truth."""

    clue: np.ndarray
    truth: np.ndarray


def _mixed(sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
    return cross_val_predict(Ridge(), sources, targets, cv=KFold(FOLDS)).reshape(targets.shape)


class Clues:
    """The clues of one trace. What takes long to find is kept, since every method's bits are guessed from it."""

    def __init__(self, series: Innovations) -> None:
        self.series = series
        self._forecasts = [linear.Prediction(series.expected, -series.filters[0, 1:])]
        self.unreached_share = 0.0
        for values, to_readings in scales(series.trace.server):
            prediction = linear.predict(values)
            forecasts = [prediction.forecast]
            if (local := linear.predict_in_stretches(values)) is not None:
                forecasts.append(local)
            if share := linear.unreached_share(values, prediction.forecast):
                self.unreached_share = max(self.unreached_share, share)
                forecasts.append(linear.improved(values, prediction.forecast, share))
            for forecast in forecasts:
                levels = series.levels(to_readings(forecast))[series.memory :]
                self._forecasts.append(linear.Prediction(levels, prediction.taps.real))

    @cached_property
    def retraced(self) -> Alignment | None:
        """The server's own past in step with it, if it covers a track twice."""
        return align(self.series, self.series.server)

    @cached_property
    def covered_again(self) -> np.ndarray:
        """Boolean [probes]: where the server's readings plainly follow earlier ones."""
        if self.retraced is None:
            return np.zeros(len(self.series.fresh), dtype=bool)
        products = self.retraced.view.surprise[:, 0] * self.series.server.surprise[:, 0]
        return uniform_filter1d(products, _LIKENESS_PROBES) > _LIKENESS

    @cached_property
    def aligned_eves(self) -> list[Alignment]:
        """Those of Eve's readings that can be brought into step with the server's."""
        return [found for eve in (*self.series.eves, *self.series.eve_logs) if (found := align(self.series, eve))]

    @cached_property
    def _switched_levels(self) -> np.ndarray | None:
        """A forecast [probes, modes], if a shift register switches one of the strongest modes between two levels."""
        levels = self.series.server.levels
        sides = np.stack([by_parity(mode) for mode in levels.T[:_SWITCHED_MODES]], 1)
        if not sides.any():
            return None
        return LinearRegression().fit(sides, levels).predict(sides)

    def _from_before_gap(self, prediction: linear.Prediction, spots: Spots) -> np.ndarray:
        """A forecast of one step, less what it learned from the hidden readings."""
        errors = self.series.server.levels - prediction.forecast
        response = lfilter([1], np.r_[1, -prediction.taps], np.eye(1, LONGEST_GAP)[0])
        hidden = (response[lag] * spots.of(errors, lag) * (lag < spots.gap) for lag in range(1, spots.gap.max()))
        return spots.of(prediction.forecast) - sum(hidden)

    def _analogies(self, other: np.ndarray, spots: Spots) -> np.ndarray:
        levels = self.series.server.levels
        forecast = np.full(len(spots.probe), np.nan)
        for mode in np.unique(spots.mode):
            here = (spots.mode == mode) & (spots.gap == 1)
            if here.any():
                forecast[here] = by_analogy(levels[:, mode], other[:, mode], spots.probe[here], other is levels)
        return spots.placed(forecast)

    def _across_modes(self, spots: Spots) -> Iterator[np.ndarray]:
        """For CSI: the stronger modes of the same probe, the past of all modes, and a filter for each mode alone."""
        server = self.series.server
        yield from (spots.of(delayed(server.surprise.T, lag).T) for lag in (1, 2, 3))
        strongest = server.levels[:, :_MIXED_MODES] / server.levels[:, :_MIXED_MODES].std(0)
        past = np.hstack([delayed(strongest, lag) for lag in (1, 2)])
        yield spots.of(_mixed(past, server.surprise)) * (spots.gap == 1)
        alone = np.zeros_like(server.levels)
        for mode in np.unique(spots.mode):
            alone[:, [mode]] = linear.predict(server.levels[:, [mode]], _MODE_TAPS).forecast
        yield spots.placed(spots.of(alone)) * (spots.gap == 1)
        yield spots.mode

    def _as_surprise(self, forecast: np.ndarray, spots: Spots) -> np.ndarray:
        """The surprise [samples] that the server would have if its levels were as forecast."""
        server = self.series.server
        surprise = forecast - spots.of(self.series.expected)
        for mode in np.unique(spots.mode):
            errors = np.sort(server.levels[:, mode] - self.series.expected[:, mode])
            here = spots.mode == mode
            surprise[here] = np.interp(surprise[here], errors, np.sort(server.surprise[:, mode]))
        return surprise

    def same_probe(self, hints: np.ndarray, spots: Spots) -> Iterator[Forecast]:
        """For CSI: forecasts from all the `hints` [probes, any] of a probe, and from its stronger modes."""
        server = self.series.server
        surprise = spots.of(server.surprise)
        yield Forecast(from_hints(hints, server.surprise, spots.probe, spots.mode), surprise)
        for forecast in (
            from_hints(hints, server.levels, spots.probe, spots.mode),
            from_stronger_modes(server.levels, spots.probe, spots.mode),
        ):
            yield Forecast(spots.placed(forecast), spots.placed(spots.of(server.levels)))
            yield Forecast(self._as_surprise(forecast, spots), surprise)

    def own(self, spots: Spots) -> Iterator[np.ndarray]:
        """Clues [samples] from the server's other readings, which is generous to Eve."""
        server = self.series.server
        used = server.surprise[:, np.unique(spots.mode)]
        yield from (spots.placed(self._from_before_gap(prediction, spots)) for prediction in self._forecasts)
        yield from (spots.of(server.surprise, spots.gap + lag) for lag in range(4))
        for lag in strongest_lags(used, used, past_only=True):
            yield spots.of(server.surprise, lag) * (lag >= spots.gap)
            yield spots.placed(spots.of(server.levels, lag)) * (lag >= spots.gap)
        yield self._analogies(server.levels, spots)
        if self._switched_levels is not None:
            yield spots.placed(spots.of(self._switched_levels))
            yield self._as_surprise(spots.of(self._switched_levels), spots)
        step = spots.centre - spots.of(server.levels, spots.gap)
        yield step / spots.scale
        yield step % 1  # Readings in whole decibels leave the surprise on a lattice, which this places.
        yield spots.gap
        if server.levels.shape[1] > 1:
            yield from self._across_modes(spots)
        if self.retraced:
            yield from self._in_step(self.retraced, spots)

    def _in_step(self, alignment: Alignment, spots: Spots) -> Iterator[np.ndarray]:
        yield spots.of(alignment.view.surprise)
        yield spots.placed(spots.of(alignment.view.levels))

    def eves(self, spots: Spots) -> Iterator[np.ndarray]:
        """Clues [samples] from Eve's readings: near in time, at the best lags, mixed over modes, and in step."""
        server = self.series.server
        used = np.unique(spots.mode)
        for eve in self.series.eves:
            best = strongest_lags(server.surprise[:, used], eve.surprise[:, used])
            for lag in dict.fromkeys((*range(-2, 3), *best)):
                yield spots.of(eve.surprise, lag)
                if eve.levels.shape[1] > 1:
                    yield spots.of(_mixed(delayed(eve.surprise, lag), server.surprise))
            levels = rescaled(eve.levels, server.levels)
            yield from (spots.placed(spots.of(levels, lag)) for lag in {0, best[0]})
            yield self._analogies(eve.levels, spots)
        for alignment in self.aligned_eves:
            yield from self._in_step(alignment, spots)
