"""Quick stand-ins for the slow models, and helpers that several tests share."""

import colorsys
import json
import os
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
import torch

from benchmarks.cli import COMMANDS
from sim.support.command import run_command

VALUES = ["metric", "value", "ci_low", "ci_high", "n"]
HUES = ["red", "orange", "yellow", "green", "green", "green", "blue", "blue", "blue", "purple", "pink", "red"]


class Colours:
    """A captioner that names the colour of the picture's middle."""

    def caption(self, images):
        middles = [
            image[:, image.shape[1] // 3 : -image.shape[1] // 3, image.shape[2] // 3 : -image.shape[2] // 3]
            for image in images
        ]
        hues = [colorsys.rgb_to_hsv(*middle.mean((1, 2)).tolist())[0] for middle in middles]
        return [f"This is a {HUES[round(12 * hue) % 12]} toy." for hue in hues]


class Middle:
    """A segmenter that takes the middle of any picture that is not blank."""

    def segment(self, images):
        masks = torch.zeros_like(images[:, 0], dtype=torch.bool)
        height, width = masks.shape[1:]
        masks[:, height // 8 : -height // 8, width // 8 : -width // 8] = True
        return masks & (images.std((2, 3)).amax(1) > 0.01)[:, None, None]


class Grey:
    """A recoverer that paints nothing in particular."""

    def __init__(self, database):
        self.database = database

    def recover(self, images, masks, captions, identities, generator):
        return torch.where(masks[:, None], 0.5, images)


class Coin:
    """An attack that cannot win."""

    def learn(self, knowledge):
        self.candidates = len(knowledge.gallery)

    def guess(self, intercept):
        return torch.zeros(len(intercept), self.candidates)


def semveil(name, *arguments):
    run_command(COMMANDS[name], name, list(map(str, arguments)))


def results(folder, axes, figures):
    """The table, once the folder is seen to keep the contract and its figures are redrawn from the CSV alone."""
    table = pd.read_csv(folder / "results.csv")
    assert list(table.columns) == [*axes, *VALUES]
    assert not table.duplicated([*axes, "metric"]).any()
    assert not ((table["ci_low"] > table["value"]) | (table["value"] > table["ci_high"])).any()
    assert json.loads((folder / "run.json").read_text())["sweep_seconds"] > 0
    (folder / "copy").mkdir()
    (folder / "copy/results.csv").write_bytes((folder / "results.csv").read_bytes())
    semveil("plot", folder / "copy")
    for name in figures:
        for place in (folder, folder / "copy"):
            assert (place / f"{name}.png").read_bytes().startswith(b"\x89PNG")
            assert (place / f"{name}.pdf").read_bytes().startswith(b"%PDF")
    return table.set_index([*axes, "metric"])["value"].sort_index()


def environment():
    """For a subprocess that must find this module and the checkout."""
    return os.environ | {"PYTHONPATH": os.pathsep.join(str(Path(__file__).parents[up]) for up in (0, 2))}


def killed(arguments, when):
    """Run Python with these arguments, and kill it as soon as `when()` holds."""
    with subprocess.Popen([sys.executable, *map(str, arguments)], env=environment()) as process:
        while not when():
            assert process.poll() is None, "it ended before it could be killed"
            time.sleep(0.005)
        process.kill()


class Stalling(Colours):
    """Says that it has been reached, and then hangs, if the current folder holds a file named stall."""

    def caption(self, images):
        if Path("stall").exists():
            Path("stalled").touch()
            time.sleep(600)
        return super().caption(images)
