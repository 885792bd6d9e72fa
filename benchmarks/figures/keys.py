"""Key rates, and the result for a measured trace."""

import pandas as pd
from matplotlib.figure import Figure

from benchmarks.figures.style import bars, curve, look, panels, shared_legend

_UNITS = {"secret_bits_per_probe": "Secret bits per probe", "secret_bits_per_second": "Secret bits per second"}
_METHODS = {"default": "Multi-bit, soft decoding", "sign": "Hard sign bits"}
_SETTINGS = {"speed_mps": "Speed (m/s)", "guard_wavelengths": "Eve's least distance (wavelengths)"}


def _against_snr(table: pd.DataFrame) -> Figure:
    channels = list(table["channel"].unique())
    figure, grid = panels(len(channels), len(_UNITS))
    for row, channel in zip(grid, channels, strict=True):
        groups = dict(iter(table[table["channel"] == channel].groupby(["method", "metric"])))
        if (capacity := groups.get(("default", "capacity_bits_per_probe"))) is not None:
            curve(row[0], capacity, "snr_db", label="Secret-key capacity", color="0.2", linestyle="--", marker="_")
        for axes, (metric, name) in zip(row, _UNITS.items(), strict=True):
            for index, method in enumerate(table["method"].unique()):
                if (method, metric) in groups:
                    curve(axes, groups[method, metric], "snr_db", label=_METHODS.get(method, method), **look(index))
            axes.set(title=channel, xlabel="SNR (dB)", ylabel=name, ylim=(0, None))
    shared_legend(figure, 3)
    return figure


def _against_setting(table: pd.DataFrame, name: str) -> Figure:
    channels = list(table["channel"].unique())
    figure, grid = panels(len(channels), len(_UNITS))
    for row, channel in zip(grid, channels, strict=True):
        for axes, (metric, unit) in zip(row, _UNITS.items(), strict=True):
            rows = table[(table["channel"] == channel) & (table["metric"] == metric)]
            curve(axes, rows, "at", **look(0))
            axes.set_xscale("symlog", linthresh=min(rows["at"][rows["at"] > 0], default=1))
            axes.set_xticks(rows["at"], [f"{value:g}" for value in rows["at"]], fontsize=8)
            axes.minorticks_off()
            axes.set(title=f"{channel}, {rows['snr_db'].iloc[0]:g} dB", xlabel=name, ylabel=unit, ylim=(0, None))
    return figure


def key_rate_figures(table: pd.DataFrame) -> dict[str, Figure]:
    """Against SNR, and against each setting that metrics named METRIC@SETTING=VALUE sweep."""
    figures = {"key_rate": _against_snr(table)}
    parts = table["metric"].str.extract(r"(?P<metric>.+)@(?P<setting>.+)=(?P<at>[^i]+)")
    swept = table.assign(metric=parts["metric"], at=parts["at"].astype(float))
    for setting, name in _SETTINGS.items():
        if (chosen := parts["setting"] == setting).any():
            figures[f"key_rate_vs_{setting}"] = _against_setting(swept[chosen], name)
    return figures


def trace_figures(table: pd.DataFrame) -> dict[str, Figure]:
    """Each party's disagreement with the server, under the length of the key."""
    figure, ((axes,),) = panels(1, 1)
    rows = table[table["metric"] == "kdr"]
    bars(axes, rows, rows["party"].str.capitalize())
    axes.axhline(0.5, color="0.3", linestyle="--", linewidth=0.9)
    bits = table.loc[table["metric"] == "secret_bits", "value"].sum()
    axes.set(title=f"{bits:,.0f} secret bits", ylabel="Key disagreement rate")
    return {"trace_keys": figure}
