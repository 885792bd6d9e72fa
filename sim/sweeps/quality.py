"""Picture quality at the server and at Eve, for whole schemes."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product

import torch
from torch import nn

from channels import Radio
from channels.seeds import derive_seed
from sim.air import Air
from sim.progress import track
from sim.protocol import Conditions, Scheme, Trace
from sim.referee import Referee, summarize
from sim.scenes.evaluation import Scenes
from sim.statistics import Row

_EXAMPLE_SNR_DB = 12.0


@dataclass(frozen=True)
class Example:
    """One device's trace of some scenes, kept to be looked at."""

    scheme: str
    channel: str
    snr_db: float
    originals: torch.Tensor
    trace: Trace


@torch.no_grad()
def quality_sweep(
    schemes: Mapping[str, Scheme],
    batches: Sequence[Scenes],
    lpips: nn.Module,
    channels: Sequence[str],
    snrs_db: Sequence[float],
    *,
    radio: Radio = Radio(),
    eve_snr_db: float | None = None,
    frames: int = 1,
    seed: int = 0,
) -> tuple[list[Row], Example]:
    """Send every scene `frames` times at every point. All schemes and SNRs meet the same fading and unit noise."""
    points = list(product(schemes, channels, snrs_db))
    shown = (next(iter(schemes)), channels[0], min(snrs_db, key=lambda snr_db: abs(snr_db - _EXAMPLE_SNR_DB)))
    scored = defaultdict(list)
    examples: list[Example] = []
    for batch, frame, point in track(list(product(range(len(batches)), range(frames), points)), "Sending"):
        scenes, (scheme, channel, snr_db) = batches[batch], point
        if frame == 0 and point == points[0]:
            referee = Referee(scenes, lpips)
        frame_seed = derive_seed(seed, "frame", batch, frame)
        airs = [Air.draw(channel, len(scenes.identities), frame_seed, radio, n) for n in range(len(scenes.shots))]
        traces = schemes[scheme].run(scenes.shots, Conditions(airs, snr_db, eve_snr_db, frame_seed))
        scored[point].append((scenes.identities, referee.score(traces)))
        if point == shown and not examples:
            examples.append(Example(*point, scenes.shots[0].images, traces[0]))
    axes = ("scheme", "channel", "snr_db")
    return [
        row for point in points for row in summarize(scored[point], **dict(zip(axes, point, strict=True)))
    ], examples[0]
