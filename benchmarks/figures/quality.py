"""Picture quality against SNR: the paper's Fig. 7, and the image codec alone."""

import pandas as pd
from matplotlib.figure import Figure

from benchmarks.figures.style import COLOURS, curve, look, panels, shared_legend

_METRICS = {"psnr_db": "PSNR (dB)", "lpips": "LPIPS"}
_SERIES = {
    ("paper", "server", "full"): ("Server, full image", COLOURS[0], "o", "-"),
    ("paper", "server", "privacy"): ("Server, privacy region", COLOURS[0], "s", "--"),
    ("paper", "eve", "full"): ("Eve, full image", COLOURS[1], "^", "-"),
    ("paper", "eve", "privacy"): ("Eve, privacy region", COLOURS[1], "v", "--"),
    ("deepjscc", "server", "full"): ("DeepJSCC, full image", COLOURS[2], "D", "-"),
    ("deepjscc", "server", "privacy"): ("DeepJSCC, privacy region", COLOURS[2], "P", "--"),
}


def fig7_figures(table: pd.DataFrame) -> dict[str, Figure]:
    """PSNR and LPIPS side by side, with a row for each channel."""
    channels = list(table["channel"].unique())
    figure, grid = panels(len(channels), len(_METRICS))
    for row, channel in zip(grid, channels, strict=True):
        for axes, (metric, name) in zip(row, _METRICS.items(), strict=True):
            chosen = table[(table["channel"] == channel) & (table["metric"] == metric)]
            groups = dict(iter(chosen.groupby(["scheme", "party", "region"])))
            for series, (label, colour, marker, line) in _SERIES.items():
                if series in groups:
                    curve(axes, groups[series], "snr_db", label=label, color=colour, marker=marker, linestyle=line)
            axes.set(title=channel, xlabel="SNR (dB)", ylabel=name)
    shared_legend(figure, 3)
    return {"fig7": figure}


def jscc_figures(table: pd.DataFrame) -> dict[str, Figure]:
    """One PSNR curve for each channel."""
    figure, ((axes,),) = panels(1, 1)
    for index, (channel, rows) in enumerate(table[table["metric"] == "psnr_db"].groupby("channel", sort=False)):
        curve(axes, rows, "snr_db", label=channel, **look(index))
    axes.set(xlabel="SNR (dB)", ylabel="PSNR (dB)")
    shared_legend(figure, 4)
    return {"jscc": figure}
