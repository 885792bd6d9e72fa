"""Several runs of one benchmark in one figure."""

from collections.abc import Mapping
from itertools import cycle

import pandas as pd
from matplotlib.figure import Figure

from benchmarks.figures.style import curve, error_bars, look, panels

_ACROSS = ("snr_db", "gamma", "step", "refs_per_identity")
_PANELS = ("metric", "region")
_OUTCOMES = ("chance", "verdict", "paper")  # Axis columns that do not name a series.
_SHOWN = (
    "kdr", "secret_bits_per_probe", "secret_bits", "psnr_db", "lpips", "loss", "id_accuracy", "miss_rate",
    "false_alarm_rate", "mi_bits", "speedup",
)  # fmt: skip


def overlay_figure(tables: Mapping[str, pd.DataFrame], axes_columns: list[str]) -> Figure:
    """A panel for each main metric. A series keeps its colour across runs, and each run has its own line style."""
    table = pd.concat([rows.assign(run=name) for name, rows in tables.items()], ignore_index=True)
    if table["metric"].isin(_SHOWN).any():
        table = table[table["metric"].isin(_SHOWN)]
    split = [name for name in _PANELS if name in table.columns]
    groups = table.groupby(split, sort=False)
    styles = dict(zip(tables, cycle(("-", "--", ":", "-."))))
    figure, grid = panels(groups.ngroups, 1)
    figure.set_figwidth(8)
    for (axes,), (title, rows) in zip(grid, groups, strict=True):
        varying = [name for name in axes_columns if name not in (*split, *_OUTCOMES) and rows[name].nunique() > 1]
        across = next((name for name in _ACROSS if name in varying), None)
        names = rows[[name for name in varying if name != across]].fillna("").astype(str)
        rows = rows.assign(series=[" ".join(filter(None, parts)) for parts in names.to_numpy().tolist()])
        places = {name: index for index, name in enumerate(rows["series"].unique())}
        if across:
            for (series, run), chosen in rows.groupby(["series", "run"], sort=False):
                curve(
                    axes,
                    chosen,
                    across,
                    label=f"{run}: {series}".strip(": "),
                    linestyle=styles[run],
                    **look(places[series]),
                )
        else:
            for index, (run, chosen) in enumerate(rows.groupby("run", sort=False)):
                positions = chosen["series"].map(places) + 0.15 * index
                axes.errorbar(positions, chosen["value"], error_bars(chosen), linestyle="", label=run, **look(index))
            axes.set_xticks(list(places.values()), list(places), rotation=90, fontsize=6)
        axes.set(xlabel=across or "", ylabel=", ".join(title))
        axes.legend(loc="center left", bbox_to_anchor=(1, 0.5), fontsize=6)
    return figure
