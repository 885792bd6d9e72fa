"""Fig. 7's sweep against the same models called one scene at a time in float32, with captions cached for both.

The baseline shares our radio, so that the results can be compared closely. Its LPIPS is the `lpips` package's own.
"""

from collections.abc import Callable
from dataclasses import replace
from types import SimpleNamespace
from typing import Any

import pandas as pd
import torch

from benchmarks.timing.contest import Contest, Side
from models.precision import full_precision
from sim.blocks.toolkit import Toolkit
from sim.data.scenes import Scenes
from sim.metrics import psnr_db
from sim.protocol.conditions import Conditions
from sim.protocol.receiver import ImageReceiver
from sim.scoring.referee import Referee
from sim.scoring.tally import Measure, Scores
from sim.study import Study
from sim.support.statistics import Row

_IDENTITIES = 10
_SCHEMES = ("hardened", "paper", "deepjscc")
_SNRS_DB = (9.0, 12.0, 18.0)
_TOLERANCES = {"psnr_db": 0.05, "lpips": 0.005}
_NETWORKS = ("text_encoder", "text_decoder", "identifier", "encode_image", "decode", "detector")
_PARTS = ("device", "server", "eve", "receiver")


def _singly(network: Callable[..., Any]) -> Callable[..., Any]:
    def call(*arguments: Any) -> Any:
        results = [
            network(*(item[n : n + 1] if isinstance(item, list | torch.Tensor) else item for item in arguments))
            for n in range(len(arguments[0]))
        ]
        return [item for result in results for item in result] if isinstance(results[0], list) else torch.cat(results)

    return call


def _unbatched(part: Any) -> Any:
    """A scheme or party whose every network takes one scene at a time."""
    changes = {name: _singly(value) for name, value in vars(part).items() if name in _NETWORKS}
    changes |= {name: _unbatched(value) for name, value in vars(part).items() if name in _PARTS}
    if isinstance(part, ImageReceiver) and part.recoverer is not None:
        changes["recoverer"] = SimpleNamespace(recover=_singly(part.recoverer.recover))  # type: ignore[assignment]
    return replace(part, **changes)


class _PairwiseReferee(Referee):
    def __init__(self, scenes: Scenes, lpips: Any) -> None:
        self.scenes = scenes
        self._lpips = lpips

    def _distances_of(self, pictures: torch.Tensor, originals: torch.Tensor, spatial: bool) -> torch.Tensor:
        self._lpips.spatial = spatial
        return _singly(lambda a, b: self._lpips(a, b, normalize=True))(pictures, originals)[:, 0]

    def quality(self, sender: int, party: str, pictures: torch.Tensor, full: bool = True) -> Scores:
        originals = self.scenes.shots[sender].images
        region = self.scenes.regions[sender]
        inside = self._distances_of(torch.where(region[:, None], pictures, originals), originals, spatial=True)
        return {
            Measure("psnr_db", party, "full"): psnr_db(pictures, originals),
            Measure("lpips", party, "full"): self._distances_of(pictures, originals, spatial=False).flatten(),
            Measure("psnr_db", party, "privacy"): psnr_db(pictures, originals, region),
            Measure("lpips", party, "privacy"): (inside * region).sum((1, 2)) / region.sum((1, 2)),
        }


def _means(rows: list[Row]) -> pd.Series:
    return pd.DataFrame(rows).groupby(["metric", "party", "region"])["value"].mean()


def _check(ours: list[Row], theirs: list[Row]) -> None:
    gaps = (_means(ours) - _means(theirs)).abs()
    for metric, tolerance in _TOLERANCES.items():
        gap = gaps[metric].max()
        if not gap <= tolerance:  # NaN fails too.
            raise RuntimeError(f"the two sides differ by {gap:.3g} in {metric}")


def prepare(seed: int, device: torch.device) -> Contest:
    """Both sides, counted in scenes. Ours has run once, which fills the caption cache for both."""
    study = Study.open(
        Toolkit(device=str(device)), identities=_IDENTITIES, conditions=Conditions(seed=seed), others=False
    )
    sweep = study.quality(_SCHEMES)
    plain = replace(
        sweep, schemes={name: _unbatched(scheme) for name, scheme in sweep.schemes.items()}, referee=_PairwiseReferee
    )

    def baseline() -> list[Row]:
        with full_precision():
            return replace(plain).run(["awgn"], _SNRS_DB)[0]

    ours = Side(lambda: replace(sweep).run(["awgn"], _SNRS_DB)[0], _IDENTITIES * len(_SCHEMES) * len(_SNRS_DB))
    ours.work()
    return Contest(ours, Side(baseline, ours.units), "scenes", "one_scene_float32", _check)
