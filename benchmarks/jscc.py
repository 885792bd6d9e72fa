"""python -m benchmarks.jscc"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, Literal

from benchmarks.settings import SweepSettings
from channels.effects import Use
from channels.plugins import load_class
from sim.blocks.choices import Choices
from sim.support.command import check_range, run_command, torch_device

if TYPE_CHECKING:
    import torch

    from benchmarks.run import Run
    from models.jscc import ImageCodec

_RENDERED_IDENTITIES = 30


@dataclass(frozen=True, kw_only=True)
class Command(SweepSettings):
    """PSNR of the image codec alone, with each image sent whole at its own size."""

    NAME: ClassVar[str] = "jscc"

    WIDEST: ClassVar[float] = 100.0

    snr_db: tuple[float, ...] = (0.0, 5.0, 10.0, 15.0, 20.0)
    """Mean received power per symbol over noise variance."""
    data: Path | None = None
    """Any folder of images. By default, one held-out view of each of 30 rendered objects."""
    scheme: Literal["paper", "deepjscc"] = "paper"
    """Whose codec: the paper's, which has also learned masked pictures, or the baseline's."""
    frames: int = 1
    """How often each image is sent at each point, with fresh fading and noise."""
    interval_width: float | None = None
    """Stop each point before all of --data is sent, once its PSNR's interval spans at most this many dB."""
    weights: Path | None = None
    """A folder from `python -m sim train`. By default the shipped weights are used."""
    codec: str | None = None
    """Your own ImageCodec as module:Class, in place of ours. It is called with no arguments."""

    def check(self) -> None:
        check_range("frames", self.frames, 1, 1000)

    def uses(self, channel: str) -> list[Use]:
        return [Use(channel, sends=True)]

    def idle_flags(self) -> list[str]:
        """A user's codec loads its own weights."""
        ours = [name for name in ("scheme", "weights") if getattr(self, name) != getattr(Command, name)]
        return super().idle_flags() + (ours if self.codec else [])

    def measure(self, run: "Run") -> None:
        from channels.backend import BACKEND
        from sim.sweeps.codec import codec_sweep

        (codec, title, weights) = self._codec()
        images = self._images()
        with run.sweep() as runner:
            rows = codec_sweep(
                codec,
                images,
                self.channel,
                self.snr_db,
                radio=self.radio,
                frames=self.frames,
                interval_width=self.interval_width,
                seed=self.seed,
                device=torch_device(self.device),
                runner=runner,
            )
        source = "rendered scenes" if self.data is None else self.data.resolve().name
        note = f"{title} on {source}; unmasked; 95% intervals over images."
        run.show(run.finish(rows, note, backend=BACKEND, weights=weights), ["snr_db"])

    def _codec(self) -> tuple["ImageCodec", str, dict[str, str]]:
        """The codec, its name in captions, and the hashes of its weights."""
        from models.jscc import DeepJscc, ImageCodec
        from models.store import open_weights

        if self.codec:
            return load_class(self.codec, ImageCodec)(), self.codec, {}
        store = open_weights(self.weights)
        name = "image_codec" if self.scheme == "paper" else "baseline_codec"
        return store.load(name, DeepJscc()), f"DeepJSCC ({self.scheme}) at 1/48", {name: store.sha256(name)}

    def _images(self) -> Sequence["torch.Tensor | Path"]:
        from sim.data.folder import all_photos

        if self.data is not None:
            return [photo.image for photo in all_photos(self.data)]

        from sim.data.render.rendered import rendered_subjects

        subjects = rendered_subjects(
            "database", _RENDERED_IDENTITIES, size=Choices(preset=self.preset).scene_size(None), seed=self.seed
        )
        return [subject.queries[0].image for subject in subjects]


if __name__ == "__main__":
    run_command(Command, "python -m benchmarks.jscc")
