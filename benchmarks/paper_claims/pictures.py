"""Claims C1 to C8, from `fig7`."""

from collections.abc import Iterator
from functools import partial

import pandas as pd

from benchmarks.paper_claims.parts import Claim, ends, lower_by, minus, negative, pick, positive
from sim.protocol.constraints import PAPER_SNR_DB
from sim.support.statistics import Estimate


def picture_claims(table: pd.DataFrame) -> Iterator[Claim]:
    """The claims on PSNR and LPIPS, to be measured from the `awgn` rows of `fig7`."""
    table = table[table["channel"] == "awgn"]

    def at(party: str, region: str, metric: str, snr_db: float = PAPER_SNR_DB, scheme: str = "paper") -> Estimate:
        return pick(table, scheme=scheme, party=party, region=region, metric=metric, snr_db=snr_db)

    def rise(*series: str) -> Estimate:
        outages = table[(table["scheme"] == "paper") & (table["metric"] == "outage_rate")]
        low, high = ends(outages[outages["value"] < 0.5]["snr_db"])
        return minus(at(*series, snr_db=high), at(*series, snr_db=low))  # type: ignore[misc, arg-type]

    def gain(region: str) -> Estimate:
        return minus(at("server", region, "psnr_db"), at("eve", region, "psnr_db"))

    def closer(region: str) -> Estimate:
        return lower_by(at("server", region, "lpips"), at("eve", region, "lpips"))

    def over_baseline(region: str, metric: str) -> Estimate:
        return minus(at("server", region, metric), at("server", region, metric, scheme="deepjscc"))

    def region_below_full() -> Estimate:
        return minus(at("server", "full", "psnr_db"), at("server", "privacy", "psnr_db"))

    yield Claim(
        "C1",
        "Server's PSNR rises with SNR",
        "server_psnr_rise_db",
        partial(rise, "server", "full", "psnr_db"),
        lambda v: v > 1,
    )
    yield Claim(
        "C1",
        "Eve's PSNR is nearly flat",
        "eve_psnr_rise_db",
        partial(rise, "eve", "full", "psnr_db"),
        lambda v: abs(v) <= 1,
    )
    yield Claim(
        "C2", "Over 6 dB above Eve on the full image", "full_psnr_gain_db", partial(gain, "full"), lambda v: v > 6
    )
    yield Claim(
        "C3",
        "About 2 dB below DeepJSCC",
        "psnr_over_deepjscc_db",
        partial(over_baseline, "full", "psnr_db"),
        lambda v: v >= -3,
    )
    yield Claim(
        "C4",
        "Region PSNR is flat in SNR",
        "region_psnr_rise_db",
        partial(rise, "server", "privacy", "psnr_db"),
        lambda v: abs(v) <= 1,
    )
    yield Claim("C4", "Region PSNR is below full-image PSNR", "region_below_full_db", region_below_full, positive)
    yield Claim(
        "C5", "Over 6 dB above Eve in the region", "region_psnr_gain_db", partial(gain, "privacy"), lambda v: v > 6
    )
    for party, name in (("server", "Server"), ("eve", "Eve")):
        yield Claim(
            "C6",
            f"{name}'s full LPIPS falls with SNR",
            f"{party}_lpips_rise",
            partial(rise, party, "full", "lpips"),
            negative,
        )
    yield Claim(
        "C6", "Full LPIPS about 12% below Eve's", "full_lpips_gain", partial(closer, "full"), lambda v: v >= 0.06
    )
    yield Claim(
        "C7", "Region LPIPS 48% below Eve's", "region_lpips_gain", partial(closer, "privacy"), lambda v: v >= 0.48
    )
    yield Claim(
        "C7",
        "Region LPIPS is flat in SNR",
        "region_lpips_rise",
        partial(rise, "server", "privacy", "lpips"),
        lambda v: abs(v) <= 0.05,
    )
    yield Claim(
        "C8",
        "Full LPIPS slightly above DeepJSCC's",
        "full_lpips_over_deepjscc",
        partial(over_baseline, "full", "lpips"),
        lambda v: 0 < v <= 0.05,
    )
    yield Claim(
        "C8",
        "Region LPIPS below DeepJSCC's",
        "region_lpips_over_deepjscc",
        partial(over_baseline, "privacy", "lpips"),
        negative,
    )
