"""An image codec alone."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import torch

from channels import Radio
from channels.seeds import derive_seed, numpy_stream
from models.jscc import ImageCodec
from sim.air import Air
from sim.blocks.checked import CheckedCodec
from sim.metrics import psnr_db
from sim.scenes.files import as_floats, read_levels
from sim.statistics import Estimate, Row, clustered_mean
from sim.sweeps.runner import IN_PROCESS, Runner

_CHECK_GROWTH = 1.1  # Checking after every image would take time that grows with the square of their number.

_Point = tuple[str, float]  # A channel and an SNR.


@dataclass(frozen=True)
class _Job:
    """Gives one image's metrics at each of the task's points, as means over its frames."""

    codec: ImageCodec
    radio: Radio
    frames: int
    seed: int
    device: torch.device

    @torch.no_grad()
    def __call__(self, task: tuple[int, torch.Tensor, list[_Point]]) -> dict[tuple[str, float, str], float]:
        index, pixels, points = task
        image = (pixels if pixels.is_floating_point() else as_floats(pixels))[None].to(self.device)
        symbols, size = self.codec.encode(image), (image.shape[2], image.shape[3])
        measured: dict[tuple[str, float, str], float] = defaultdict(float)
        for (channel, snr_db), frame in product(points, range(self.frames)):
            air = Air.draw(channel, 1, derive_seed(self.seed, "frame", index, frame), self.radio, place=self.device)
            heard = air.data.send(symbols, snr_db)
            quality_db = psnr_db(self.codec.decode(heard.symbols, heard.error_variance, size), image)
            measured[channel, snr_db, "psnr_db"] += float(quality_db) / self.frames
            measured[channel, snr_db, "symbols_per_value"] = symbols.numel() / image.numel()
        return dict(measured)


def codec_sweep(
    codec: ImageCodec,
    images: Sequence[torch.Tensor | Path],
    channels: Sequence[str],
    snrs_db: Sequence[float],
    *,
    radio: Radio = Radio(),
    frames: int = 1,
    interval_width: float | None = None,
    seed: int = 0,
    device: torch.device | str = "cpu",
    runner: Runner = IN_PROCESS,
) -> list[Row]:
    """PSNR and bandwidth ratio with each image [3, height, width] or file sent whole, as one message, `frames` times.

    They go in random order. A point takes no further one once its PSNR's interval is within `interval_width` dB.
    """
    job = _Job(CheckedCodec(codec), radio, frames, seed, torch.device(device))
    order = numpy_stream(seed, "order").permutation(len(images)).tolist()
    waiting, next_check = list(product(channels, snrs_db)), 1.0
    measured: dict[tuple[str, float, str], list[float]] = defaultdict(list)

    def tasks() -> Iterator[tuple[int, torch.Tensor, list[_Point]]]:
        for index in order:
            yield index, read_levels(image) if isinstance(image := images[index], Path) else image, waiting

    def estimate(name: tuple[str, float, str]) -> Estimate:
        return clustered_mean(measured[name], order[: len(measured[name])])

    for count, result in enumerate(runner.map(job, tasks(), "Sending", len(order)), 1):
        for name, value in result.items():
            if name[:2] in waiting:  # A worker that ran ahead may have measured more.
                measured[name].append(value)
        if interval_width and count >= next_check:
            next_check = _CHECK_GROWTH * count
            waiting = [point for point in waiting if not estimate((*point, "psnr_db")).within(interval_width)]
            if not waiting:
                break
    return [estimate(name).row(name[2], channel=name[0], snr_db=name[1]) for name in measured]
