"""An image codec alone."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import torch

from channels import Radio
from channels.seeds import derive_seed, numpy_stream
from models.jscc import ImageCodec
from sim.blocks.checked import CheckedCodec
from sim.data.images import as_floats, read_levels
from sim.metrics import psnr_db
from sim.protocol.conditions import Air
from sim.scoring.tally import Measure, Scores, Tally
from sim.support.runner.tasks import IN_PROCESS, Runner
from sim.support.statistics import Row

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
    def __call__(self, task: tuple[int, torch.Tensor, list[_Point]]) -> dict[_Point, Scores]:
        index, pixels, points = task
        image = (pixels if pixels.is_floating_point() else as_floats(pixels))[None].to(self.device)
        symbols = self.codec.encode(image)
        size = (image.shape[2], image.shape[3])

        def quality_db(channel: str, snr_db: float, frame: int) -> torch.Tensor:
            air = Air.draw(channel, 1, derive_seed(self.seed, "frame", index, frame), self.radio, place=self.device)
            heard = air.data.send(symbols, snr_db)
            return psnr_db(self.codec.decode(heard.symbols, heard.error_variance, size), image).double()

        return {
            point: {
                Measure("psnr_db"): torch.stack([quality_db(*point, frame) for frame in range(self.frames)]).mean(0),
                Measure("symbols_per_value"): torch.tensor([symbols.numel() / image.numel()], dtype=torch.float64),
            }
            for point in points
        }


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
    tallies = {point: Tally() for point in product(channels, snrs_db)}
    waiting = list(tallies)
    next_check = 1.0

    def tasks() -> Iterator[tuple[int, torch.Tensor, list[_Point]]]:
        for index in order:
            image = images[index]
            pixels = read_levels(image) if isinstance(image, Path) else image
            yield index, pixels, waiting

    for count, result in enumerate(runner.map(job, tasks(), "Sending", len(order)), 1):
        for point in waiting:  # A worker that ran ahead may have measured more.
            tallies[point].add(torch.tensor([order[count - 1]]), result[point])
        if interval_width and count >= next_check:
            next_check = _CHECK_GROWTH * count
            waiting = [point for point in waiting if not tallies[point].within(interval_width, ["psnr_db"])]
            if not waiting:
                break
    return [row for (channel, snr_db), tally in tallies.items() for row in tally.rows(channel=channel, snr_db=snr_db)]
