"""Key rates."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from benchmarks.figures.style import curve, look, panels, shared_legend

_UNITS = {"secret_bits_per_probe": "Secret bits per probe", "secret_bits_per_second": "Secret bits per second"}
_METHODS = {"default": "Multi-bit, soft decoding", "sign": "Hard sign bits"}
_ASSUMPTIONS = {"": "Eve follows the device", "fixed_eve_": "Eve is fixed"}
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


def swept_rows(table: pd.DataFrame) -> pd.DataFrame:
    """The rows named METRIC@SETTING=VALUE with a finite value, as the columns `metric`, `setting` and `at`."""
    parts = table["metric"].str.extract(r"(?P<metric>.+)@(?P<setting>.+)=(?P<at>[^i]+)")
    swept = table.assign(metric=parts["metric"], setting=parts["setting"], at=parts["at"].astype(float))
    return swept[swept["at"].notna()]


def setting_axis(axes: Axes, values: pd.Series) -> None:
    """A logarithmic x axis that can show zero, with a tick at each of `values`."""
    ticks = sorted(set(values))
    axes.set_xscale("symlog", linthresh=min(filter(None, ticks), default=1), linscale=0.5)
    axes.set_xticks(ticks, [f"{value:g}" for value in ticks], fontsize=8)
    axes.minorticks_off()


def _against_setting(table: pd.DataFrame, name: str) -> Figure:
    channels = list(table["channel"].unique())
    figure, grid = panels(len(channels), len(_UNITS))
    for row, channel in zip(grid, channels, strict=True):
        ours = table[table["channel"] == channel]
        for axes, (metric, unit) in zip(row, _UNITS.items(), strict=True):
            for index, (prefix, label) in enumerate(_ASSUMPTIONS.items()):
                if len(rows := ours[ours["metric"] == prefix + metric]):
                    curve(axes, rows, "at", label=label, clip_on=False, **look(index))
            setting_axis(axes, ours["at"])
            axes.set(title=f"{channel}, {ours['snr_db'].iloc[0]:g} dB", xlabel=name, ylabel=unit, ylim=(0, None))
    if table["metric"].str.startswith("fixed_eve_").any():
        shared_legend(figure, 2)
    return figure


def key_rate_figures(table: pd.DataFrame) -> dict[str, Figure]:
    """Against SNR, and against each setting that metrics named METRIC@SETTING=VALUE sweep."""
    figures = {"key_rate": _against_snr(table)}
    swept = swept_rows(table)
    for setting, name in _SETTINGS.items():
        if len(chosen := swept[swept["setting"] == setting]):
            figures[f"key_rate_vs_{setting}"] = _against_setting(chosen, name)
    return figures
