import pytest

from channels import make_channel
from channels.modem import demodulate, modulate
from channels.seeds import numpy_stream


@pytest.mark.parametrize(("snr_db", "arrived"), [(3, 12), (-1, 0)])
def test_packets_arrive_above_the_shannon_limit_of_0_db_and_not_below(snr_db, arrived):
    packets = [numpy_stream(0, n).bytes(100) for n in range(12)]
    symbols = modulate(packets)
    assert symbols.shape == (12, 800)
    assert symbols.abs().flatten().tolist() == pytest.approx([1] * 9600)
    received = demodulate(make_channel("awgn").realize(12, seed=0).send(symbols, snr_db))
    assert sum(map(bytes.__eq__, packets, received)) == arrived
