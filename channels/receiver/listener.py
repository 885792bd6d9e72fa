"""One receiver's work on one message: its noise, its channel estimate and its equalizer."""

from dataclasses import dataclass

import torch

from channels.backend import complex_gaussian
from channels.estimation import Reception
from channels.grid import Grid
from channels.medium import Arrival, Hop
from channels.receiver.belief import Belief, Impairments
from channels.receiver.prior import Interference
from channels.receiver.survey import Survey
from channels.receiver.weights import combined, lmmse_weights
from channels.seeds import derive_seed


@dataclass(frozen=True)
class Listener:
    """The receiver at the end of `hop`. Its noise has this `variance`, and follows the link's `seed` and `name`."""

    survey: Survey
    hop: Hop
    method: str
    grid: Grid
    variance: float
    seed: int
    name: str

    def receive(self, arrival: Arrival, sent: torch.Tensor) -> Reception:
        """The equalized message. `sent` [count, n] stands in for the arrival's rows where it has none."""
        grid = self.grid
        belief = self._belief(arrival)
        noise = self._unit_noise("noise", (len(sent), arrival.gains.shape[2], grid.length), sent.device)
        if arrival.rows is None:
            # The weights are applied to the gains, which are few, and to the noise, but never to a received grid.
            weights = lmmse_weights(belief.estimate, belief.scale)
            through = combined(weights * grid.used(grid.at_data(arrival.gains)), 2)
            noise = grid.folded(noise).mul_(grid.factors((weights * self.variance**0.5).transpose(1, 2)))
            symbols = torch.addcmul(combined(noise, 1), grid.factors(through), grid.folded(sent)).flatten(1)
        else:
            received = torch.add(grid.read(arrival.rows), noise, alpha=self.variance**0.5)
            told = (belief.estimate, belief.disturbance.expand(belief.scale.shape))
            symbols = self.survey.medium.engine.equalize(
                received, *(grid.by_symbol(one.transpose(1, 2)) for one in told)
            )
        return Reception(symbols, grid.by_symbol(belief.error_variance[:, :, 0]).contiguous())

    def _unit_noise(self, kind: str, shape: tuple[int, ...], device: torch.device) -> torch.Tensor:
        return complex_gaussian(shape, derive_seed(self.seed, kind, self.hop.receiver, self.name), device)

    def _belief(self, arrival: Arrival) -> Belief:
        grid = self.grid
        prior = self.survey.prior(self.hop)
        if self.method == "perfect":
            gains = grid.used(grid.at_data(arrival.gains))
            return Impairments(self.variance, None, prior.interference).belief(gains, torch.zeros(()))
        ageing = None if prior.ageing is None else prior.ageing.at(grid.block_ages)
        return Impairments(self.variance, ageing, prior.interference).belief(
            *self._estimate(arrival, prior.interference)
        )

    def _estimate(self, arrival: Arrival, interference: Interference | None) -> tuple[torch.Tensor, torch.Tensor]:
        """For each block, its pilot's estimate [count, blocks, antennas, places in a row], and the error variance."""
        grid = self.grid
        engine = self.survey.medium.engine
        device = arrival.gains.device
        slots = len(grid.pilot_steps)
        if arrival.rows is None:
            clean = grid.at_pilots(arrival.gains)
        else:
            clean = arrival.rows[:, grid.is_pilot] * engine.framing.pilot.to(device).conj()
        # Dividing by a unit-modulus pilot leaves the noise as it was.
        pilots = torch.add(clean, self._unit_noise("pilot noise", clean.shape, device), alpha=self.variance**0.5)
        variance = torch.full((1, slots, 1, 1), self.variance, device=device)
        if interference is not None:
            variance += interference.in_pilots(slots).to(device)
        smoother = self.survey.smoother(self.hop) if self.method == "lmmse" else None
        estimate, error = engine.estimate(pilots, variance, smoother)
        error = error[:1, :, :1]  # It is the same for all realizations and antennas.
        return grid.by_block(grid.used(estimate)), grid.by_block(grid.used(error) if error.shape[-1] > 1 else error)
