"""An image codec alone."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import product

import torch

from channels import Radio
from channels.seeds import derive_seed
from models.jscc import ImageCodec
from sim.air import Air
from sim.checked import CheckedCodec
from sim.metrics import psnr_db
from sim.statistics import Row, clustered_mean
from sim.sweeps.runner import IN_PROCESS, Runner

_CHECK_GROWTH = 1.1  # Checking after every image would take time that grows with the square of their number.


@dataclass(frozen=True)
class _Job:
    """Gives one image's metrics at each channel and SNR, as means over its frames."""

    codec: ImageCodec
    points: Sequence[tuple[str, float]]
    radio: Radio
    frames: int
    seed: int
    device: torch.device

    @torch.no_grad()
    def __call__(self, task: tuple[int, torch.Tensor]) -> dict[tuple[str, float, str], float]:
        index, image = task[0], task[1][None].to(self.device)
        symbols, size = self.codec.encode(image), (image.shape[2], image.shape[3])
        measured: dict[tuple[str, float, str], float] = defaultdict(float)
        for (channel, snr_db), frame in product(self.points, range(self.frames)):
            heard = Air.draw(channel, 1, derive_seed(self.seed, "frame", index, frame), self.radio).data.send(
                symbols, snr_db
            )
            decoded = self.codec.decode(heard.symbols, heard.error_variance, size)
            measured[channel, snr_db, "psnr_db"] += float(psnr_db(decoded, image)) / self.frames
            measured[channel, snr_db, "symbols_per_value"] = symbols.numel() / image.numel()
        return dict(measured)


def codec_sweep(
    codec: ImageCodec,
    images: Iterable[torch.Tensor],
    channels: Sequence[str],
    snrs_db: Sequence[float],
    *,
    radio: Radio = Radio(),
    frames: int = 1,
    interval_width: float | None = None,
    seed: int = 0,
    device: torch.device | str = "cpu",
    image_count: int | None = None,
    runner: Runner = IN_PROCESS,
) -> list[Row]:
    """PSNR and bandwidth ratio with each image [3, height, width] sent whole, as one message, `frames` times.

    A point takes no further image once its PSNR's interval is no wider than `interval_width` dB, so shuffle them.
    """
    job = _Job(CheckedCodec(codec), list(product(channels, snrs_db)), radio, frames, seed, torch.device(device))
    measured: dict[tuple[str, float, str], list[float]] = defaultdict(list)
    waiting, next_check = set(job.points), 1.0
    for count, result in enumerate(runner.map(job, enumerate(images), "Sending", image_count), 1):
        for name, value in result.items():
            measured[name] += [value] if name[:2] in waiting else []
        if interval_width and count >= next_check:
            next_check = _CHECK_GROWTH * count
            estimates = {point: clustered_mean(measured[*point, "psnr_db"], range(count)) for point in waiting}
            if not (waiting := {point for point in waiting if not estimates[point].within(interval_width)}):
                break
    return [
        clustered_mean(values, range(len(values))).row(metric, channel=channel, snr_db=snr_db)
        for (channel, snr_db, metric), values in measured.items()
    ]
