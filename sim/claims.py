"""The paper's claims C1 to C14, each part of them measured from the results of `fig7`, `fig8` and `fig9`.

A verdict follows the point estimate. "Flat" is within 1 dB or 0.05 LPIPS, and "about" within half the paper's figure,
or better. Trends are taken over the SNRs at which most frames meet the paper's own constraints.
"""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial

import pandas as pd

from sim.statistics import Estimate, Row

_SNR_DB = 12.0


def _pick(table: pd.DataFrame, **axes: object) -> Estimate:
    for name, value in axes.items():
        table = table[table[name] == value]
    if len(table) != 1:
        raise LookupError(axes)
    row = table.iloc[0]
    return Estimate(row["value"], row["ci_low"], row["ci_high"], int(row["n"]))


def _minus(first: Estimate, second: Estimate) -> Estimate:
    """The interval treats the two as independent. They share their identities, so it errs on the wide side."""
    value = first.value - second.value
    below = math.hypot(first.value - first.ci_low, second.ci_high - second.value)
    above = math.hypot(first.ci_high - first.value, second.value - second.ci_low)
    return Estimate(value, value - below, value + above, min(first.n, second.n))


def _lower_by(first: Estimate, second: Estimate) -> Estimate:
    """1 - first / second, to first order in their errors."""
    if second.value <= 0:
        raise LookupError(second)
    ratio = first.value / second.value
    gap = _minus(Estimate(first.value, ratio * second.ci_low, ratio * second.ci_high, second.n), first)
    return Estimate(
        1 - ratio, 1 - ratio + gap.ci_low / second.value, min(1, 1 - ratio + gap.ci_high / second.value), gap.n
    )


def _ends(values: pd.Series) -> tuple[float, float]:
    if values.nunique() < 2:
        raise LookupError(values.name)
    return values.min(), values.max()


@dataclass(frozen=True)
class _Part:
    claim: str
    paper: str
    metric: str
    measure: Callable[[], Estimate]
    holds: Callable[[float], bool]


def _picture_claims(table: pd.DataFrame) -> Iterator[_Part]:
    table = table[table["channel"] == "awgn"]

    def at(party: str, region: str, metric: str, snr_db: float = _SNR_DB, scheme: str = "paper") -> Estimate:
        return _pick(table, scheme=scheme, party=party, region=region, metric=metric, snr_db=snr_db)

    def rise(*series: str) -> Estimate:
        outages = table[(table["scheme"] == "paper") & (table["metric"] == "outage_rate")]
        low, high = _ends(outages[outages["value"] < 0.5]["snr_db"])
        return _minus(at(*series, snr_db=high), at(*series, snr_db=low))  # type: ignore[misc, arg-type]

    def gain(region: str) -> Estimate:
        return _minus(at("server", region, "psnr_db"), at("eve", region, "psnr_db"))

    def closer(region: str) -> Estimate:
        return _lower_by(at("server", region, "lpips"), at("eve", region, "lpips"))

    def over_baseline(region: str, metric: str) -> Estimate:
        return _minus(at("server", region, metric), at("server", region, metric, scheme="deepjscc"))

    def region_below_full() -> Estimate:
        return _minus(at("server", "full", "psnr_db"), at("server", "privacy", "psnr_db"))

    yield _Part(
        "C1",
        "Server's PSNR rises with SNR",
        "server_psnr_rise_db",
        partial(rise, "server", "full", "psnr_db"),
        lambda v: v > 1,
    )
    yield _Part(
        "C1",
        "Eve's PSNR is nearly flat",
        "eve_psnr_rise_db",
        partial(rise, "eve", "full", "psnr_db"),
        lambda v: abs(v) <= 1,
    )
    yield _Part(
        "C2", "Over 6 dB above Eve on the full image", "full_psnr_gain_db", partial(gain, "full"), lambda v: v > 6
    )
    yield _Part(
        "C3",
        "About 2 dB below DeepJSCC",
        "psnr_over_deepjscc_db",
        partial(over_baseline, "full", "psnr_db"),
        lambda v: v >= -3,
    )
    yield _Part(
        "C4",
        "Region PSNR is flat in SNR",
        "region_psnr_rise_db",
        partial(rise, "server", "privacy", "psnr_db"),
        lambda v: abs(v) <= 1,
    )
    yield _Part(
        "C4", "Region PSNR is below full-image PSNR", "region_below_full_db", region_below_full, lambda v: v > 0
    )
    yield _Part(
        "C5", "Over 6 dB above Eve in the region", "region_psnr_gain_db", partial(gain, "privacy"), lambda v: v > 6
    )
    for party, name in (("server", "Server"), ("eve", "Eve")):
        yield _Part(
            "C6",
            f"{name}'s full LPIPS falls with SNR",
            f"{party}_lpips_rise",
            partial(rise, party, "full", "lpips"),
            lambda v: v < 0,
        )
    yield _Part(
        "C6", "Full LPIPS about 12% below Eve's", "full_lpips_gain", partial(closer, "full"), lambda v: v >= 0.06
    )
    yield _Part(
        "C7", "Region LPIPS 48% below Eve's", "region_lpips_gain", partial(closer, "privacy"), lambda v: v >= 0.48
    )
    yield _Part(
        "C7",
        "Region LPIPS is flat in SNR",
        "region_lpips_rise",
        partial(rise, "server", "privacy", "lpips"),
        lambda v: abs(v) <= 0.05,
    )
    yield _Part(
        "C8",
        "Full LPIPS slightly above DeepJSCC's",
        "full_lpips_over_deepjscc",
        partial(over_baseline, "full", "lpips"),
        lambda v: 0 < v <= 0.05,
    )
    yield _Part(
        "C8",
        "Region LPIPS below DeepJSCC's",
        "region_lpips_over_deepjscc",
        partial(over_baseline, "privacy", "lpips"),
        lambda v: v < 0,
    )


