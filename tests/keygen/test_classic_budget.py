import math

import numpy as np
import pytest

from channels import Radio, make_channel
from keygen import Sign, Source
from keygen.agreement import collect
from keygen.classic.asbg import Asbg
from keygen.classic.cells import CellRule, Cqa
from keygen.classic.level_crossing import LevelCrossing
from keygen.classic.plan import HardPlan
from keygen.classic.rule import extract
from keygen.classic.tuning import HardMethod
from keygen.classic.worth import chain_bits, worth
from keygen.entropy import renyi_entropies
from keygen.plan import Plan
from keygen.quantizers import MultiBit
from keygen.threat import Threat


@pytest.mark.parametrize("eve", [0.0, 0.3, 0.7])
def test_one_way_rules_have_the_entropies_of_the_default_ledger(eve):
    for rule in (Cqa(3), CellRule(Sign().cells(0))):
        exact = renyi_entropies(rule.cells, eve).numpy()
        np.testing.assert_allclose(worth(rule, 0.99, eve, False).renyi_bits[:7], exact[:7], atol=0.01)


def test_showing_the_errors_costs_labels_of_several_bits_but_not_signs():
    def loss(rule):
        return worth(rule, 0.95, 0.0, False).renyi_bits[0] - worth(rule, 0.95, 0.0, True).renyi_bits[0]

    assert loss(Cqa(3)) > 0.2
    assert loss(Asbg(0.3)) == pytest.approx(0, abs=1e-3)


def test_flipping_a_chain_changes_nothing_public_and_each_chain_counts_once():
    generator = np.random.default_rng(0)
    server = generator.standard_normal(2000)
    device = 0.95 * server + 0.3 * generator.standard_normal(2000)
    rule = LevelCrossing(0.3, 2)
    chains = rule.chains(server)
    flips = generator.choice([-1, 1], chains.max() + 1)[chains]
    found, flipped = (extract(rule, signs * device, signs * server) for signs in (1, flips))
    np.testing.assert_array_equal(found.public(True), flipped.public(True))
    bits = chain_bits(rule, found.kept, device, server, 0.95, 0.0)
    np.testing.assert_allclose(bits, len(set(chains[found.kept])))
    assert bits[0] < found.kept.sum()
    assert chain_bits(rule, found.kept, device, server, 0.95, 0.5)[0] < 0.7 * bits[0]


def test_every_method_agrees_on_fewer_bits_than_the_default():
    source = Source(make_channel("flat"), 10)
    most = Plan(source, MultiBit(), math.inf, 1500, 1).ledger.secret_bits
    assert most < source.capacity_bits(1500, 1)
    for method in (HardMethod("level-crossing", "cascade"), HardMethod("asbg", "bch"), HardMethod("cqa", "cascade")):
        plan = HardPlan(source, method, Threat(math.inf), 1500, 1)
        device, server = (part[0].double().numpy() for part in collect(plan, 1, 0))
        settled, disagreement = plan.agree(device, server, np.random.default_rng(0))
        assert 128 < len(settled.key) == settled.ledger.secret_bits < most
        assert disagreement < 0.2
        assert not settled.mismatched
        assert plan.ledger_against(0.0).secret_bits == 0
        assert not len(plan.agree(np.roll(device, 2), server, np.random.default_rng(0))[0].key)


def test_among_rays_eve_takes_as_much_from_a_classic_method_as_from_the_default():
    source = Source(make_channel("cdl-c", Radio(subcarriers=32)), 25)
    ledger = HardPlan(source, HardMethod("cqa", "cascade"), Threat(), 100, 1).ledger
    usual = Plan(source, MultiBit(), 2.0, 100, 1).ledger
    assert ledger.eve_bits / ledger.samples == pytest.approx(usual.eve_bits / usual.samples, rel=0.4)
