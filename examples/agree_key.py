"""Agree on a 128-bit key over TDL-A, read its ledger, and see a refusal."""

from channels import make_channel
from keygen import NotEnoughEntropyError, agree_key

channel = make_channel("tdl-a")
agreement = agree_key(channel, snr_db=12, seed=0)
print("Same key at both ends:", agreement.device.key() == agreement.server.key())
print(agreement.device.ledger.as_dict())

try:
    agree_key(channel, snr_db=12, seed=0, max_probes=1)
except NotEnoughEntropyError as refusal:
    print(refusal)
