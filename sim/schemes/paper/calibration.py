"""Finding how low a private scene can score, by rehearsing its captions over a simulated link."""

from collections.abc import Iterator, Sequence
from itertools import combinations

import torch

from channels.seeds import derive_seed
from models.identifier import Identifier, Threshold, match_scores
from models.text_codec import TextCodec
from models.text_layers import SENDERS
from sim.data.views import REFERENCES_PER_IDENTITY
from sim.protocol.conditions import Air
from sim.schemes.paper.text_link import encrypted_text
from sim.support.progress import track

# A miss sends the object unmasked, and a few dozen identities cannot show the rare ones. So the public threshold
# lies this many standard deviations below the lowest score of any private scene in calibration.
_MARGIN = 0.5
CALIBRATION_VERSION = 2  # Raise it with any change here, so that cached thresholds are remade.

Captions = Sequence[Sequence[str]]


def _rehearse(
    codec: TextCodec, identifier: Identifier, captions: Captions, seed: int
) -> Iterator[tuple[torch.Tensor, torch.Tensor]]:
    """For each of the threshold's SNRs on `awgn`: features [identities, views, width] as written, and as received."""
    texts = [text for views in captions for text in views]
    written = identifier(texts).unflatten(0, (len(captions), -1))
    senders = torch.arange(len(texts), device=written.device) % SENDERS
    for snr_db in track(Threshold.SNRS_DB, "Calibrating"):
        air = Air.draw("awgn", len(texts), derive_seed(seed, "threshold", snr_db))
        symbols, server_key = encrypted_text(
            lambda key: codec.encoder(texts, key, senders), air, snr_db, written.device
        )
        heard = air.data.send(symbols, snr_db)
        decoded = codec.decoder(heard.symbols, heard.error_variance, server_key, senders)
        yield written, identifier(decoded).view_as(written)


def _table(by_snr: list[list[torch.Tensor]]) -> torch.Tensor:
    """[devices, SNRs], never stricter at a lower SNR."""
    return torch.tensor(by_snr).T.flip(1).cummin(1).values.flip(1)


@torch.no_grad()
def public_thresholds(codec: TextCodec, identifier: Identifier, captions: Captions, seed: int) -> torch.Tensor:
    """A `Threshold.table` [devices, SNRs], from the captions of held-out public identities.

    Every way to split one's views into references and queries is a scene.
    """
    views = range(len(captions[0]))
    by_snr = []
    for references, queries in _rehearse(codec, identifier, captions, seed):
        lowest = []
        for devices in Threshold.DEVICES:
            scores = []
            for enrolled in combinations(views, REFERENCES_PER_IDENTITY):
                for seen in combinations([view for view in views if view not in enrolled], devices):
                    scores.append(match_scores(queries[:, seen], references[:, enrolled]).amax(1))
            best = torch.cat(scores)
            lowest.append(best.min() - _MARGIN * best.std())
        by_snr.append(lowest)
    return _table(by_snr)


@torch.no_grad()
def database_thresholds(codec: TextCodec, identifier: Identifier, captions: Captions, seed: int) -> torch.Tensor:
    """A `Threshold.table` [devices, SNRs], from the database itself, whose objects may be harder.

    It is the least that an identity's references score against each other.
    """
    views = range(len(captions[0]))
    by_snr = []
    for references, queries in _rehearse(codec, identifier, captions, seed):
        by_view = []
        for view in views:
            others = [other for other in views if other != view] or [view]  # A lone reference meets itself.
            by_view.append(match_scores(queries[:, [view]], references[:, others]))
        scores = torch.stack(by_view)
        lowest = []
        for devices in Threshold.DEVICES:
            scenes = combinations(views, min(devices, len(views)))
            lowest.append(torch.cat([scores[list(seen)].mean(0).amax(1) for seen in scenes]).min())
        by_snr.append(lowest)
    return _table(by_snr)
