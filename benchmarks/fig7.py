"""python -m benchmarks.fig7"""

from dataclasses import dataclass
from typing import ClassVar

from benchmarks.scenes import SceneSettings
from benchmarks.settings import EveSettings
from sim.command import run_command, torch_device


@dataclass(frozen=True, kw_only=True)
class Command(SceneSettings, EveSettings):
    """The paper's Fig. 7: PSNR and LPIPS against SNR at the server and at Eve, and a contact sheet."""

    SCHEMES: ClassVar[tuple[str, ...]] = ("paper", "deepjscc")

    scheme: tuple[str, ...] = SCHEMES
    """paper, or the unprotected baseline deepjscc."""

    def run(self) -> None:
        from benchmarks.results import Run
        from models.store import open_weights
        from sim.scenes.evaluation import query_scenes, split_subjects

        device, store, run = torch_device(self.device), open_weights(self.weights), Run("fig7", self)
        subjects, _ = split_subjects(self.data, self.identities, self.size, self.seed)

        from benchmarks.figures.contact_sheet import draw_contact_sheet
        from models.perceptual import LPIPS_BACKBONE, load_lpips
        from sim.schemes import DETECTION_MODELS, make_schemes
        from sim.sweeps.quality import quality_sweep

        lpips = load_lpips().to(device)
        batches = list(query_scenes(subjects, device))
        schemes = make_schemes(self.scheme, [subject.references for subject in subjects], store, self.seed, device)
        with run.sweep():
            rows, example = quality_sweep(
                schemes,
                batches,
                lpips,
                self.channel,
                self.snr_db,
                radio=self.radio,
                eve_snr_db=self.eve_snr_db,
                frames=self.frames,
                seed=self.seed,
            )

        models = {**DETECTION_MODELS, "recovery": "semveil U-Net"} if "paper" in self.scheme else {}
        models |= {"image codec": "semveil DeepJSCC", "LPIPS": LPIPS_BACKBONE}
        note, facts = self.describe([subject.name for subject in subjects], models)
        table = run.finish(rows, note, weights=store.hashes(), **facts)
        draw_contact_sheet(example, run.folder, note)
        run.show(table[~table["metric"].isin(["mask_iou", "mask_area"])], ["snr_db"])


if __name__ == "__main__":
    run_command(Command, "python -m benchmarks.fig7")
