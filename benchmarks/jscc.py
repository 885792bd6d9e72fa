"""python -m benchmarks.jscc"""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from benchmarks.settings import SweepSettings
from sim.command import check_range, run_command, torch_device

_RENDERED_IDENTITIES = 30


@dataclass(frozen=True, kw_only=True)
class Command(SweepSettings):
    """PSNR of the image codec alone, with each image sent whole at its own size."""

    snr_db: tuple[float, ...] = (0.0, 5.0, 10.0, 15.0, 20.0)
    """Mean received power per symbol over noise variance."""
    data: Path | None = None
    """Any folder of images. By default, one held-out view of each of 30 rendered objects."""
    scheme: Literal["paper", "deepjscc"] = "paper"
    """Whose codec: the paper's, which has also learned masked pictures, or the baseline's."""
    frames: int = 1
    """How often each image is sent at each point, with fresh fading and noise."""
    weights: Path | None = None
    """A folder from `python -m sim train`. By default the shipped weights are used."""

    def run(self) -> None:
        check_range("frames", self.frames, 1, 1000)
        device = torch_device(self.device)

        from benchmarks.results import Run
        from channels.backend import BACKEND
        from models.jscc import DeepJscc
        from models.store import open_weights
        from sim.progress import track
        from sim.scenes.evaluation import split_subjects
        from sim.scenes.files import read_image
        from sim.scenes.folder import find_images
        from sim.sweeps.codec import codec_sweep

        store, name = open_weights(self.weights), "image_codec" if self.scheme == "paper" else "baseline_codec"
        codec = store.load(name, DeepJscc()).to(device)
        paths = [] if self.data is None else find_images(self.data)
        run = Run("jscc", self)
        images = (read_image(path).to(device) for path in track(paths, "Sending"))
        if self.data is None:
            subjects, _ = split_subjects(None, _RENDERED_IDENTITIES, 128, self.seed)
            images = (subject.queries[0].image.to(device) for subject in subjects)
        with run.sweep():
            rows = codec_sweep(
                codec, images, self.channel, self.snr_db, radio=self.radio, frames=self.frames, seed=self.seed
            )
        source = "rendered scenes" if self.data is None else self.data.resolve().name
        note = f"DeepJSCC ({self.scheme}) at 1/48 on {source}; unmasked; 95% intervals over images."
        run.show(run.finish(rows, note, backend=BACKEND, weights={name: store.sha256(name)}), ["snr_db"])


if __name__ == "__main__":
    run_command(Command, "python -m benchmarks.jscc")
