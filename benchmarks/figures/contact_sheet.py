"""A few scenes at every stage of their journey."""

import textwrap
from pathlib import Path

import matplotlib as mpl
from matplotlib.figure import Figure

from benchmarks.figures.style import STYLE, save
from sim.sweeps.quality import Example

_SCENES = 6


def draw_contact_sheet(example: Example, folder: Path, note: str) -> None:
    """Evenly spaced scenes, never chosen by how well they came out, with each party's caption."""
    trace, count = example.trace, len(example.originals)
    columns = {
        "Original": (example.originals, trace.captions.get("device")),
        "Masked": (trace.sent, None),
        "Received": (trace.server.received, None),
        "Server": (trace.server.restored, trace.captions.get("server")),
        "Eve": (trace.eve.restored, trace.captions.get("eve")),
    }
    scenes = range(0, count, max(1, count // _SCENES))[:_SCENES]
    with mpl.rc_context(STYLE):
        figure = Figure((7.5, 1.75 * len(scenes) + 0.8), layout="constrained")
        figure.suptitle(f"{example.scheme}, {example.channel}, {example.snr_db:g} dB")
        for row, scene in zip(figure.subplots(len(scenes), len(columns), squeeze=False), scenes, strict=True):
            for axes, (title, (images, captions)) in zip(row, columns.items(), strict=True):
                axes.imshow(images[scene].permute(1, 2, 0).cpu().numpy())
                axes.set(xticks=[], yticks=[], title=title if scene == 0 else "")
                axes.set_xlabel(textwrap.fill(captions[scene], 32, max_lines=3) if captions else "", fontsize=7)
        save(figure, folder / "contact_sheet", note)
