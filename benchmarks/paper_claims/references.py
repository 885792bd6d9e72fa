"""Claims C9 and C10, from `fig8`."""

from collections.abc import Iterator
from functools import partial

import pandas as pd

from benchmarks.paper_claims.parts import Claim, lower_by, minus, negative, pick, positive
from sim.support.statistics import Estimate


def reference_claims(table: pd.DataFrame) -> Iterator[Claim]:
    """The claims on the number of references, to be measured from the rows of `fig8`."""

    def server(count: int, metric: str, first: bool = False) -> Estimate:
        steps = table[table["metric"] == metric]["step"]
        return pick(
            table, refs_per_identity=count, party="server", metric=metric, step=steps.min() if first else steps.max()
        )

    def more(metric: str) -> Estimate:
        return minus(server(3, metric), server(1, metric))

    def least_gain() -> Estimate:
        eve = pick(table, party="eve", metric="psnr_db")
        return min((minus(server(count, "psnr_db"), eve) for count in (1, 2, 3)), key=lambda gain: gain.value)

    def least_fall() -> Estimate:
        return min(
            (lower_by(server(n, "loss"), server(n, "loss", first=True)) for n in (1, 2, 3)),
            key=lambda fall: fall.value,
        )

    yield Claim(
        "C9",
        "PSNR falls about 1 dB from 1 to 3 references",
        "psnr_change_db",
        partial(more, "psnr_db"),
        lambda v: -1.5 <= v <= -0.5,
    )
    yield Claim("C9", "LPIPS improves from 1 to 3 references", "lpips_change", partial(more, "lpips"), negative)
    yield Claim("C9", "Server beats Eve with any references", "least_psnr_gain_db", least_gain, positive)
    yield Claim("C10", "Algorithm 4's loss falls", "least_loss_fall", least_fall, positive)
    yield Claim("C10", "Fewer references end at a lower loss", "loss_change", partial(more, "loss"), positive)
