"""What a probe reads of a path. Past the cyclic prefix that is not the path's frequency response."""

import torch

from channels.engines.fast import FastEngine
from channels.engines.passage import Passage
from channels.fading import steering
from channels.radio import Radio


def pilot_response(delays_s: torch.Tensor, radio: Radio) -> torch.Tensor:
    """The noiseless LS estimate [drops, paths, subcarriers] of unit paths with delays [drops, paths]."""
    engine = FastEngine(radio, 0.0)
    response = steering(delays_s, radio)
    late = engine.framing.is_late(delays_s).any(1)
    if count := int(late.sum()):
        each_alone = torch.eye(delays_s.shape[1], dtype=torch.complex64).expand(count, 1, 1, -1, -1)
        no_data = each_alone.new_zeros(count, 0, radio.subcarriers)
        response[late] = (
            engine.propagate(Passage(each_alone, delays_s[late]), no_data)[:, 0] * engine.framing.pilot.conj()
        )
    return response


def pilot_covariance(powers: torch.Tensor, delays_s: torch.Tensor, radio: Radio) -> torch.Tensor:
    """The covariance [subcarriers, subcarriers] of that estimate, for independent paths [paths]."""
    response = pilot_response(delays_s[None], radio)[0].to(torch.complex128)
    return response.mT @ (powers[:, None] * response.conj())
