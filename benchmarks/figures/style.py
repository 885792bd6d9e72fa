"""The look that all figures share, and saving them."""

import textwrap
from functools import cache
from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from sim.support.ownership import FIGURE_MARK
from sim.support.text import escaped

# The Okabe-Ito colours, which readers with any common colour blindness can tell apart.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
MARKERS = "os^Dv<>"
_FURTHER_FONTS = (
    "Noto Sans CJK JP", "Droid Sans Fallback", "WenQuanYi Zen Hei", "Arial Unicode MS", "Microsoft YaHei",
    "Malgun Gothic",
)  # fmt: skip
_INSTALLED = set(font_manager.get_font_names())
_FONTS = ["STIXGeneral", "DejaVu Sans", *(name for name in _FURTHER_FONTS if name in _INSTALLED)]
STYLE: dict[Any, Any] = {
    "font.family": _FONTS,
    "font.size": 10,
    "axes.grid": True,
    "axes.titlesize": 10,
    "grid.alpha": 0.25,
    "legend.fontsize": 8.5,
    "legend.frameon": False,
    "lines.linewidth": 1.3,
    "lines.markersize": 4.5,
    "pdf.fonttype": 42,
    "text.parse_math": False,  # A user's names and captions are text, dollar signs included.
}


@cache
def _letters() -> frozenset[int]:
    fonts = (
        font_manager.get_font(font_manager.findfont(font_manager.FontProperties(family=[name]))) for name in _FONTS
    )
    return frozenset(code for font in fonts for code in font.get_charmap())


def drawable(text: str) -> str:
    """A user's text, with an escape sequence for each letter that no installed font can draw."""
    return escaped(escaped(text), lambda letter: ord(letter) in _letters())


def counted(count: float, noun: str) -> str:
    """A number with its noun, for a legend.

    >>> counted(1, "device"), counted(3.0, "device")
    ('1 device', '3 devices')
    """
    return f"1 {noun}" if count == 1 else f"{count:g} {noun}s"


def panels(rows: int, columns: int) -> tuple[Figure, Any]:
    """A figure with a [rows, columns] array of axes, each about one journal column wide."""
    figure = Figure((max(3.6 * columns, 4.6), 2.8 * rows + 0.7), layout="constrained")
    return figure, figure.subplots(rows, columns, squeeze=False)


def look(index: int) -> dict[str, str]:
    """The colour and marker of series number `index`."""
    return {"color": COLOURS[index % len(COLOURS)], "marker": MARKERS[(index + index // len(MARKERS)) % len(MARKERS)]}


def curve(axes: Axes, rows: pd.DataFrame, x: str, **style: Any) -> None:
    """The values against column `x`, with their intervals as a band."""
    rows = rows.sort_values(x)
    (line,) = axes.plot(rows[x], rows["value"], **style)
    if len(rows) > 1:
        axes.fill_between(rows[x], rows["ci_low"], rows["ci_high"], color=line.get_color(), alpha=0.13, linewidth=0)
    else:
        axes.vlines(rows[x], rows["ci_low"], rows["ci_high"], color=line.get_color(), alpha=0.5)


def error_bars(rows: pd.DataFrame) -> list[pd.Series]:
    """How far each interval reaches below and above its value, as Matplotlib takes it."""
    return [rows["value"] - rows["ci_low"], rows["ci_high"] - rows["value"]]


def bars(axes: Axes, rows: pd.DataFrame, labels: pd.Series) -> None:
    """The values as bars, with their intervals."""
    axes.bar(labels, rows["value"], 0.5, yerr=error_bars(rows), color=COLOURS, capsize=3, zorder=2)
    axes.set_xlim(-0.75, len(rows) - 0.25)


def shared_legend(figure: Figure, columns: int) -> None:
    """One legend above the panels, with each label once."""
    entries = {
        label: handle for axes in figure.axes for handle, label in zip(*axes.get_legend_handles_labels(), strict=True)
    }
    figure.legend(entries.values(), entries.keys(), loc="outside upper center", ncols=columns)


def save(figure: Figure, stem: Path, note: str) -> None:
    """Write PNG and PDF, with `note` as a caption line."""
    if note:
        figure.supxlabel(textwrap.fill(drawable(note), round(figure.get_figwidth() * 23)), fontsize=6.5, color="0.3")
    figure.savefig(f"{stem}.png", dpi=200, metadata={"Software": FIGURE_MARK})
    figure.savefig(f"{stem}.pdf", dpi=200, metadata={"Creator": FIGURE_MARK})
