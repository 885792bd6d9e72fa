"""python -m benchmarks.fig7"""

from dataclasses import dataclass
from pathlib import Path

from benchmarks.settings import EveSettings, check_values
from sim.command import check_range, run_command, torch_device

SCHEMES = ("paper", "deepjscc")


@dataclass(frozen=True, kw_only=True)
class Command(EveSettings):
    """The paper's Fig. 7: PSNR and LPIPS against SNR at the server and at Eve, and a contact sheet."""

    scheme: tuple[str, ...] = SCHEMES
    """paper, or the unprotected baseline deepjscc."""
    data: Path | None = None
    """A folder of <identity>/<view>.png with <view>.mask.png. By default the scenes are rendered."""
    identities: int = 30
    """How many identities are enrolled, at most."""
    size: int = 128
    """The side of rendered scenes. Larger images in --data are shrunk to it."""
    frames: int = 1
    """How often each scene is sent at each point, with fresh fading and noise."""
    weights: Path | None = None
    """A folder from `python -m sim train`. By default the shipped weights are used."""

    def run(self) -> None:
        check_values("scheme", self.scheme)
        for name in self.scheme:
            if name not in SCHEMES:
                raise ValueError(f"unknown scheme {name!r}: choose from {', '.join(SCHEMES)}")
        check_range("identities", self.identities, 1, 1000)
        check_range("size", self.size, 32, 1024)
        check_range("frames", self.frames, 1, 1000)
        device = torch_device(self.device)

        from benchmarks.results import Run
        from models.store import open_weights
        from sim.scenes.evaluation import private_subjects, query_scenes

        store = open_weights(self.weights)
        run = Run("fig7", self)
        subjects = private_subjects(self.data, self.identities, self.size, self.seed)

        from benchmarks.figures.contact_sheet import draw_contact_sheet
        from channels.backend import BACKEND
        from models.perceptual import load_lpips
        from sim.air import key_channel
        from sim.schemes import make_schemes, model_names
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

        models, keys = model_names(self.scheme), {name: key_channel(name) for name in self.channel}
        masks = "exact, from the renderer" if self.data is None else "supplied with the data"
        source = "rendered" if self.data is None else f"from {self.data.resolve().name}"
        note = f"{len(subjects)} identities {source}; held-out views; masks {masks}; 95% intervals over identities. "
        if "paper" in self.scheme:
            note += "".join(
                f"On {name}, keys come from separate {keys[name]} probes. " for name in keys if keys[name] != name
            )
        note += "Models: " + "; ".join(f"{role} {name}" for role, name in models.items()) + "."
        enrolled = [subject.name for subject in subjects]
        facts = {"models": models, "masks": masks, "key_channels": keys, "enrolled": enrolled}
        table = run.finish(rows, note, backend=BACKEND, weights=store.hashes(), **facts)
        draw_contact_sheet(example, run.folder, note)
        run.show(table[~table["metric"].isin(["mask_iou", "mask_area"])], ["snr_db"])


if __name__ == "__main__":
    run_command(Command, "python -m benchmarks.fig7")
