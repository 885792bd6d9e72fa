"""The paper's claims, as a table."""

import pandas as pd
from matplotlib.figure import Figure

from benchmarks.figures.style import COLOURS

_VERDICTS = {"reproduced": COLOURS[2], "not reproduced": COLOURS[1]}


def claims_figures(table: pd.DataFrame) -> dict[str, Figure]:
    """One line for each claim: the paper's words, our estimate with its interval, and the verdict."""
    figure = Figure((10, 0.22 * len(table) + 1), layout="constrained")
    axes = figure.subplots()
    axes.set(ylim=(len(table), -1))
    axes.set_axis_off()
    for line, row in enumerate(table.itertuples()):
        ours = "" if pd.isna(row.value) else f"{row.value:.3g} ({row.ci_low:.3g} to {row.ci_high:.3g})"
        for left, text in (
            (0, row.claim.upper()),
            (0.05, row.paper),
            (0.45, row.metric),
            (0.68, ours),
            (0.87, row.verdict),
        ):
            axes.text(left, line, text, fontsize=8, color=_VERDICTS.get(text, "black"))
    return {"claims": figure}
