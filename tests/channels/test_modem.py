import numpy as np
import pytest
import torch

from channels import Reception, make_channel
from channels.backend import build, call, phy
from channels.modem import demodulate, modulate
from channels.seeds import numpy_stream, torch_stream


@pytest.mark.parametrize(("snr_db", "arrived"), [(3, 12), (-1, 0)])
def test_packets_arrive_above_the_shannon_limit_of_0_db_and_not_below(snr_db, arrived):
    packets = [numpy_stream(0, n).bytes(100) for n in range(12)]
    symbols = modulate(packets)
    assert symbols.shape == (12, 800)
    assert symbols.abs().flatten().tolist() == pytest.approx([1] * 9600)
    received = demodulate(make_channel("awgn").realize(12, seed=0).send(symbols, snr_db))
    assert sum(map(bytes.__eq__, packets, received)) == arrived


@pytest.mark.parametrize("length", [17, 192])
def test_the_decoder_decides_as_sionnas_does_where_some_packets_fail(length):
    packets = [numpy_stream(1, n).bytes(length) for n in range(24)]
    sent, variance = modulate(packets), torch.logspace(-0.25, 0, 24)[:, None]
    heard = sent + variance.sqrt() * torch.randn(sent.shape, dtype=sent.dtype, generator=torch_stream(1))
    ours = demodulate(Reception(heard / (1 + variance), (variance / (1 + variance)).expand(sent.shape)))

    decoder = build(phy.fec.ldpc.LDPC5GDecoder, build(phy.fec.ldpc.LDPC5GEncoder, 8 * length, 16 * length), num_iter=20)
    bits = call(decoder, -(8**0.5) * torch.view_as_real(heard / variance).flatten(1))
    theirs = [row.tobytes() for row in np.packbits(bits.bool().numpy(), axis=1)]
    arrived = list(map(bytes.__eq__, packets, ours))
    assert arrived == list(map(bytes.__eq__, packets, theirs))
    assert 6 <= sum(arrived) <= 18
