"""The paper's Fig. 8."""

import pandas as pd
from matplotlib.figure import Figure

from benchmarks.figures.style import counted, curve, look, panels


def fig8_figures(table: pd.DataFrame) -> dict[str, Figure]:
    """PSNR and LPIPS against the number of references, and Algorithm 4's loss."""
    figure, ((*quality, losses),) = panels(1, 3)
    server = table["party"] == "server"
    series = {
        "Server": server & (table["step"] > 0),
        "Server, not fine-tuned": server & (table["step"] == 0),
        "Eve": ~server,
    }
    for axes, (metric, name) in zip(quality, {"psnr_db": "PSNR (dB)", "lpips": "LPIPS"}.items(), strict=True):
        for index, (label, chosen) in enumerate(series.items()):
            curve(axes, table[chosen & (table["metric"] == metric)], "refs_per_identity", label=label, **look(index))
        axes.set(
            xlabel="References for each identity",
            ylabel=f"Privacy region {name}",
            xticks=table["refs_per_identity"].unique(),
        )
        axes.legend()
    for count, rows in table[table["metric"] == "loss"].groupby("refs_per_identity"):
        curve(losses, rows, "step", label=counted(count, "reference"), **look(int(count) + 2))
    losses.set(xlabel="Step", ylabel="Fine-tuning loss")
    losses.legend()
    return {"fig8": figure}
