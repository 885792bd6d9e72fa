"""python -m benchmarks.detection"""

from dataclasses import dataclass

from benchmarks.scenes import SceneSettings
from benchmarks.settings import check_values
from sim.command import check_range, run_command, torch_device


@dataclass(frozen=True, kw_only=True)
class Command(SceneSettings):
    """Identification, misses and false alarms against SNR, with unenrolled look-alikes among the scenes."""

    devices: tuple[int, ...] = (1, 2, 3)
    """How many cameras see each scene."""

    def run(self) -> None:
        check_values("devices", self.devices)
        for count in self.devices:
            check_range("devices", count, 1, 3)

        from benchmarks.results import Run
        from models.store import open_weights
        from sim.scenes.evaluation import query_scenes, split_subjects

        device, store, run = torch_device(self.device), open_weights(self.weights), Run("detection", self)
        private, others = split_subjects(self.data, self.identities, self.size, self.seed, with_distractors=True)

        from sim.captions import default_captioner
        from sim.schemes import DETECTION_MODELS, make_paper_scheme
        from sim.sweeps.detection import detection_sweep

        references = [subject.references for subject in private]
        scheme = make_paper_scheme(references, default_captioner(device), store, self.seed, device)
        batches = list(query_scenes([*private, *others], device))
        with run.sweep():
            axes = (self.channel, self.snr_db, self.devices)
            rows = detection_sweep(
                scheme, batches, len(private), *axes, radio=self.radio, frames=self.frames, seed=self.seed
            )
        note, facts = self.describe([subject.name for subject in private], DETECTION_MODELS)
        run.show(run.finish(rows, note, weights=store.hashes(), **facts), ["snr_db"])


if __name__ == "__main__":
    run_command(Command, "python -m benchmarks.detection")
