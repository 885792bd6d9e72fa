"""Attacks that decode nothing: they learn from labelled intercepts of the same scenes, under other keys."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
import torch.nn.functional as F

from sim.attacks.knowledge import Knowledge
from sim.protocol.intercept import Eavesdropper, Intercept

_BLOCKS = (4, 16, 64, 256)
_LAGS = (1, 2, 16)
_TOKEN_SYMBOLS = 16
_KEY_SYMBOLS = 256
_LEAST_VARIANCE = 1e-6  # Rounding errors are the simulator's, not the scheme's.

Features = Callable[[Intercept, Eavesdropper], list[torch.Tensor]]


def _messages(intercept: Intercept) -> list[torch.Tensor]:
    return [heard.symbols for heard in intercept.heard.values()]


def _groups(values: torch.Tensor, size: int) -> torch.Tensor:
    return F.pad(values, (0, -values.shape[1] % size)).unflatten(1, (-1, size))


def _ranking(message: torch.Tensor) -> torch.Tensor:
    return _groups(message.abs().sort().values, 16).mean(2)


def symbols(intercept: Intercept, eve: Eavesdropper) -> list[torch.Tensor]:
    """Every symbol as heard."""
    return [torch.view_as_real(message) for message in _messages(intercept)]


def magnitudes(intercept: Intercept, eve: Eavesdropper) -> list[torch.Tensor]:
    """What weak rotations leave: magnitudes and their ranking, also after an FFT, and the energies of blocks."""
    sizes = [message.abs() for message in _messages(intercept)]
    spectra = [torch.fft.fft(message, norm="ortho") for message in _messages(intercept)]
    rankings = [_ranking(message) for message in (*_messages(intercept), *spectra)]
    return [
        *sizes,
        *rankings,
        *(spectrum.abs() for spectrum in spectra),
        *(_groups(size.square(), block).mean(2) for size in sizes for block in _BLOCKS),
    ]


def cancelled(intercept: Intercept, eve: Eavesdropper) -> list[torch.Tensor]:
    """Combinations in which a key drops out, if it is an offset shared by tokens, a sign, or a repeated pattern."""
    features = []
    for message in _messages(intercept):
        tokens = _groups(message, _TOKEN_SYMBOLS)
        parts = torch.view_as_real(message)
        features += [torch.view_as_real(tokens - tokens.mean(1, keepdim=True)), parts.abs()]
        features += [parts * parts.roll(_KEY_SYMBOLS, 1), torch.view_as_real(message * message.roll(1, 1).conj())]
    return features


def second_order(intercept: Intercept, eve: Eavesdropper) -> list[torch.Tensor]:
    """Means of products of two symbols, also after an FFT. A rotation with real entries keeps the mean of y squared."""
    features = []
    for message in _messages(intercept):
        for values in (message, torch.fft.fft(message, norm="ortho")):
            squares = values.square()
            lagged = [values * other.roll(lag, 1) for lag in _LAGS for other in (values, values.conj())]
            means = torch.stack([squares, *lagged], 1).mean(2)
            features += [torch.view_as_real(means), means.abs(), torch.view_as_real(_groups(squares, 256).mean(2))]
    return features


def unlocked(intercept: Intercept, eve: Eavesdropper) -> list[torch.Tensor]:
    """The symbols decrypted under her own estimate of the key. Even a wrong key may bring back their magnitudes."""
    decrypted = eve.unlock(intercept)
    return [torch.view_as_real(decrypted), _ranking(decrypted)]


def metadata(intercept: Intercept, eve: Eavesdropper) -> list[torch.Tensor]:
    """The feedback's bits, and each message's energy. A shorter message is padded with silence, so that shows it."""
    return [eve.feedback(intercept).float(), *(message.abs().square().mean(1) for message in _messages(intercept))]


def everything(intercept: Intercept, eve: Eavesdropper) -> list[torch.Tensor]:
    """All the features of symbols above."""
    kinds = (symbols, magnitudes, cancelled, second_order, unlocked)
    return [part for features in kinds for part in features(intercept, eve)]


@dataclass
class Classifier:
    """An `Attack`: a Gaussian classifier for each device, in which a feature counts as far as it separates the answers.

    Its scores are log-likelihoods, so those of several intercepts can be added.
    """

    features: Features

    def learn(self, knowledge: Knowledge) -> None:
        """Fit one classifier for each sender to the practice intercepts."""
        self._eve = knowledge.eve
        self._models = {}
        for sender in {intercept.sender for intercept, _ in knowledge.practice}:
            examples = [(intercept, labels) for intercept, labels in knowledge.practice if intercept.sender == sender]
            values = torch.cat([self._values(intercept) for intercept, _ in examples])
            labels = torch.cat([labels for _, labels in examples])
            members = F.one_hot(labels).float()
            means = members.T @ values / members.sum(0)[:, None]
            centre = values.mean(0)
            within = (values - means[labels]).square().sum(0) / (len(values) - len(means)) + _LEAST_VARIANCE
            between = (means[labels] - centre).square().sum(0) / max(len(means) - 1, 1)
            shrunk = (means - centre) * (1 - within / between.clamp(min=1e-12)).clamp(min=0)
            self._models[sender] = centre, shrunk / within, (shrunk.square() / within).sum(1) / 2

    def guess(self, intercept: Intercept) -> torch.Tensor:
        """Log-likelihoods [scenes, answers], up to a constant for each scene."""
        centre, weights, offsets = self._models[intercept.sender]
        return (self._values(intercept) - centre) @ weights.T - offsets

    def _values(self, intercept: Intercept) -> torch.Tensor:
        return torch.cat([part.reshape(len(intercept), -1).cpu() for part in self.features(intercept, self._eve)], 1)
