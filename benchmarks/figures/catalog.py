"""Which figures a table gives. Its axis columns say which benchmark wrote it."""

from collections.abc import Callable
from pathlib import Path

import matplotlib as mpl
import pandas as pd
from matplotlib.figure import Figure

from benchmarks.figures.detection import detection_figures
from benchmarks.figures.kdr import kdr_figures
from benchmarks.figures.keys import key_rate_figures, trace_figures
from benchmarks.figures.quality import fig7_figures, jscc_figures
from benchmarks.figures.speed import speed_figures
from benchmarks.figures.style import STYLE, save

VALUE_COLUMNS = ("metric", "value", "ci_low", "ci_high", "n")

_FIGURES: dict[frozenset[str], Callable[[pd.DataFrame], dict[str, Figure]]] = {
    frozenset({"channel", "snr_db", "eve_distance_wavelengths", "party"}): kdr_figures,
    frozenset({"scheme", "channel", "snr_db", "party", "region"}): fig7_figures,
    frozenset({"scheme", "channel", "snr_db", "devices"}): detection_figures,
    frozenset({"channel", "snr_db"}): jscc_figures,
    frozenset({"channel", "snr_db", "method"}): key_rate_figures,
    frozenset({"party"}): trace_figures,
    frozenset({"case", "baseline"}): speed_figures,
}


def draw(table: pd.DataFrame, folder: Path, note: str) -> list[str]:
    """Write the table's figures into `folder`; return their names."""
    axes = frozenset(table.columns) - set(VALUE_COLUMNS)
    if axes not in _FIGURES or not set(VALUE_COLUMNS) <= set(table.columns):
        raise ValueError(f"no benchmark writes the columns {', '.join(table.columns)}")
    with mpl.rc_context(STYLE):
        figures = _FIGURES[axes](table)
        for name, figure in figures.items():
            save(figure, folder / name, note)
    return list(figures)
