import pytest
import torch

from channels.backend import build, call, phy
from channels.polar import CosetCode
from channels.seeds import torch_stream


@pytest.mark.parametrize(("length", "least_weight"), [(2, 1), (32, 2), (256, 5)])
def test_decisions_are_those_of_sionnas_decoder_even_where_it_errs(length, least_weight):
    generator = torch_stream(length)
    frozen = torch.tensor([index.bit_count() < least_weight for index in range(length)])
    places = frozen.nonzero()[:, 0].numpy()
    encode, decode = (
        build(kind, places, length) for kind in (phy.fec.polar.PolarEncoder, phy.fec.polar.PolarSCDecoder)
    )
    logits = 2 * torch.randn(200, length, generator=generator) - 2
    theirs = call(lambda values: encode(decode(values)), logits) > 0.5
    assert 0 < theirs.any(1).sum() < len(theirs)

    code, word = CosetCode(frozen), torch.rand(200, length, generator=generator) < 0.5
    assert not code.syndrome(theirs).any()
    ours = code.decode(torch.where(word, -logits, logits), code.syndrome(word))
    assert (ours == theirs ^ word).all(1).float().mean() >= 0.98  # Rounding may break a near tie either way.
