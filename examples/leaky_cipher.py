"""A cipher of your own, which the audit catches leaking. As a flag: --cipher leaky_cipher:Shuffle."""

from collections.abc import Sequence

import torch

from channels import Reception
from keygen import keystream
from sim import SUITE, Study, Toolkit


class Shuffle:
    """A keyed permutation. It looks like noise, but keeps the set of the symbols' magnitudes."""

    def encrypt(self, symbols: torch.Tensor, keys: Sequence[bytes]) -> torch.Tensor:
        return symbols.gather(1, keystream(keys, symbols.shape[1]).argsort().to(symbols.device))

    def decrypt(self, heard: Reception, keys: Sequence[bytes]) -> Reception:
        back = keystream(keys, heard.symbols.shape[1]).argsort().argsort().to(heard.symbols.device)
        return Reception(heard.symbols.gather(1, back), heard.error_variance.gather(1, back))


if __name__ == "__main__":
    study = Study.open(Toolkit(cipher=Shuffle), identities=2, size=64)
    for row in study.audit(["hardened"], {"magnitudes": SUITE["magnitudes"]}, trials=60):
        planted = f" (planted: {row['control']})" if row["control"] else ""
        print(f"{row['attack']}{planted}: {row['verdict']}; {row['value']:.0%} against {row['chance']:.0%} by chance")
