"""The choices of reconciliation for hard bits, and what each costs."""

import math
from functools import cache

import numpy as np
import torch

from keygen.choices import Reconciliation
from keygen.correction.bch import bch_sketch
from keygen.correction.cascade import cascade
from keygen.quantizers import Sign
from keygen.reconciliation import Group, Reconciler

_LOWEST_RATE = 1e-4
_CLASS_EDGES = (0.005, 0.03, 0.1)  # Bits of like error rates are reconciled together.
_TRIAL_BITS = 4095
_TRIAL_RATES = np.geomspace(_LOWEST_RATE, 0.4, 14)


def polar_syndrome(
    server: np.ndarray, device: np.ndarray, error_rate: float, generator: np.random.Generator
) -> tuple[np.ndarray, int]:
    """The device's boolean [bits] after correction by the polar codes of `Reconciler`, and the syndrome's length."""
    correlation = math.cos(math.pi * 2 ** (math.ceil(32 * math.log2(error_rate)) / 32))  # Few values, for the cache.
    reconciler = Reconciler([Group(len(server), correlation, Sign().cells(correlation))], soft=False)
    labels, hints = reconciler.quantize(torch.from_numpy(server)[None].float() - 0.5)
    found = reconciler.recover(torch.from_numpy(device)[None].float() - 0.5, hints, reconciler.syndromes(labels))
    return found[0].bool().numpy(), reconciler.syndrome_bits


_CORRECTORS = {"polar": polar_syndrome, "cascade": cascade, "bch": bch_sketch}


def shows_errors(reconciliation: Reconciliation) -> bool:
    """Whether a listener learns which bits were wrong. That can tell her the other bits of their labels."""
    return reconciliation == "cascade"


def correct(
    reconciliation: Reconciliation,
    server: np.ndarray,
    device: np.ndarray,
    error_rates: np.ndarray,
    generator: np.random.Generator,
    standard_errors: float = 0.0,
) -> tuple[np.ndarray, int]:
    """The device's boolean [bits] after correction, and how many bits were disclosed.

    `error_rates` [bits] are public. If they were measured, the codes allow for some `standard_errors` more.
    """
    corrected = device.copy()
    disclosed = 0
    classes = np.digitize(error_rates, _CLASS_EDGES)
    for members in (classes == kind for kind in np.unique(classes)):
        rate = float(error_rates[members].mean())
        rate = min(max(rate + standard_errors * math.sqrt(rate / members.sum()), _LOWEST_RATE), 0.48)
        corrected[members], bits = _CORRECTORS[reconciliation](server[members], device[members], rate, generator)
        disclosed += bits
    return corrected, disclosed


@cache
def _trial_shares(reconciliation: Reconciliation) -> list[float]:
    generator = np.random.default_rng(0)
    server = generator.random(_TRIAL_BITS) < 0.5
    shares = []
    for rate in _TRIAL_RATES:
        device = server ^ (generator.permutation(_TRIAL_BITS) < round(rate * _TRIAL_BITS))
        shares.append(_CORRECTORS[reconciliation](server, device, rate, generator)[1] / _TRIAL_BITS)
    return shares


def disclosed_shares(reconciliation: Reconciliation, error_rates: np.ndarray) -> np.ndarray:
    """About how much is disclosed for each bit at these error rates, from trials. It guides the choice of settings."""
    return np.interp(error_rates, _TRIAL_RATES, _trial_shares(reconciliation))
