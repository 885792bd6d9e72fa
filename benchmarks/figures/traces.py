"""What was understood of a measured trace, and the keys that it gave."""

from collections.abc import Mapping
from pathlib import Path

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from benchmarks.figures.style import COLOURS, STYLE, bars, panels, save, shared_legend
from keygen.measured.innovations import Innovations
from keygen.measured.survey import LAG_REACH, Likeness

_SHOWN_PROBES = 200
_SHOWN_POINTS = 3000


def trace_figures(table: pd.DataFrame) -> dict[str, Figure]:
    """For one method, each party's disagreement under the key's length. For several, their bits side by side too."""
    disagreement = table[table["metric"] == "kdr"]
    if "method" not in table or table["method"].nunique() == 1:
        figure, ((axes,),) = panels(1, 1)
        bars(axes, disagreement, disagreement["party"].str.capitalize())
        axes.set(title=f"{table.loc[table['metric'] == 'secret_bits', 'value'].sum():,.0f} secret bits")
    else:
        figure, ((bits_axes, axes),) = panels(1, 2)
        rates = {"Raw bits": "raw_bits_per_probe", "Secret bits": "secret_bits_per_probe"}
        series = [(bits_axes, name, table[table["metric"] == metric]) for name, metric in rates.items()]
        series += [(axes, str(party).capitalize(), rows) for party, rows in disagreement.groupby("party")]
        methods = list(table["method"].unique())
        for index, (panel, name, rows) in enumerate(series):
            is_paired = sum(other is panel for other, _, _ in series) > 1
            places = rows["method"].map(methods.index) + 0.36 * (index % 2 - 0.5) * is_paired
            errors = [rows["value"] - rows["ci_low"], rows["ci_high"] - rows["value"]]
            panel.bar(places, rows["value"], 0.36, yerr=errors, label=name, color=COLOURS[index], zorder=2)
            panel.set_xticks(range(len(methods)), methods, fontsize=8)
        bits_axes.set(ylabel="Bits per probe")
        shared_legend(figure, 4)
    axes.axhline(0.5, color="0.3", linestyle="--", linewidth=0.9)
    axes.set(ylabel="Key disagreement rate")
    return {"trace_keys": figure}


def draw_survey(series: Innovations, likenesses: Mapping[str, Likeness], folder: Path, note: str) -> None:
    """Write trace_survey: the first readings, each party's against the server's, and their correlation by lag."""
    with mpl.rc_context(STYLE):
        figure, ((course, cloud, lags),) = panels(1, 3)
        server = series.server.levels[:, 0]
        some = slice(None, None, 1 + len(server) // _SHOWN_POINTS)
        course.plot(server[:_SHOWN_PROBES], color="0.2", linewidth=1.6, label="Server")
        views = zip(likenesses.items(), (series.device, *series.eves), strict=True)
        for index, ((name, likeness), view) in enumerate(views):
            look = {"color": COLOURS[index % len(COLOURS)], "zorder": 20 - index}
            course.plot(view.levels[:_SHOWN_PROBES, 0], linewidth=0.7, label=name, **look)
            cloud.plot(server[some], view.levels[some, 0], ".", markersize=2, alpha=0.4, rasterized=True, **look)
            lags.plot(likeness.lag + np.arange(-LAG_REACH, LAG_REACH + 1), likeness.by_lag, **look)
        level = "Reading less its mean" if series.server.levels.shape[1] == 1 else "Strongest mode"
        course.set(xlabel="Probe", ylabel=level)
        cloud.set(xlabel="The server's", ylabel=level)
        lags.set(xlabel="Lag (probes)", ylabel="Correlation of what is new", ylim=(-0.3, 1.05))
        shared_legend(figure, 5)
        save(figure, folder / "trace_survey", note)
