from dataclasses import replace

import pandas as pd
import pytest

from benchmarks import key_attacks
from channels import Radio, make_channel
from keygen import MultiBit, Source, Threat, plan_key
from keygen.agreement import soundings
from keygen.plan import Plan
from sim.attacks.listeners.places import ATTACKS, Ambush
from sim.attacks.listeners.trial import attack_keys, predict
from sim.protocol.prediction import expected_errors
from sim.support.command import run_command
from sim.sweeps.key_attacks import KeyAttacks

STIRRED = Radio(scatterer_speed_mps=1.5)


def attacked(name, radio, assume_eve="follows", trials=100):
    rows, _ = KeyAttacks(Threat(2, assume_eve), trials, radio).attack([name], [15])
    return pd.DataFrame(rows).set_index(["metric", "attack"])


@pytest.mark.parametrize(
    ("radio", "assume_eve", "control"),
    [
        (Radio(), "follows", ["ring"]),
        (Radio(speed_mps=2), "fixed", ["follower", "ring"]),
        (STIRRED, "follows", ["ring"]),
    ],
)
def test_only_the_attacks_that_the_ledger_does_not_cover_win(radio, assume_eve, control):
    table = attacked("tdl-c", radio, assume_eve)
    whole, short = table.loc["key_recovery_rate"], table.loc["short_key_guess_rate"]
    assert list(whole.index[whole["covered"] == "no"]) == control
    assert (whole.loc[control, "value"] >= 0.9).all()
    assert (whole.drop(control)["value"] == 0).all()
    assert (short.drop(control)["value"] < 0.16).all()


def test_every_attack_wins_among_rays_from_well_inside_the_guard():
    whole = attacked("cdl-b", replace(STIRRED, eve_distance_wavelengths=0.002), trials=10).loc["key_recovery_rate"]
    assert (whole["covered"] == "no").all()
    assert (whole["value"] > 0.8).all()


@pytest.mark.parametrize(
    ("name", "radio"),
    [("tdl-d", replace(STIRRED, speed_mps=1, server_antennas=2)), ("cdl-b", STIRRED), ("cdl-b", Radio())],
)
def test_each_prediction_is_as_good_as_its_model_says(name, radio):
    plan = plan_key(Source(make_channel(name, radio), 15), 128)
    ambush = Ambush(plan, 2.0)
    sounding = next(soundings(plan, 8, 0, ambush.lag_rounds))
    server = plan.ends(sounding)[1]
    predictions = predict(ambush, sounding, 35)
    for attack in ATTACKS:
        error = (plan.scaled(predictions[attack].values) - server).square().mean()
        expected = expected_errors(plan, predictions[attack]).mean()
        assert float(error) == pytest.approx(float(expected), rel=0.2)


def test_the_ring_wins_in_a_cell_whose_drops_differ_in_power():
    plan = Plan(Source(make_channel("umi", STIRRED), 25), MultiBit(), 2.0, 128, 16)
    tally = attack_keys(plan, 16, 8, 0, eve_snr_db=55)
    assert tally.recovered["ring"] > tally.keys / 2
    assert not tally.recovered["ray_tracer"]


def test_the_command_reports_no_key_and_draws_both_figures(tmp_path, capsys):
    flags = "--channel awgn flat --trials 3 --sweep-guards-wavelengths 0.1 2 --sweep-eve-antennas 1 24"
    run_command(key_attacks.Command, "key_attacks", [*flags.split(), "--out", str(tmp_path)])
    table = pd.read_csv(tmp_path / "results.csv")
    assert list(table.columns[:5]) == ["channel", "snr_db", "attack", "covered", "metric"]
    assert not table[table["channel"] == "awgn"].query("metric != 'short_key_chance'")["value"].any()
    bits = table[table["channel"] == "flat"].set_index("metric")["value"]
    assert bits["ledger_bits_per_probe@eve_antennas=1"] > bits["ledger_bits_per_probe@eve_antennas=24"] == 0
    assert {"key_attacks.png", "key_attacks_budget.png"} <= {path.name for path in tmp_path.iterdir()}
    assert "No key on awgn" in capsys.readouterr().out
