"""The semantic information bottleneck: the task loss, vCLUB, and InfoNCE beside it (eqs. 24-32). All are in nats."""

import math

import torch
import torch.nn.functional as F
from torch import nn

from models.identifier import match_scores

_TEMPERATURE = 0.1


class _Map(nn.Module):
    """A linear map, with a small network beside it that starts at zero."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.straight = nn.Linear(inputs, outputs)
        self.hidden = nn.Linear(inputs, 32)
        self.bent = nn.Linear(32, outputs)
        nn.init.zeros_(self.bent.weight)

    def forward(self, values: torch.Tensor) -> torch.Tensor:
        return self.straight(values) + self.bent(F.silu(self.hidden(values)))


class Conditional(nn.Module):
    """q_omega(v | u): a Gaussian with a learned mean and diagonal variance."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.mean = _Map(width, width)
        self.log_variance = nn.Parameter(torch.zeros(width))
        nn.init.zeros_(self.mean.straight.weight)

    def forward(self, u: torch.Tensor, v: torch.Tensor) -> torch.Tensor:
        """log q(v[j] | u[i]) for every i and j, from [count, width] each."""
        scale = (-0.5 * self.log_variance).exp()
        mean = self.mean(u) * scale
        value = v * scale
        distance = mean.square().sum(1, keepdim=True) - 2 * mean @ value.T + value.square().sum(1)
        return -0.5 * (distance + (self.log_variance + math.log(2 * math.pi)).sum())

    def loss(self, u: torch.Tensor, v: torch.Tensor) -> torch.Tensor:
        """The negative log-likelihood of matching pairs, by which q is fitted. Eq. 27 has no minimum."""
        return -self(u, v).diagonal().mean()

    def information(self, u: torch.Tensor, v: torch.Tensor) -> torch.Tensor:
        """Each pair's term [count] of vCLUB (eq. 28) in nats. The pairs must come from different objects."""
        table = self(u, v)
        return table.diagonal() - (table.sum(1) - table.diagonal()) / (len(u) - 1)


class Critic(nn.Module):
    """Scores pairs for InfoNCE, a lower bound that cannot exceed the log of the number of pairs."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.first = _Map(width, width)
        self.second = _Map(width, width)
        self.sharpness = nn.Parameter(torch.zeros(()))

    def information(self, u: torch.Tensor, v: torch.Tensor) -> torch.Tensor:
        """Each pair's term [count] of the bound in nats, from matching rows of `u` and `v` [count, width]."""
        table = -torch.cdist(self.first(u), self.second(v)).square() * self.sharpness
        return table.log_softmax(1).diagonal() + math.log(len(u))

    def loss(self, u: torch.Tensor, v: torch.Tensor) -> torch.Tensor:
        """The negative of the bound in nats, as a scalar, from matching rows of `u` and `v` [count, width]."""
        return -self.information(u, v).mean()


def task_loss(queries: torch.Tensor, references: torch.Tensor) -> torch.Tensor:
    """Eq. 25 on an episode: a softmax over the scores of eq. 22, where scene i shows identity i.

    Both are [identities, devices, width]. Device n is matched with the references [:, n], which it did not send.
    """
    scores = [
        match_scores(F.normalize(seen, dim=-1), known)
        for seen, known in zip(queries.split(1, 1), references.split(1, 1), strict=True)
    ]
    return F.cross_entropy(
        torch.stack(scores).mean(0) / _TEMPERATURE, torch.arange(len(queries), device=queries.device)
    )


class Whitener(nn.Module):
    """Projects onto the `width` strongest directions of some samples [count, values], at unit variance."""

    def __init__(self, samples: torch.Tensor, width: int) -> None:
        super().__init__()
        _, spreads, directions = torch.linalg.svd(samples - samples.mean(0), full_matrices=False)
        scale = (spreads[:width] / len(samples) ** 0.5).clamp(min=1e-6)
        self.centre = nn.Buffer(samples.mean(0))
        self.basis = nn.Buffer(directions[:width].T / scale)

    def forward(self, values: torch.Tensor) -> torch.Tensor:
        """Values [..., values] as [..., width], centred and whitened."""
        return (values - self.centre) @ self.basis
