"""The field of a set of rays: plane waves at both ends, whose moving share is a Gaussian process for each ray."""

from collections.abc import Sequence

import torch

from channels.field.base import Paths
from channels.field.drops import Drops, phasors
from channels.field.pairs import ORIGIN, Pair, near_device
from channels.field.process import draw_processes, stirred_correlation
from channels.radio import Radio
from channels.seeds import derive_seed


def _stirring(drops: Drops, radio: Radio, times_s: torch.Tensor, seed: int, index: int) -> torch.Tensor:
    """Process number `index` of each path: [drops, times, paths]."""
    count, paths, _ = drops.gains.shape
    seed = derive_seed(seed, "stirring", index)
    return draw_processes(stirred_correlation, radio, (count, paths), times_s, seed, drops.gains.device)


def _still_device(drops: Drops, radio: Radio, pairs: Sequence[Pair], times_s: torch.Tensor, seed: int) -> torch.Tensor:
    """The rays' processes are mixed by constants, so a path needs no more of them than there are pairs."""
    gains = (drops.steady(radio.stirred_share)[..., None] * drops.turns(pairs)).sum(2).movedim(-1, 0)[:, :, None]
    if not radio.stirred_share:
        return gains
    link = near_device([ORIGIN], radio)
    columns = link if list(pairs) == link else [*link, *pairs]  # The link comes first, so that Eve cannot change it.
    amplitudes = (radio.stirred_share * drops.scattered).sqrt()[..., None] * drops.turns(columns)
    mixing = torch.linalg.qr(amplitudes, mode="r").R[..., -len(pairs) :]
    for index, weights in enumerate(mixing.permute(2, 3, 0, 1)):
        gains = torch.addcmul(gains, weights[:, :, None], _stirring(drops, radio, times_s, seed, index))
    return gains


def _moving_device(drops: Drops, radio: Radio, pairs: Sequence[Pair], times_s: torch.Tensor, seed: int) -> torch.Tensor:
    device = drops.gains.device
    steady = drops.steady(radio.stirred_share)[:, None]
    amplitudes = (radio.stirred_share * drops.scattered).sqrt()[:, None]
    turns = drops.turns(pairs).movedim(-1, 0)[:, :, None]
    kinds = sorted({pair.follows for pair in pairs})
    kind_of_pair = [kinds.index(pair.follows) for pair in pairs] if len(kinds) > 1 else slice(None)
    travelled = (torch.tensor(kinds)[:, None] * radio.doppler_hz * times_s.double()).float().to(device)
    gains = steady.new_zeros(len(pairs), len(steady), len(times_s), steady.shape[2])
    for ray in range(steady.shape[-1]):
        wave = steady[..., ray]
        if radio.stirred_share:
            wave = wave + amplitudes[..., ray] * _stirring(drops, radio, times_s, seed, ray)
        wave = wave * phasors(travelled[:, None, :, None] * drops.at_device[:, None, :, ray, 0])
        gains.addcmul_(turns[..., ray], wave[kind_of_pair])
    return gains


def sum_rays(drops: Drops, radio: Radio, pairs: Sequence[Pair], times_s: torch.Tensor, seed: int) -> Paths:
    """The paths [pairs, drops, times] of these drops. `seed` fixes the moving scatterers."""
    gains = (_moving_device if radio.speed_mps else _still_device)(drops, radio, pairs, times_s, seed)
    shared = bool((drops.delays_s == drops.delays_s[:1]).all())
    return Paths(gains, drops.delays_s[:1] if shared else drops.delays_s, len(times_s))
