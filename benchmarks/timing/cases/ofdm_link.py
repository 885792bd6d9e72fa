"""Forward and backward through tdl-a with LS estimates, against Sionna's OFDMChannel, estimator and equalizer."""

from collections import defaultdict
from collections.abc import Callable
from functools import partial

import torch

from benchmarks.timing.contest import Contest, Side
from channels import Radio, Reception, make_channel
from channels.backend import sionna_device
from channels.seeds import derive_seed, torch_stream
from channels.stock import StockLink
from sim.support.statistics import Estimate, RunningMean

_SNR_DB = 10.0
_STEPS = 16
_BATCH = 64


def _train(
    send: Callable[[torch.Tensor, float, int], Reception], sent: torch.Tensor, steps: int, seed: int
) -> dict[str, Estimate]:
    """Each step meets fresh fading and noise. Every statistic is taken per message, and lies in [0, 1]."""
    means: dict[str, RunningMean] = defaultdict(RunningMean)
    for step in range(steps):
        symbols = sent.clone().requires_grad_()
        heard = send(symbols, _SNR_DB, derive_seed(seed, step))
        errors = torch.view_as_real(heard.symbols - sent).square().flatten(1).mean(1)
        (gradient,) = torch.autograd.grad(errors.sum() * sent.shape[1], symbols)
        means["squared error"].add(errors.detach().cpu())
        means["error variance"].add(heard.error_variance.detach().mean(1).cpu())
        means["squared gradient"].add(torch.view_as_real(gradient).square().flatten(1).mean(1).cpu())
    return {name: mean.estimate() for name, mean in means.items()}


def prepare(seed: int, device: torch.device) -> Contest:
    """Both sides, warmed up and counted in complex symbols."""
    device = sionna_device(device)
    channel = make_channel("tdl-a", device=device)
    stock = StockLink(Radio(), device)
    sent = torch.randn(_BATCH, stock.length, dtype=torch.complex64, generator=torch_stream(seed, "sent")).to(device)

    def ours(symbols: torch.Tensor, snr_db: float, seed: int) -> Reception:
        return channel.realize(len(symbols), seed).send(symbols, snr_db)

    for send in (ours, stock.send):
        _train(send, sent, 2, seed)
    symbols = _STEPS * sent.numel()
    our_side = Side(partial(_train, ours, sent, _STEPS, seed), symbols)
    stock_side = Side(partial(_train, stock.send, sent, _STEPS, seed), symbols)
    return Contest(our_side, stock_side, "symbols")
