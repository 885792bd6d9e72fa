import math

import pytest
import torch

from channels.seeds import torch_stream
from models.bottleneck import Conditional, task_loss
from sim.scoring.information import information_bits

WIDTH = 2


def gaussians(correlation, count, seed):
    u, noise = torch.randn(2, 4, count, WIDTH, generator=torch_stream(seed))
    return u, correlation * u + math.sqrt(1 - correlation**2) * noise


@pytest.mark.parametrize("correlation", [0.0, 0.5, 0.8])
def test_a_fitted_vclub_meets_its_closed_form_and_infonce_the_true_information(correlation):
    bits = information_bits(gaussians(correlation, 3000, 0), gaussians(correlation, 1500, 1), seed=0)
    club, infonce, null = (float(values.mean()) * math.log(2) / WIDTH for values in bits.values())
    assert club == pytest.approx(correlation**2 / (1 - correlation**2), rel=0.06, abs=0.01)
    assert infonce == pytest.approx(-0.5 * math.log(1 - correlation**2), abs=0.03)
    assert null == pytest.approx(0, abs=0.06)


def test_a_conditional_that_ignores_its_input_reads_zero():
    (u, *_), (v, *_) = gaussians(0.9, 50, 0)
    assert Conditional(WIDTH).information(u, v).mean().item() == pytest.approx(0, abs=1e-5)


def test_the_conditional_is_a_normalized_gaussian():
    (u, *_), (v, *_), conditional = *gaussians(0.5, 5, 0), Conditional(WIDTH)
    conditional.log_variance.data = torch.tensor([-1.0, 0.7])
    normal = torch.distributions.Normal(conditional.mean(u)[:, None], (conditional.log_variance / 2).exp())
    torch.testing.assert_close(conditional(u, v), normal.log_prob(v).sum(-1))


def test_the_task_loss_is_the_entropy_of_the_identity_when_messages_say_nothing():
    references = torch.eye(4)[:, None].expand(4, 2, 4)
    assert task_loss(torch.ones(4, 2, 4), references).item() == pytest.approx(math.log(4))
    assert task_loss(references, references).item() == pytest.approx(math.log(1 + 3 * math.exp(-10)), abs=1e-6)