def _reference_claims(table: pd.DataFrame) -> Iterator[_Part]:
    def server(count: int, metric: str, first: bool = False) -> Estimate:
        steps = table[table["metric"] == metric]["step"]
        return _pick(
            table, refs_per_identity=count, party="server", metric=metric, step=steps.min() if first else steps.max()
        )

    def more(metric: str) -> Estimate:
        return _minus(server(3, metric), server(1, metric))

    def least_gain() -> Estimate:
        eve = _pick(table, party="eve", metric="psnr_db")
        return min((_minus(server(count, "psnr_db"), eve) for count in (1, 2, 3)), key=lambda gain: gain.value)

    def least_fall() -> Estimate:
        return min(
            (_lower_by(server(n, "loss"), server(n, "loss", first=True)) for n in (1, 2, 3)),
            key=lambda fall: fall.value,
        )

    yield _Part(
        "C9",
        "PSNR falls about 1 dB from 1 to 3 references",
        "psnr_change_db",
        partial(more, "psnr_db"),
        lambda v: -1.5 <= v <= -0.5,
    )
    yield _Part("C9", "LPIPS improves from 1 to 3 references", "lpips_change", partial(more, "lpips"), lambda v: v < 0)
    yield _Part("C9", "Server beats Eve with any references", "least_psnr_gain_db", least_gain, lambda v: v > 0)
    yield _Part("C10", "Algorithm 4's loss falls", "least_loss_fall", least_fall, lambda v: v > 0)
    yield _Part("C10", "Fewer references end at a lower loss", "loss_change", partial(more, "loss"), lambda v: v > 0)


def _text_claims(table: pd.DataFrame) -> Iterator[_Part]:
    def change(column: str, **series: object) -> Estimate:
        low, high = _ends(table[table["metric"] == series["metric"]][column])
        return _minus(_pick(table, **series, **{column: high}), _pick(table, **series, **{column: low}))

    def eve(cipher: str) -> Estimate:
        return _pick(table, metric="id_accuracy", party="eve", cipher=cipher, snr_db=_SNR_DB)

    decrypted = {"metric": "mi_bits", "measured_at": "decrypted"}
    yield _Part(
        "C11",
        "Device's KDR falls with SNR",
        "device_kdr_change",
        partial(change, "snr_db", metric="kdr", party="device"),
        lambda v: v < 0,
    )
    yield _Part(
        "C11",
        "Eve's KDR is about 0.5",
        "eve_kdr",
        partial(_pick, table, metric="kdr", party="eve", snr_db=_SNR_DB),
        lambda v: abs(v - 0.5) < 0.02,
    )
    yield _Part(
        "C12", "Eve names about 100% unencrypted", "eve_accuracy_unencrypted", partial(eve, "none"), lambda v: v >= 0.9
    )
    yield _Part(
        "C12", "Eve names below 50% encrypted", "eve_accuracy_encrypted", partial(eve, "learned"), lambda v: v < 0.5
    )
    yield _Part(
        "C13",
        "Encryption cuts leakage by over 50%",
        "eve_accuracy_fall",
        lambda: _lower_by(eve("learned"), eve("none")),
        lambda v: v > 0.5,
    )
    yield _Part(
        "C14",
        "Mutual information falls with gamma",
        "decrypted_mi_change_bits",
        partial(change, "gamma", **decrypted),
        lambda v: v < 0,
    )
    yield _Part(
        "C14",
        "About 0 bit at gamma 0.3",
        "decrypted_mi_bits",
        partial(_pick, table, gamma=0.3, **decrypted),
        lambda v: abs(v) < 0.25,
    )


SOURCES = {"fig7": _picture_claims, "fig8": _reference_claims, "fig9": _text_claims}


def claim_rows(tables: Mapping[str, pd.DataFrame]) -> list[Row]:
    """One row for each part of each claim. A part whose points are not in the tables is `not testable here`."""
    rows = []
    for part in (part for name, parts in SOURCES.items() for part in parts(tables[name])):
        try:
            estimate = part.measure()
            verdict = "reproduced" if part.holds(estimate.value) else "not reproduced"
        except LookupError:
            estimate, verdict = Estimate(math.nan, math.nan, math.nan, 0), "not testable here"
        rows.append(estimate.row(part.metric, claim=part.claim, paper=part.paper, verdict=verdict))
    return rows
