"""What Eve learns by position, in ray-traced scenes."""

from collections.abc import Sequence
from pathlib import Path

import matplotlib as mpl
import numpy as np
import pandas as pd

from benchmarks.figures.style import STYLE, panels, save, shared_legend
from channels import Radio, make_channel
from channels.names import RAY_TRACED_PREFIX
from channels.ray_traced import EveMap, RayTracedFading


def _draw(found: EveMap, stem: Path, note: str) -> None:
    reach_db = float(found.advantage_db.nan_to_num(neginf=0).abs().quantile(0.995))
    layers = (
        (found.learned, "Share of the channel that she learns", "viridis", (0.0, 1.0)),
        (found.advantage_db, "Her SNR over the server's (dB)", "RdBu_r", (-reach_db, reach_db)),
    )
    figure, (row,) = panels(1, 2)
    for axes, (values, title, colours, (low, high)) in zip(row, layers, strict=True):
        shown = np.ma.masked_invalid(values.numpy())
        figure.colorbar(
            axes.pcolormesh(found.x_m.numpy(), found.y_m.numpy(), shown, cmap=colours, vmin=low, vmax=high), shrink=0.85
        )
        for label, place, marker in (("Device", found.layout.device_m, "o"), ("Server", found.layout.server_m, "^")):
            axes.plot(*place[:2], marker, label=label, color="white", markeredgecolor="black", markersize=7)
        axes.set(title=title, xlabel="x (m)", ylabel="y (m)", aspect="equal", facecolor="0.8")
        axes.grid(False)
    shared_legend(figure, 2)
    save(figure, stem, note)


def draw_eve_maps(channels: Sequence[str], radio: Radio, snr_db: float, folder: Path) -> None:
    """For each ray-traced channel, eve_map as a figure and as a table. Further ones are numbered from 2."""
    for index, name in enumerate(name for name in channels if name.startswith(RAY_TRACED_PREFIX)):
        fading = make_channel(name, radio).fading
        assert isinstance(fading, RayTracedFading)
        found = fading.eve_map(snr_db)
        stem = folder / ("eve_map" + (f"_{index + 1}" if index else ""))
        x_m, y_m = np.meshgrid(found.x_m.numpy(), found.y_m.numpy())
        columns = {"x_m": x_m, "y_m": y_m, "learned": found.learned.numpy(), "advantage_db": found.advantage_db.numpy()}
        pd.DataFrame({key: values.ravel() for key, values in columns.items()}).to_csv(f"{stem}.csv", index=False)
        with mpl.rc_context(STYLE):
            note = "Left: squared correlation across the band between Eve's pilot estimate and the link's channel."
            _draw(found, stem, f"{name}, link at {snr_db:g} dB. {note} Grey: no path.")
