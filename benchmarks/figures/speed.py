"""Speed against a baseline."""

import pandas as pd
from matplotlib.figure import Figure

from benchmarks.figures.style import bars, panels


def speed_figures(table: pd.DataFrame) -> dict[str, Figure]:
    """One bar for each case."""
    figure, ((axes,),) = panels(1, 1)
    rows = table[table["metric"] == "speedup"]
    bars(axes, rows, rows["case"] + "\nagainst " + rows["baseline"])
    axes.set(ylabel="Times as fast")
    return {"speed": figure}
