import math

import pandas as pd
import pytest

from channels import Radio, make_channel
from keygen import Source, plan_key
from sim.attacks.guessing import guessing_rate, naive_guessing_rate
from sim.sweeps.kdr import kdr_sweep
from sim.sweeps.key_rate import key_rate_sweep


def values(rows, *axes):
    return pd.DataFrame(rows).set_index([*axes, "metric"])["value"].sort_index()


def test_simulated_kdr_meets_the_theory_rows():
    radio = Radio(speed_mps=3, probe_gap_us=2000)
    kdr = values(
        kdr_sweep(["rayleigh"], [0, 20], [0.2], trials=300, radio=radio, eve_snr_db=5), "snr_db", "party"
    ).unstack()
    assert (kdr["kdr"] - kdr["kdr_theory"]).abs().max() < 0.006


@pytest.mark.parametrize(
    ("name", "snr_db", "share"), [("rayleigh", 10, 0.6), ("rayleigh", 20, 0.7), ("tdl-a", 10, 0.45)]
)
def test_key_rate_lies_between_its_target_and_capacity(name, snr_db, share):
    rows, _ = key_rate_sweep([name], [snr_db], guard_wavelengths=math.inf, trials=40)
    rate = values(rows, "method")
    ours, capacity = rate["default", "secret_bits_per_probe"], rate["default", "capacity_bits_per_probe"]
    assert max(share * capacity, 2 * rate["sign", "secret_bits_per_probe"]) <= ours < capacity
    assert rate["default", "mismatch_rate"] == 0


def test_bits_that_a_too_near_eve_could_know_are_not_reported_as_secret():
    radio = Radio(eve_distance_wavelengths=0.01)
    rate = values(key_rate_sweep(["rayleigh"], [20], guard_wavelengths=2, trials=2, radio=radio)[0], "method")[
        "default"
    ]
    assert rate["secret_bits_per_probe"] == 0 < rate["capacity_bits_per_probe"] < rate["key_bits_per_probe"]


@pytest.mark.parametrize(("distance", "wins"), [(math.inf, False), (2.1, False), (0.005, True)])
def test_short_keys_are_guessed_only_well_inside_the_guard_distance(distance, wins):
    channel = make_channel("tdl-a", Radio(eve_distance_wavelengths=distance, subcarriers=32, spacing_hz=240e3))
    rate = guessing_rate(plan_key(Source(channel, 20), bits=4), bits=4, trials=4000, seed=0, eve_snr_db=40)
    assert rate.value > 0.5 if wins else rate.value == pytest.approx(1 / 16, abs=0.015)


def test_naive_keys_fall_on_flat_fading_even_to_an_independent_eve():
    flat, rich = (
        naive_guessing_rate(make_channel(name), 30, bits=8, trials=2000, seed=0) for name in ("flat", "rayleigh")
    )
    assert flat.ci_low > 0.17
    assert rich.ci_low < 2**-8 < rich.ci_high
