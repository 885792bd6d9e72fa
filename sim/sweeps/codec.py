"""An image codec alone."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import product

import torch

from channels import Radio
from channels.seeds import derive_seed
from models.jscc import ImageCodec
from sim.air import Air
from sim.metrics import psnr_db
from sim.statistics import Row, clustered_mean


@torch.no_grad()
def codec_sweep(
    codec: ImageCodec,
    images: Iterable[torch.Tensor],
    channels: Sequence[str],
    snrs_db: Sequence[float],
    *,
    radio: Radio = Radio(),
    frames: int = 1,
    seed: int = 0,
) -> list[Row]:
    """PSNR and bandwidth ratio with each image [3, height, width] sent whole, as one message, `frames` times."""
    measured = defaultdict(list)
    for index, image in enumerate(images):
        symbols = codec.encode(image[None])
        for channel, snr_db, frame in product(channels, snrs_db, range(frames)):
            heard = Air.draw(channel, 1, derive_seed(seed, "frame", index, frame), radio).data.send(symbols, snr_db)
            decoded = codec.decode(heard.symbols, heard.error_variance, (image.shape[1], image.shape[2]))
            measured[channel, snr_db, "psnr_db"].append((float(psnr_db(decoded, image[None])), index))
            measured[channel, snr_db, "symbols_per_value"].append((symbols.numel() / image.numel(), index))
    return [
        clustered_mean(*zip(*values, strict=True)).row(metric, channel=channel, snr_db=snr_db)
        for (channel, snr_db, metric), values in measured.items()
    ]
