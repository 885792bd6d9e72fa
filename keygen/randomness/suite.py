"""Those of the fifteen tests that fit a sequence's length."""

import numpy as np

from keygen.randomness import counts, structure

LEVEL = 0.01
CAVEAT = "Passing NIST's tests proves no secrecy: a hash of bits that Eve knows passes them too."
_MOST_BITS = 1_000_000
_FEWEST_BITS = {
    counts.frequency: 100,
    counts.block_frequency: 100,
    counts.runs: 100,
    structure.cumulative_sums: 100,
    counts.longest_run: 128,
    counts.serial: 128,
    counts.approximate_entropy: 128,
    structure.spectral: 1000,
    structure.matrix_rank: 38_912,
    counts.non_overlapping_templates: 100_000,
    structure.universal: 387_840,
    counts.overlapping_template: 1_000_000,
    structure.linear_complexity: 1_000_000,
    structure.random_excursions: 1_000_000,
    structure.random_excursions_variant: 1_000_000,
}


def nist_p_values(bits: np.ndarray) -> dict[str, float]:
    """A p-value for each test that fits boolean [bits], of which the first million are used. Below `LEVEL` it fails.

    Where a test gives several, this is the least of them times their number.
    """
    bits = np.asarray(bits, dtype=bool)[:_MOST_BITS]
    found = {test.__name__: test(bits) for test, fewest in _FEWEST_BITS.items() if len(bits) >= fewest}
    return {name: min(1.0, float(min(values)) * len(values)) for name, values in found.items() if values}
