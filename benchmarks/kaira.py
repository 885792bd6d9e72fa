"""python -m benchmarks.kaira --python PYTHON --data DIR"""

import json
import math
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

from benchmarks.settings import Settings
from channels.snr import check_snr
from sim.support.command import check_range, run_command

if TYPE_CHECKING:
    from benchmarks.run import Run

_POOL = 1500


@dataclass(frozen=True)
class _Race:
    """The sweep's job. Its task is an interpreter, a model and the seconds that it may train."""

    data_file: Path
    snr_db: float
    seed: int

    def __call__(self, task: tuple[str, str, float]) -> list[tuple[float, list[float]]]:
        python, model, seconds = task
        script = Path(__file__).with_name("kaira_runner.py")
        arguments = (script, self.data_file, model, seconds, self.snr_db, self.seed)
        done = subprocess.run([python, *map(str, arguments)], capture_output=True, text=True)
        if done.returncode:
            raise ValueError(f"{model} failed under {python}: {(done.stderr.splitlines() or ['killed'])[-1]}")
        return list(json.loads(done.stdout.splitlines()[-1]))


@dataclass(frozen=True, kw_only=True)
class Command(Settings):
    """Train Kaira's DeepJSCC models against the clock, and ours for half as long, on one core each."""

    NAME: ClassVar[str] = "kaira"

    python: str
    """The Python of an environment with `pip install pykaira`."""
    data: Path
    """A folder of test images, such as Kodak. They are cropped to multiples of 16 pixels."""
    minutes: float = 10.0
    """How long each of Kaira's models trains."""
    snr_db: float = 10.0

    def check(self) -> None:
        check_range("minutes", self.minutes, 0.001, 10_000)
        check_snr(self.snr_db)
        if self.scheduler:
            raise ValueError("kaira times this machine: leave out --scheduler")

    def measure(self, run: "Run") -> None:
        import torch

        from benchmarks.kaira_runner import MODELS
        from sim.data.folder import all_photos
        from sim.data.images import read_image
        from sim.data.render.natural import natural_images
        from sim.support.statistics import Estimate, clustered_mean

        images = [read_image(photo.image) for photo in all_photos(self.data)]
        test = [image[:, : image.shape[1] // 16 * 16, : image.shape[2] // 16 * 16] for image in images]
        our_model, *their_models = MODELS
        tasks = [(self.python, model, 60 * self.minutes) for model in their_models]
        tasks.append((sys.executable, our_model, 30 * self.minutes))
        with tempfile.TemporaryDirectory() as scratch, run.sweep() as runner:
            race = _Race(Path(scratch, "data.pt"), self.snr_db, self.seed)
            torch.save({"training": natural_images("public", _POOL, self.seed), "test": test}, race.data_file)
            *theirs, ours = runner.map(race, tasks, "Training")
        rows = []
        for model, curve in zip((*their_models, our_model), (*theirs, ours), strict=True):
            seconds, scores = max(curve, key=lambda check: sum(check[1]))
            rows.append(clustered_mean(scores, range(len(scores))).row("psnr_db", case=model, baseline=model))
            if curve is not ours:
                our_seconds = next((spent for spent, reached in ours if sum(reached) >= sum(scores)), math.nan)
                rows.append(Estimate.exact(seconds / our_seconds, 1).row("speedup", case=model, baseline=model))
        note = f"1/48 on awgn at {self.snr_db:g} dB, on {self.data.resolve().name}; time to each model's best PSNR."
        note += " Ours is scored at each tenth of its time, so no ratio above 20 can show."
        run.show(run.finish(rows, note), ["metric"])


if __name__ == "__main__":
    run_command(Command, "python -m benchmarks.kaira")
