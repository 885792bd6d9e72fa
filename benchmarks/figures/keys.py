"""Key rates."""

from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from benchmarks.figures.style import curve, look, panels, shared_legend

_UNITS = {"secret_bits_per_probe": "Secret bits per probe", "secret_bits_per_second": "Secret bits per second"}
_METHODS = {
    "default": "Multi-bit, soft decoding",
    "sign": "Hard sign bits",
    "level-crossing": "Level crossing",
    "asbg": "ASBG",
    "cqa": "CQA",
}
_CAPACITY: dict[str, Any] = {"label": "Secret-key capacity", "color": "0.2", "linestyle": "--"}
_ASSUMPTIONS = {"": "Eve follows the device", "fixed_eve_": "Eve is fixed"}
_SETTINGS = {"speed_mps": "Speed (m/s)", "guard_wavelengths": "Eve's least distance (wavelengths)"}


def _curves(axes: Axes, rows: pd.DataFrame, capacity: pd.DataFrame, methods: list[str]) -> None:
    if len(capacity):
        curve(axes, capacity, "snr_db", marker="_", **_CAPACITY)
    for method, own in rows.groupby("method", sort=False):
        curve(axes, own, "snr_db", label=_METHODS.get(str(method), method), **look(methods.index(str(method))))
    axes.set(xlabel="SNR (dB)")


def _columns(axes: Axes, rows: pd.DataFrame, capacity: pd.DataFrame, methods: list[str]) -> None:
    for value in capacity["value"]:
        axes.axhline(value, **_CAPACITY)
    for row in rows.to_dict("records"):
        index = methods.index(row["method"])
        errors = [[max(0, row["value"] - row["ci_low"])], [max(0, row["ci_high"] - row["value"])]]
        style: dict[str, Any] = {"label": _METHODS.get(row["method"], row["method"]), "color": look(index)["color"]}
        bar = axes.bar(index, row["value"], 0.6, yerr=errors, zorder=2, **style)
        axes.bar_label(bar, fmt="{:.3g}" if row["value"] < 100 else "{:,.0f}", fontsize=8)
    axes.set_xticks(range(len(methods)), methods, fontsize=8)
    axes.margins(y=0.08)


def _against_snr(table: pd.DataFrame) -> Figure:
    """Curves for each method, or columns if there is only one SNR."""
    channels = list(table["channel"].unique())
    methods = list(table["method"].unique())
    snrs_db = table["snr_db"].unique()
    shown = _UNITS | ({"kdr": "Raw key disagreement rate"} if (table["metric"] == "kdr").any() else {})
    figure, grid = panels(len(channels), len(shown))
    for row, channel in zip(grid, channels, strict=True):
        ours = table[table["channel"] == channel]
        capacity = ours[(ours["metric"] == "capacity_bits_per_probe") & (ours["method"] == methods[0])]
        for axes, (metric, name) in zip(row, shown.items(), strict=True):
            draw = _curves if len(snrs_db) > 1 else _columns
            draw(axes, ours[ours["metric"] == metric], capacity if axes is row[0] else capacity[:0], methods)
            title = channel if len(snrs_db) > 1 else f"{channel}, {snrs_db[0]:g} dB"
            axes.set(title=title, ylabel=name, ylim=(0, None))
    shared_legend(figure, 6)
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
