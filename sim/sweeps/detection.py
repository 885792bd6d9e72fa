"""How well the server tells private scenes from others, and names them."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import product

import torch

from channels import Radio
from channels.seeds import derive_seed
from sim.air import Air
from sim.progress import track
from sim.protocol import PaperScheme
from sim.scenes.evaluation import Scenes
from sim.statistics import Row, clustered_rate


@torch.no_grad()
def detection_sweep(
    scheme: PaperScheme,
    batches: Sequence[Scenes],
    enrolled: int,
    channels: Sequence[str],
    snrs_db: Sequence[float],
    devices: Sequence[int],
    *,
    radio: Radio = Radio(),
    frames: int = 1,
    seed: int = 0,
) -> list[Row]:
    """Identities from number `enrolled` on are not in the database. A scene counts only where it has enough views."""
    outcomes = defaultdict(list)
    for batch, frame, channel, snr_db in track(
        list(product(range(len(batches)), range(frames), channels, snrs_db)), "Detecting"
    ):
        scenes, frame_seed = batches[batch], derive_seed(seed, "frame", batch, frame)
        airs = [Air.draw(channel, len(scenes.identities), frame_seed, radio, n) for n in range(len(scenes.shots))]
        for count in (count for count in devices if count <= len(airs)):
            _, verdict = scheme.detect(scenes.shots[:count], airs[:count], snr_db)
            for truth, named, protect in zip(
                scenes.identities.tolist(), verdict.identities.tolist(), verdict.protect.tolist(), strict=True
            ):
                private = {"id_accuracy": named == truth, "miss_rate": not protect}
                for metric, value in (private if truth < enrolled else {"false_alarm_rate": protect}).items():
                    outcomes[channel, snr_db, count, metric].append((value, truth))
    if not outcomes:
        raise ValueError(f"no identity has {min(devices)} query views, one for each device")
    return [
        clustered_rate(*zip(*values, strict=True)).row(
            metric, scheme="paper", channel=channel, snr_db=snr_db, devices=count
        )
        for (channel, snr_db, count, metric), values in sorted(outcomes.items())
    ]
