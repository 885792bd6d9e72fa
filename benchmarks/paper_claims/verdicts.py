"""Judging every claim."""

import math
from collections.abc import Mapping
from itertools import chain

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
    for claim in chain.from_iterable(claims(tables[name]) for name, claims in SOURCES.items()):
        try:
            estimate = claim.measure()
            tested = (estimate.ci_low, estimate.ci_high) if claim.holds in (positive, negative) else (estimate.value,)
            verdict = "reproduced" if all(map(claim.holds, tested)) else "not reproduced"
        except UntestableError:
            estimate = Estimate(math.nan, math.nan, math.nan, 0)
            verdict = "not testable here"
        rows.append(estimate.row(claim.metric, claim=claim.number, paper=claim.paper, verdict=verdict))
    return rows
