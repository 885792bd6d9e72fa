"""Detection against SNR."""

import pandas as pd
from matplotlib.figure import Figure

from benchmarks.figures.style import counted, curve, look, panels, shared_legend

_METRICS = {"id_accuracy": "Identification accuracy", "miss_rate": "Miss rate", "false_alarm_rate": "False-alarm rate"}


def detection_figures(table: pd.DataFrame) -> dict[str, Figure]:
    """A row for each scheme and channel, and a curve for each number of devices."""
    groups = table.groupby(["scheme", "channel"], sort=False)
    figure, grid = panels(groups.ngroups, len(_METRICS))
    for row, (title, chosen) in zip(grid, groups, strict=True):
        for axes, (metric, name) in zip(row, _METRICS.items(), strict=True):
            for devices, rows in chosen[chosen["metric"] == metric].groupby("devices"):
                curve(axes, rows, "snr_db", label=counted(devices, "device"), **look(int(devices) - 1))
            axes.set(title=", ".join(title), xlabel="SNR (dB)", ylabel=name, ylim=(-0.03, 1.03))
    shared_legend(figure, 3)
    return {"detection": figure}
