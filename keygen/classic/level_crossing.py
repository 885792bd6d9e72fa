"""Level crossing: Mathur, Trappe, Mandayam, Ye and Reznik, "Radio-telepathy", MobiCom 2008."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import minimum_filter1d, uniform_filter1d


@dataclass(frozen=True)
class LevelCrossing:
    """One bit for each excursion: `run` or more samples in a row that lie over `alpha` deviations to one side.

    The server announces the centre of each, and the device keeps those where it has `run` - 1 such samples itself.
    A moving average of `window` samples is taken off first. With None, the samples are already of unit variance.
    """

    alpha: float
    run: int
    window: int | None = None
    bits = 1

    def __post_init__(self) -> None:
        if self.run < 2 or self.alpha < 0:
            raise ValueError("an excursion needs a run of at least 2 samples, and an alpha of zero or more")

    def placing(self, readings: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if self.window is None:
            return np.zeros_like(readings), np.ones_like(readings)
        average = uniform_filter1d(readings, min(self.window, 2 * readings.shape[-1]))
        rest = readings - average
        spread = rest.std(-1, keepdims=True) + 1e-9 * np.abs(readings).max() + 1e-300
        return average + rest.mean(-1, keepdims=True), np.broadcast_to(spread, readings.shape)

    def _sides(self, samples: np.ndarray) -> np.ndarray:
        return np.sign(samples).astype(int) * (np.abs(samples) > self.alpha)

    def offer(self, server: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        sides = self._sides(server)
        starts = np.flatnonzero(np.diff(sides, prepend=2))
        lengths = np.diff(starts, append=sides.size)
        excursions = (lengths >= self.run) & (sides.flat[starts] != 0)
        centres = np.zeros_like(sides)
        centres.flat[(starts + (lengths - 1) // 2)[excursions]] = 1
        return self.guess(server, centres), centres

    def guess(self, samples: np.ndarray, hints: np.ndarray) -> np.ndarray:
        return (samples > 0).astype(int)

    def keep(self, device: np.ndarray, hints: np.ndarray) -> np.ndarray:
        sides = self._sides(device)
        origin = -(self.run % 2)  # An even number of samples reaches one further ahead than back.
        above, below = (minimum_filter1d(side * sides, self.run - 1, origin=origin) > 0 for side in (1, -1))
        return (hints == 1) & (above | below)

    def chains(self, server: np.ndarray) -> np.ndarray:
        """Numbers from 1 for the runs of samples beyond the thresholds, on either side; 0 between them.

        Nothing that is made public changes if both parties' samples in one chain change sign.
        """
        beyond = self._sides(server) != 0
        return (np.diff(beyond.astype(int), prepend=0) == 1).cumsum().reshape(beyond.shape) * beyond
