"""python -m sim train"""

import shlex
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from pathlib import Path

from sim.blocks.choices import PRESETS, Choices, Preset
from sim.training.recipe import Recipe


@dataclass(frozen=True)
class Train:
    """Train every network, stage by stage. Run it again to resume."""

    out: Path = Path("results/weights")
    """The folder of weights, which other commands take as --weights."""
    stage: tuple[str, ...] = ()
    """Only these stages, and any missing ones that they need. An unknown name lists them all."""
    data: Path | None = None
    """A folder of <identity>/<view>.png to train on in place of renders. Eve gets these weights: use public objects."""
    recipe: Recipe = field(default_factory=Recipe)
    preset: Preset = "default"
    """paper: 3,926 public objects unless --data-scale says otherwise, and captions from Qwen2.5-VL."""
    captioner: str | None = None
    """A hub name, a folder or module:Class."""
    segmenter: str | None = None
    """For --data: a SAM model by hub name or folder, or module:Class."""
    device: str = "auto"
    """Where training runs: cpu, cuda or cuda:N. auto is CUDA where there is one."""
    overwrite: bool = False
    """Replace weights in --out that were made with other settings."""

    def run(self) -> None:
        """Train the stages whose weights in `out` are missing or out of date."""
        from sim.blocks.toolkit import Toolkit
        from sim.support.cache import cache_for
        from sim.support.outputs import holding
        from sim.training.job import IDENTITIES
        from sim.training.photos import training_photos
        from sim.training.stages import train, with_needs
        from sim.training.team import team

        with_needs(self.stage)
        if self.segmenter and self.data is None:
            raise ValueError("--segmenter has no effect without --data, since renders come with their masks")
        choices = Choices(preset=self.preset, captioner=self.captioner, segmenter=self.segmenter)
        device = str(team().device).replace("cpu:0", "cpu") if team().use_distributed else self.device
        toolkit = Toolkit(choices, device).caching_in(cache_for(self.data))
        photos = None
        flags = []
        recipe = self.recipe
        if self.preset == "paper" and recipe.data_scale == 1:
            # Half an object less, since `Job.sized` rounds up.
            recipe = replace(recipe, data_scale=(PRESETS["paper"].training_objects - 0.5) / IDENTITIES["public"])
        if choices.model("captioner") != Choices().model("captioner"):
            flags += ["--captioner", shlex.quote(choices.model("captioner"))]
        with holding(self.out, private=self.data is not None) if team().is_main_process else nullcontext():
            if self.data is not None:
                photos, digest = training_photos(self.data, toolkit, self.recipe.seed)
                flags += ["--data", shlex.quote(self.data.resolve().name), f"# {digest}"]
            train(
                self.out, self.stage, recipe, toolkit.captioner, toolkit.device, self.overwrite, photos, " ".join(flags)
            )
