"""Trains one image codec against the clock, and prints its scores as JSON: DATA_FILE MODEL SECONDS SNR_DB SEED.

It runs as a script in Kaira's environment as well as in ours, so it imports only PyTorch and the model. Every codec
gets the same batches, noise, precision and one thread. The clock is training's own processor time.
"""

import json
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
import torch.nn.functional as F
from torch import nn

MODELS = ("semveil", "bourtsoulatze2019", "tung2022_q", "tung2022_q2")
_BATCH = 16
_SIDE = 128
_CHECKS = 10


class _Kaira(nn.Module):
    """One of Kaira's encoders and decoders at a ratio of 1/48, with each message at unit power."""

    def __init__(self, name: str, snr_db: float) -> None:
        from kaira.models.image import bourtsoulatze2019_deepjscc as first
        from kaira.models.image import tung2022_deepjscc_q as later

        super().__init__()
        encoder, decoder, widths, self._stride = {
            "bourtsoulatze2019": (
                first.Bourtsoulatze2019DeepJSCCEncoder,
                first.Bourtsoulatze2019DeepJSCCDecoder,
                (2,),
                4,
            ),
            "tung2022_q": (later.Tung2022DeepJSCCQEncoder, later.Tung2022DeepJSCCQDecoder, (64, 32), 16),
            "tung2022_q2": (later.Tung2022DeepJSCCQ2Encoder, later.Tung2022DeepJSCCQ2Decoder, (64, 2), 4),
        }[name]
        self.encoder = encoder(*widths)
        self.decoder = decoder(*widths)
        self._snr_db = snr_db
        # Channels-last is faster, but PyTorch crashes on it in the residual blocks of the later models.
        self._layout = torch.channels_last if name == "bourtsoulatze2019" else torch.contiguous_format
        self.to(memory_format=self._layout)  # type: ignore[call-overload]

    def _run(self, half: nn.Module, values: torch.Tensor) -> torch.Tensor:
        from models.precision import autocast

        with autocast(values.device):
            state = torch.full((len(values), 1), self._snr_db)
            return half(values.contiguous(memory_format=self._layout), state).float()

    def encode(self, images: torch.Tensor) -> torch.Tensor:
        from models.symbols import unit_power_symbols

        return unit_power_symbols(self._run(self.encoder, images).flatten(1))

    def decode(self, symbols: torch.Tensor, error_variance: torch.Tensor, size: tuple[int, int]) -> torch.Tensor:
        grid = (len(symbols), -1, size[0] // self._stride, size[1] // self._stride)
        return self._run(self.decoder, torch.view_as_real(symbols).reshape(grid))


def _entrant(name: str, snr_db: float) -> tuple[Any, Callable[[torch.Tensor, float], None]]:
    """A codec, and its update. Kaira's use Adam, as their papers do."""
    if name == "semveil":
        from models.jscc import DeepJscc
        from models.optimizer import Optimizer

        ours = DeepJscc()
        return ours, Optimizer(ours.parameters(), 1.5e-3).step
    codec = _Kaira(name, snr_db)
    adam = torch.optim.Adam(codec.parameters())

    def step(loss: torch.Tensor, rate_scale: float) -> None:
        adam.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(codec.parameters(), 1.0)
        adam.param_groups[0]["lr"] = 1e-3 * rate_scale
        adam.step()

    return codec, step


def race(data: dict[str, Any], name: str, seconds: float, snr_db: float, seed: int) -> list[tuple[float, list[float]]]:
    """At each tenth of the time: the seconds spent, and each test image's PSNR."""
    torch.manual_seed(seed)
    codec, step = _entrant(name, snr_db)
    pool = data["training"]
    variance = 10 ** (-snr_db / 10)
    rng = torch.Generator().manual_seed(seed)
    spent = 0.0

    def through(images: torch.Tensor) -> torch.Tensor:
        symbols = codec.encode(images)
        assert 48 * symbols.numel() == images.numel()
        noise = variance**0.5 * torch.randn(symbols.shape, dtype=symbols.dtype, generator=rng)
        heard = (symbols + noise) / (1 + variance)
        return codec.decode(heard, torch.full(heard.shape, variance / (1 + variance)), images.shape[2:])

    curve = []
    for check in range(1, _CHECKS + 1):
        while spent < seconds * check / _CHECKS:
            start = time.process_time()
            top, left = torch.randint(pool.shape[-1] - _SIDE + 1, (2, _BATCH), generator=rng)
            source = torch.randint(len(pool), (_BATCH,), generator=rng)
            images = pool.unfold(2, _SIDE, 1).unfold(3, _SIDE, 1)[source, :, top, left] / 255
            done = spent / seconds
            step(F.mse_loss(through(images), images).log(), min(1, 0.05 + 50 * done, (1 - done) / 0.7))
            spent += time.process_time() - start
        with torch.no_grad():
            errors = [F.mse_loss(through(image[None]).clamp(0, 1), image[None]) for image in data["test"]]
        curve.append((spent, [float(-10 * error.log10()) for error in errors]))
    return curve


if __name__ == "__main__":
    sys.path[:] = [*sys.path[1:], str(Path(__file__).parents[1])]  # Last, so that it hides nothing of Kaira's.
    torch.set_num_threads(1)
    file, model, time_s, snr, number = sys.argv[1:]
    print(json.dumps(race(torch.load(file, weights_only=True), model, float(time_s), float(snr), int(number))))
