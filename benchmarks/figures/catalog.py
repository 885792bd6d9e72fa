"""Which figures a table gives. Its axis columns say which benchmark wrote it."""

from collections.abc import Callable, Mapping
from pathlib import Path

import matplotlib as mpl
import pandas as pd
from matplotlib.figure import Figure

from benchmarks.figures.claims import claims_figures
from benchmarks.figures.detection import detection_figures
from benchmarks.figures.kdr import kdr_figures
from benchmarks.figures.key_attacks import key_attack_figures
from benchmarks.figures.keys import key_rate_figures
from benchmarks.figures.leakage import bill_figures, leakage_figures
from benchmarks.figures.overlay import overlay_figure
from benchmarks.figures.quality import fig7_figures, jscc_figures
from benchmarks.figures.references import fig8_figures
from benchmarks.figures.speed import speed_figures
from benchmarks.figures.style import STYLE, drawable, save
from benchmarks.figures.text import fig9_figures
from benchmarks.figures.traces import trace_figures

VALUE_COLUMNS = ("metric", "value", "ci_low", "ci_high", "n")

_FIGURES: dict[frozenset[str], Callable[[pd.DataFrame], dict[str, Figure]]] = {
    frozenset({"channel", "snr_db", "eve_distance_wavelengths", "party"}): kdr_figures,
    frozenset({"scheme", "channel", "snr_db", "party", "region"}): fig7_figures,
    frozenset({"scheme", "channel", "snr_db", "devices"}): detection_figures,
    frozenset({"channel", "snr_db"}): jscc_figures,
    frozenset({"channel", "snr_db", "method"}): key_rate_figures,
    frozenset({"channel", "snr_db", "attack", "covered"}): key_attack_figures,
    frozenset({"refs_per_identity", "party", "step"}): fig8_figures,
    frozenset({"snr_db", "party", "cipher", "gamma", "measured_at"}): fig9_figures,
    frozenset({"scheme", "attack", "control", "chance", "verdict"}): leakage_figures,
    frozenset({"scheme", "key", "channel", "snr_db", "party", "region"}): bill_figures,
    frozenset({"claim", "paper", "verdict"}): claims_figures,
    frozenset({"party"}): trace_figures,
    frozenset({"party", "method"}): trace_figures,
    frozenset({"case", "baseline"}): speed_figures,
}


def _axes(table: pd.DataFrame) -> frozenset[str]:
    axes = frozenset(table.columns) - set(VALUE_COLUMNS)
    if axes not in _FIGURES or not set(VALUE_COLUMNS) <= set(table.columns):
        raise ValueError(f"no benchmark writes the columns {', '.join(table.columns)}")
    return axes


def _drawable(table: pd.DataFrame) -> pd.DataFrame:
    return table.map(lambda cell: drawable(cell) if isinstance(cell, str) else cell)


def draw_overlay(tables: Mapping[str, pd.DataFrame], folder: Path, note: str) -> list[str]:
    """Write one figure of several tables, each under its name."""
    (axes, *others) = {_axes(table) for table in tables.values()}
    if others:
        raise ValueError("only results of one benchmark can be overlaid, but these have different columns")
    with mpl.rc_context(STYLE):
        named = {drawable(name): _drawable(table) for name, table in tables.items()}
        save(overlay_figure(named, sorted(axes)), folder / "overlay", note)
    return ["overlay"]


def draw(table: pd.DataFrame, folder: Path, note: str) -> list[str]:
    """Write the table's figures into `folder`; return their names."""
    with mpl.rc_context(STYLE):
        figures = _FIGURES[_axes(table)](_drawable(table))
        for name, figure in figures.items():
            save(figure, folder / name, note)
    return list(figures)
