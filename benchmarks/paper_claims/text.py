"""Claims C11 to C14, from `fig9`."""

from collections.abc import Iterator
from functools import partial

import pandas as pd

from benchmarks.paper_claims.parts import Claim, UntestableError, ends, lower_by, minus, negative, pick
from sim.protocol.constraints import PAPER_SNR_DB
from sim.support.statistics import Estimate


def text_claims(table: pd.DataFrame) -> Iterator[Claim]:
    """The claims on keys, encryption and the bottleneck, to be measured from the rows of `fig9`."""

    def change(column: str, **series: object) -> Estimate:
        low, high = ends(table[table["metric"] == series["metric"]][column])
        return minus(pick(table, **series, **{column: high}), pick(table, **series, **{column: low}))

    def eve(cipher: str) -> Estimate:
        return pick(table, metric="id_accuracy", party="eve", cipher=cipher, snr_db=PAPER_SNR_DB)

    def information(gamma: float) -> Estimate:
        """vCLUB after decryption, if it meets the lower bound and the control of identical captions reads high."""
        decrypted = partial(pick, table, measured_at="decrypted", gamma=gamma)
        club = decrypted(metric="mi_bits")
        bound = decrypted(metric="mi_bits_infonce")
        control = decrypted(metric="mi_bits_identical")
        if club.ci_high < bound.value or control.value < max(1, club.value):
            raise UntestableError(gamma)
        return club

    def information_change() -> Estimate:
        low, high = ends(table["gamma"])
        return minus(information(high), information(low))

    yield Claim(
        "C11",
        "Device's KDR falls with SNR",
        "device_kdr_change",
        partial(change, "snr_db", metric="kdr", party="device"),
        negative,
    )
    yield Claim(
        "C11",
        "Eve's KDR is about 0.5",
        "eve_kdr",
        partial(pick, table, metric="kdr", party="eve", snr_db=PAPER_SNR_DB),
        lambda v: abs(v - 0.5) < 0.02,
    )
    yield Claim(
        "C12", "Eve names about 100% unencrypted", "eve_accuracy_unencrypted", partial(eve, "none"), lambda v: v >= 0.9
    )
    yield Claim(
        "C12", "Eve names below 50% encrypted", "eve_accuracy_encrypted", partial(eve, "learned"), lambda v: v < 0.5
    )
    yield Claim(
        "C13",
        "Encryption cuts leakage by over 50%",
        "eve_accuracy_fall",
        lambda: lower_by(eve("learned"), eve("none")),
        lambda v: v > 0.5,
    )
    yield Claim(
        "C14",
        "Mutual information falls with gamma",
        "decrypted_mi_change_bits",
        information_change,
        negative,
    )
    yield Claim(
        "C14",
        "About 0 bit at gamma 0.3",
        "decrypted_mi_bits",
        partial(information, 0.3),
        lambda v: abs(v) < 0.25,
    )
