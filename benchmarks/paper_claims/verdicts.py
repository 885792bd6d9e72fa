"""Judging every claim."""

import math
from collections.abc import Mapping

import pandas as pd

from benchmarks.paper_claims.parts import UntestableError, negative, positive
from benchmarks.paper_claims.pictures import picture_claims
from benchmarks.paper_claims.references import reference_claims
from benchmarks.paper_claims.text import text_claims
from sim.support.statistics import Estimate, Row

SOURCES = {"fig7": picture_claims, "fig8": reference_claims, "fig9": text_claims}


def claim_rows(tables: Mapping[str, pd.DataFrame]) -> list[Row]:
    """One row for each part of each claim. A part whose points are not in the tables is `not testable here`."""
    rows = []
    for part in (part for name, parts in SOURCES.items() for part in parts(tables[name])):
        try:
            estimate = part.measure()
            tested = (estimate.ci_low, estimate.ci_high) if part.holds in (positive, negative) else (estimate.value,)
            verdict = "reproduced" if all(map(part.holds, tested)) else "not reproduced"
        except UntestableError:
            estimate = Estimate(math.nan, math.nan, math.nan, 0)
            verdict = "not testable here"
        rows.append(estimate.row(part.metric, claim=part.claim, paper=part.paper, verdict=verdict))
    return rows
