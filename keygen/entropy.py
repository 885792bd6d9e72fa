"""How hard quantized samples are for Eve to guess. docs/keys.md derives the bound."""

import math
from functools import lru_cache

import torch

from keygen.posterior import CellTable, interval_probability
from keygen.quantizers import Cells

SMOOTHING_BITS = 32  # The bound may fail with probability 2 ** -SMOOTHING_BITS.
ORDERS = torch.tensor([1.02, 1.04, 1.07, 1.12, 1.2, 1.35, 1.6, 2.0, 3.0, 5.0, math.inf], dtype=torch.float64)
TILTS = torch.logspace(-2.6, 1.4, 33, dtype=torch.float64)
_HOPELESS = 0.995  # Beyond this correlation Eve is taken to know the sample.


@lru_cache(maxsize=1024)
def renyi_entropies(cells: Cells, eve_correlation: float) -> torch.Tensor:
    """Bits of Renyi entropy in one label at each of `ORDERS`, given its hint and Eve's Gaussian observation."""
    if eve_correlation > _HOPELESS:
        return torch.zeros_like(ORDERS)
    table = CellTable(cells)
    noise = math.sqrt(1 - eve_correlation**2)
    # An even number of points misses the kink at zero, which makes the quadrature err on Eve's side.
    points = 2 * (math.ceil(20 * eve_correlation / noise) + 16) if eve_correlation else 1
    heard = torch.linspace(-6, 6, points, dtype=torch.float64)[:, None, None]
    weight = (-heard.square() / 2).softmax(0)
    in_cell = interval_probability(*((side - eve_correlation * heard) / noise for side in (table.low, table.high)))
    joint = in_cell.new_zeros(*in_cell.shape[:2], 2**cells.bits).scatter_add(
        2, table.labels.expand_as(in_cell), in_cell
    )
    log_posterior = (joint / joint.sum(2, keepdim=True).clamp(min=1e-300)).log()
    finite = [
        -(weight * joint * ((order - 1) * log_posterior).exp()).sum().log2() / (order - 1) for order in ORDERS[:-1]
    ]
    return torch.stack([*finite, -(weight * joint.amax(2, keepdim=True)).sum().log2()]).clamp(min=0)


def smooth_min_entropy(total_renyi_bits: torch.Tensor) -> float:
    """A lower bound for independent labels, from the sum of their `renyi_entropies`."""
    return float((total_renyi_bits - SMOOTHING_BITS / (ORDERS - 1)).max())


def log_moments(hidden: torch.Tensor, total: torch.Tensor) -> torch.Tensor:
    """[..., modes, tilts]: terms whose sum over the modes bounds ln E[L^t] for each t of `TILTS`.

    L is the density of some complex Gaussian modes in Eve's eyes, over that of white ones of unit variance. `hidden`
    and `total` [..., modes] are the eigenvalues of their covariance with and without what she heard. They are paired
    as given, which is exact if they share eigenvectors, and a bound if `hidden` rises and `total` falls (Fiedler).
    """
    hidden = hidden[..., None]
    total = total[..., None]
    spread = (1 + TILTS) * (1 - TILTS * total) + TILTS.square() * hidden
    return -TILTS * hidden.log() - spread.clamp(min=0).log()


def smooth_information(log_moment: torch.Tensor) -> torch.Tensor:
    """[...]: the bits that log2 L exceeds with chance 2 ** -SMOOTHING_BITS at most, from ln E[L^t] [..., tilts]."""
    return ((log_moment / math.log(2) + SMOOTHING_BITS) / TILTS).amin(-1).clamp(min=0)
