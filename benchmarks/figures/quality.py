"""Picture quality against SNR: the paper's Fig. 7, and the image codec alone."""

import pandas as pd
from matplotlib.figure import Figure

from benchmarks.figures.style import COLOURS, bars, curve, look, panels, shared_legend

_METRICS = {"psnr_db": "PSNR (dB)", "lpips": "LPIPS"}
_REGIONS = {"full": "full image", "privacy": "privacy region"}
_SCHEMES = {"hardened": 0, "paper": 1, "deepjscc": 2, "encrypted": 3}  # Each keeps its colour in every figure.
_PARTIES = {"server": ("server", "o", "-"), "eve": ("Eve", "^", "--")}


def scheme_colour(name: str) -> str:
    """The colour of a scheme in every figure. A user's scheme takes a spare one, chosen by its name."""
    if name in _SCHEMES:
        return COLOURS[_SCHEMES[name]]
    spare = COLOURS[len(_SCHEMES) :]
    return spare[sum(name.encode()) % len(spare)]


def _baselines(table: pd.DataFrame) -> dict[str, Figure]:
    """The server beside other ways to fill its hole, at the one SNR where they were scored."""
    table = table[(table["region"] == "privacy") & table["metric"].isin(_METRICS)]
    points = table[~table["party"].isin(_PARTIES)][["scheme", "channel", "snr_db"]].drop_duplicates()
    if points.empty:
        return {}
    figure, grid = panels(len(points), len(_METRICS))
    for row, (point, rows) in zip(grid, table.merge(points).groupby(list(points.columns), sort=False), strict=True):
        for axes, (metric, name) in zip(row, _METRICS.items(), strict=True):
            chosen = rows[rows["metric"] == metric]
            bars(axes, chosen, chosen["party"].str.replace("_", "\n"))
            axes.set(title="{}, {}, {:g} dB".format(*point), ylabel=f"Privacy region {name}")
            axes.tick_params("x", labelsize=6.5)
    return {"recovery_baselines": figure}


def fig7_figures(table: pd.DataFrame) -> dict[str, Figure]:
    """PSNR and LPIPS side by side, with a row for each channel and region."""
    cells = [(channel, region) for channel in table["channel"].unique() for region in _REGIONS]
    figure, grid = panels(len(cells), len(_METRICS))
    for row, (channel, region) in zip(grid, cells, strict=True):
        for axes, (metric, name) in zip(row, _METRICS.items(), strict=True):
            chosen = table[(table["channel"] == channel) & (table["region"] == region) & (table["metric"] == metric)]
            for (scheme, party), rows in chosen[chosen["party"].isin(_PARTIES)].groupby(
                ["scheme", "party"], sort=False
            ):
                who, marker, line = _PARTIES[party]
                style = {"color": scheme_colour(scheme), "marker": marker, "linestyle": line}
                curve(axes, rows, "snr_db", label=f"{scheme}, {who}", **style)
            axes.set(title=f"{channel}, {_REGIONS[region]}", xlabel="SNR (dB)", ylabel=name)
    shared_legend(figure, 3)
    return {"fig7": figure, **_baselines(table)}


def jscc_figures(table: pd.DataFrame) -> dict[str, Figure]:
    """One PSNR curve for each channel."""
    figure, ((axes,),) = panels(1, 1)
    for index, (channel, rows) in enumerate(table[table["metric"] == "psnr_db"].groupby("channel", sort=False)):
        curve(axes, rows, "snr_db", label=channel, **look(index))
    axes.set(xlabel="SNR (dB)", ylabel="PSNR (dB)")
    shared_legend(figure, 4)
    return {"jscc": figure}
