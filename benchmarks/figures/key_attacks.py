"""Attacks on keys, and the ledger against Eve's distance and antennas."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from benchmarks.figures.keys import setting_axis, swept_rows
from benchmarks.figures.style import COLOURS, curve, look, panels, shared_legend

_RATES = {"key_recovery_rate": "Whole keys recovered", "short_key_guess_rate": "Short keys guessed"}
_COVER = {"yes": "Covered by the ledger", "no": "Not covered"}
_SETTINGS = {"guard_wavelengths": "Eve's least distance (wavelengths)", "eve_antennas": "Eve's antennas at each end"}
_MOST_POINTS = 12  # Of channel and SNR. Each is a row of panels.


def _rates(axes: Axes, rows: pd.DataFrame) -> None:
    rows = rows.reset_index()
    for colour, (answer, label) in zip(COLOURS, _COVER.items(), strict=False):
        if len(part := rows[(rows["covered"] == answer) & (rows["n"] > 0)]):
            errors = [part["value"] - part["ci_low"], part["ci_high"] - part["value"]]
            drawn = axes.bar(
                part.index, part["value"], 0.55, yerr=errors, color=colour, capsize=3, label=label, zorder=2
            )
            counts = [f"{round(value * n):,} of {n:,}" for value, n in zip(part["value"], part["n"], strict=True)]
            axes.bar_label(drawn, counts, fontsize=7, padding=2)
    if not rows["n"].any():
        axes.text(0.5, 0.5, "No key was agreed", ha="center", transform=axes.transAxes)
    axes.set_xticks(rows.index, rows["attack"].str.replace("_", " "), fontsize=8)
    axes.set(xlim=(-0.6, len(rows) - 0.4), ylim=(0, 1.12))


def _attacks(table: pd.DataFrame) -> Figure:
    points = list(table.groupby(["channel", "snr_db"], sort=False))[:_MOST_POINTS]
    figure, grid = panels(len(points), len(_RATES))
    for row, ((channel, snr_db), rows) in zip(grid, points, strict=True):
        for axes, (metric, name) in zip(row, _RATES.items(), strict=True):
            _rates(axes, rows[rows["metric"] == metric])
            axes.set(title=f"{channel}, {snr_db:g} dB", ylabel=name)
        for chance in rows.loc[rows["metric"] == "short_key_chance", "value"].unique():
            row[1].axhline(chance, color="0.3", linestyle="--", linewidth=0.9, label="Chance")
    shared_legend(figure, 3)
    return figure


def _budget(swept: pd.DataFrame) -> Figure:
    settings = [name for name in _SETTINGS if (swept["setting"] == name).any()]
    figure, (row,) = panels(1, len(settings))
    for axes, setting in zip(row, settings, strict=True):
        chosen = swept[swept["setting"] == setting]
        for index, ((channel, snr_db), rows) in enumerate(chosen.groupby(["channel", "snr_db"], sort=False)):
            curve(axes, rows, "at", label=f"{channel}, {snr_db:g} dB", **look(index))
        setting_axis(axes, chosen["at"])
        axes.set(xlabel=_SETTINGS[setting], ylabel="Secret bits per probe", ylim=(0, None))
    shared_legend(figure, 3)
    return figure


def key_attack_figures(table: pd.DataFrame) -> dict[str, Figure]:
    """Each attack's success, and the ledger's bits against each setting that was swept."""
    figures = {"key_attacks": _attacks(table)}
    if len(swept := swept_rows(table)):
        figures["key_attacks_budget"] = _budget(swept)
    return figures
