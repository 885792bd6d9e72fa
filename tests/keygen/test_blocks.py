import math

import numpy as np
import pytest
import scipy.linalg
import torch
from hypothesis import given
from hypothesis import strategies as st

from channels.polar import CosetCode
from channels.seeds import torch_stream
from keygen import Cells, GuardBand, MultiBit, Sign
from keygen.construction import GRID, PERFECT, decision_errors, equivocation_bits, level_profiles
from keygen.entropy import ORDERS, renyi_entropies, smooth_min_entropy
from keygen.hashing import toeplitz_hash
from keygen.reconciliation import Group, Reconciler

SIGN = Sign().cells(0)


def random_bits(seed, *shape):
    return torch.randint(2, shape, generator=torch_stream(seed, *shape)).bool()


def correlated(correlation, *shape):
    first, noise = torch.randn(2, *shape, generator=torch_stream(0))
    return first, correlation * first + math.sqrt(1 - correlation**2) * noise


@given(inputs=st.integers(1, 3000), outputs=st.integers(1, 200), seed=st.integers(0, 99))
def test_the_hash_is_a_toeplitz_product(inputs, outputs, seed):
    bits, diagonals = random_bits(seed, 2, inputs), random_bits(seed + 1, 2, inputs + outputs - 1)
    for word, line, hashed in zip(bits.numpy(), diagonals.numpy(), toeplitz_hash(bits, diagonals), strict=True):
        matrix = scipy.linalg.toeplitz(line[inputs - 1 :], line[inputs - 1 :: -1]).astype(int)
        assert np.array_equal(matrix @ word % 2, hashed)


@given(power=st.integers(1, 6), seed=st.integers(0, 99))
def test_any_decoded_word_has_the_syndrome_and_a_clear_one_is_found(power, seed):
    words, code = random_bits(seed, 3, 2**power), CosetCode(random_bits(seed, 2**power))
    syndrome = code.syndrome(words)
    assert torch.equal(code.decode(20.0 * words - 10, syndrome), words)
    assert torch.equal(code.syndrome(code.decode(torch.randn(words.shape), syndrome)), syndrome)


def test_density_evolution_matches_the_erasure_channels_closed_form():
    profile = (0.3 * torch.eye(len(GRID))[0] + 0.7 * PERFECT).double()
    erased = [0.3]
    for _ in range(5):
        erased = [child for chance in erased for child in (2 * chance - chance**2, chance**2)]
    assert decision_errors(profile, 32).tolist() == pytest.approx([chance / 2 for chance in erased], abs=1e-4)


@pytest.mark.parametrize("correlation", [0.7, 0.91, 0.999])
def test_multi_bit_cells_keep_nearly_all_the_mutual_information(correlation):
    cells = MultiBit().cells(correlation)
    kept = cells.bits - equivocation_bits(level_profiles(cells, correlation, True))
    assert kept == pytest.approx(-math.log2(1 - correlation**2) / 2, abs=0.14)


def test_hard_sign_bits_cost_the_binary_entropy():
    flip = math.acos(0.9) / math.pi
    expected = -flip * math.log2(flip) - (1 - flip) * math.log2(1 - flip)
    assert equivocation_bits(level_profiles(SIGN, 0.9, False)) == pytest.approx(expected, abs=0.003)


@pytest.mark.parametrize("correlation", [0.0, 0.3, 0.9, 0.99])
def test_min_entropy_of_a_sign_bit_has_its_closed_form(correlation):
    expected = -math.log2(1 - math.acos(correlation) / math.pi)
    assert float(renyi_entropies(SIGN, correlation)[-1]) == pytest.approx(expected, abs=0.003)


def test_hints_cost_nothing_against_an_independent_eve_and_dropped_samples_give_nothing():
    cells = MultiBit().cells(0.999)
    assert renyi_entropies(cells, 0.0).tolist() == pytest.approx([cells.bits] * len(ORDERS), abs=1e-3)
    dropped = math.erf(0.4 / math.sqrt(2))
    assert float(renyi_entropies(GuardBand(0.4).cells(0), 0.0)[-1]) == pytest.approx(-math.log2((1 + dropped) / 2))


def test_the_smooth_bound_lies_below_all_of_eves_surprises():
    samples, heard = correlated(0.6, 5000, 400)
    surprise = -torch.special.ndtr(samples.sign() * 0.6 * heard / 0.8).log2().sum(1)
    entropies = 400 * renyi_entropies(SIGN, 0.6)
    assert entropies[-1] <= smooth_min_entropy(entropies) < surprise.min()


@pytest.mark.parametrize("quantizer", [MultiBit(), GuardBand(), Sign(), Sign(soft=True)])
def test_reconciliation_fails_as_rarely_as_designed(quantizer):
    reconciler = Reconciler([Group(150, 0.97, quantizer.cells(0.97))], quantizer.soft)
    server, device = correlated(0.97, 3000, 150)
    labels, hints = reconciler.quantize(server)
    failed = (reconciler.recover(device, hints, reconciler.syndromes(labels)) != labels).any(1)
    assert failed.float().mean() < 0.006
    assert sum(part.shape[1] for part in reconciler.syndromes(labels)) == reconciler.syndrome_bits
    assert reconciler.syndrome_bits < 0.8 * reconciler.bits(labels).shape[1]


def test_malformed_cells_are_refused():
    with pytest.raises(ValueError, match="increase"):
        Cells((1.0, 0.0), (0, 1, 0), (0, 0, 0))
