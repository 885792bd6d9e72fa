from dataclasses import replace

import pandas as pd
import pytest
import torch
from doubles import Coin, Colours

import sim.attacks.games
from channels import Radio, Reception
from keygen import Rotation
from sim import SUITE, Conditions, Entrant, Study, Toolkit
from sim.attacks.controls import CONTROLS, ShortKey
from sim.support.statistics import Estimate
from sim.sweeps.leakage import verdict


@pytest.fixture(autouse=True)
def short_rounds(monkeypatch):
    monkeypatch.setattr(sim.attacks.games, "_ROUND_PIXELS", 48 * 128 * 128)


def test_every_planted_leak_is_caught_and_few_trials_prove_no_secrecy(study):
    table = pd.DataFrame(study.audit(attacks=SUITE | {"coin": Entrant(Coin)}, trials=48))
    planted = table[table["control"] != ""].set_index(["attack", "control"])["verdict"].sort_index()
    assert set(planted.index.get_level_values("control")) == set(CONTROLS)
    assert planted[planted != "leak"].to_dict() == {("coin", "no_cipher"): "inconclusive"}
    assert set(table[table["control"] == ""]["verdict"]) == {"inconclusive"}  # So few trials prove nothing.
    assert set(table["chance"]) == {0.25, 0.5}


def test_hardened_shows_no_leak_where_the_baseline_shows_one(study, monkeypatch):
    monkeypatch.setattr("sim.sweeps.leakage.MARGIN", 0.1)
    rows = study.audit(["hardened", "deepjscc"], {"symbols": SUITE["symbols"]}, trials=336)
    found = {(row["scheme"], row["verdict"]) for row in rows if not row["control"]}
    assert found == {("hardened", "no leak found"), ("deepjscc", "leak")}


class Blockwise:
    """Rotates each quarter by itself, which leaves the quarters' energies."""

    def encrypt(self, symbols, keys):
        return torch.cat([Rotation().encrypt(part, keys) for part in symbols.chunk(4, 1)], 1)

    def decrypt(self, heard, keys):
        parts = [
            Rotation().decrypt(Reception(part, heard.error_variance[:, :1]), keys) for part in heard.symbols.chunk(4, 1)
        ]
        return Reception(torch.cat([part.symbols for part in parts], 1), heard.error_variance)


def test_a_blockwise_rotation_is_caught(study):
    leaky = Study(Toolkit(device="cpu", captioner=Colours, cipher=Blockwise), study.population, study.conditions)
    rows = leaky.audit(["encrypted"], {name: SUITE[name] for name in ("magnitudes", "symbols")}, trials=48)
    found = {row["attack"]: row["verdict"] for row in rows if row["scheme"] == "encrypted"}
    assert (found["magnitudes"], found["symbols"]) == ("leak", "inconclusive")


@pytest.mark.parametrize(("low", "high", "caught", "expected"), [
    (0.11, 0.12, False, "leak"),
    (0.09, 0.12, True, "no leak found"),
    (0.09, 0.12, False, "inconclusive"),
    (0.09, 0.14, True, "inconclusive"),
])  # fmt: skip
def test_verdicts(low, high, caught, expected):
    assert verdict(Estimate(0.115, low, high, 2000), 0.1, caught) == expected


def test_a_short_key_is_found_on_whole_pictures_too(study):
    scheme = study.schemes(["encrypted"])["encrypted"]
    short = replace(scheme, cipher=ShortKey(8), server_cipher=ShortKey(8), eve=replace(scheme.eve, cipher=ShortKey(8)))
    rows = study.audit({"short": short}, {"key_search": replace(SUITE["key_search"], controls=())}, trials=48)
    assert {row["verdict"] for row in rows} == {"leak"}


def test_a_broken_channel_key_shows_once_eve_is_handed_the_exchanges_secret(study):
    beside = replace(study, conditions=Conditions("tdl-a", 20, radio=Radio(eve_distance_wavelengths=0)))
    rows = beside.audit(["encrypted"], {"own_key": replace(SUITE["own_key"], controls=())}, trials=48)
    assert [row["attack"] for row in rows if row["verdict"] == "leak"] == ["own_key_exchange_known"]
