"""Speed against a baseline."""

import pandas as pd
from matplotlib.figure import Figure

from benchmarks.figures.style import bars, panels


def speed_figures(table: pd.DataFrame) -> dict[str, Figure]:
    """One bar for each case."""
    figure, ((axes,),) = panels(1, 1)
    rows = table[table["metric"] == "speedup"]
    figure.set_figwidth(max(figure.get_figwidth(), 1.7 * len(rows)))
    against = ("\nagainst " + rows["baseline"]).where(rows["baseline"] != rows["case"], "")
    bars(axes, rows, rows["case"] + against)
    for place, row in enumerate(rows.itertuples()):
        axes.annotate(f"{row.value:.3g}", (place, row.ci_high), (0, 3), textcoords="offset points", ha="center")
    axes.set(ylabel="Times as fast", ymargin=0.1)
    axes.tick_params("x", labelsize=7)
    return {"speed": figure}
