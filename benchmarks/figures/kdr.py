"""KDR against SNR."""

import math

import pandas as pd
from matplotlib.figure import Figure

from benchmarks.figures.style import curve, look, panels, shared_legend

_COLUMNS = 3


def _label(party: str, distance: float) -> str:
    if party == "device":
        return "Device"
    return "Eve, independent" if math.isinf(distance) else f"Eve at {distance:.3g} wavelengths"


def kdr_figures(table: pd.DataFrame) -> dict[str, Figure]:
    """One panel for each channel: simulated points, over the closed form where there is one."""
    channels = list(table["channel"].unique())
    figure, grid = panels(math.ceil(len(channels) / _COLUMNS), min(len(channels), _COLUMNS))
    for unused in grid.flat[len(channels) :]:
        unused.remove()
    table = table.assign(label=list(map(_label, table["party"], table["eve_distance_wavelengths"])))
    table = table.drop_duplicates(["channel", "snr_db", "label", "metric"])  # Eve's place does not affect the device.
    labels = list(table["label"].unique())
    for axes, channel in zip(grid.flat, channels, strict=False):
        for label, rows in table[table["channel"] == channel].groupby("label", sort=False):
            theory = rows[rows["metric"] == "kdr_theory"].sort_values("snr_db")
            line = "none" if len(theory) else "-"
            curve(
                axes,
                rows[rows["metric"] == "kdr"],
                "snr_db",
                label=label,
                linestyle=line,
                zorder=3,
                **look(labels.index(label)),
            )
            if len(theory):
                axes.plot(theory["snr_db"], theory["value"], color="0.35", linewidth=0.9, label="Closed form")
        axes.set(
            title=channel, xlabel="SNR (dB)", ylabel="Key disagreement rate", ylim=(0, max(0.55, axes.get_ylim()[1]))
        )
    shared_legend(figure, min(4, 2 * len(channels) + 1))
    return {"kdr_vs_snr": figure}
