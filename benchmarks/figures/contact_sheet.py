"""A few scenes at every stage of their journey."""

import re
import textwrap
from collections.abc import Mapping
from pathlib import Path

import matplotlib as mpl
from matplotlib.figure import Figure

from benchmarks.figures.style import STYLE, drawable, save
from sim.sweeps.quality import Sheet
from sim.sweeps.scene_loop import Point


def draw_contact_sheets(sheets: Mapping[Point, Sheet], folder: Path, note: str) -> None:
    """One for each scheme, with each party's caption. The first is `contact_sheet`, and the others add their name."""
    for number, ((scheme, channel, snr_db), sheet) in enumerate(sheets.items()):
        scenes = len(sheet["original"][0])
        with mpl.rc_context(STYLE):
            figure = Figure((7.5, 1.75 * scenes + 0.8), layout="constrained")
            figure.suptitle(drawable(f"{scheme}, {channel}, {snr_db:g} dB"))
            for scene, row in enumerate(figure.subplots(scenes, len(sheet), squeeze=False)):
                for axes, (title, (images, captions)) in zip(row, sheet.items(), strict=True):
                    axes.imshow(images[scene].permute(1, 2, 0).numpy())
                    axes.set(xticks=[], yticks=[], title=title.capitalize() if scene == 0 else "")
                    axes.set_xlabel(textwrap.fill(drawable(captions[scene]), 32, max_lines=3), fontsize=7)
            suffix = "" if number == 0 else "_" + re.sub("[^A-Za-z0-9]", "_", scheme)
            save(figure, folder / f"contact_sheet{suffix}", note)
