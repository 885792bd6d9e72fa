"""python -m sim enrol PHOTOS --out DATABASE"""

from dataclasses import dataclass
from pathlib import Path

from tyro.conf import Positional

from sim.blocks.choices import Choices, Preset
from sim.support.command import check_range
from sim.support.text import say

_SHOWN = 20


@dataclass(frozen=True, kw_only=True)
class Enrol:
    """Build a privacy database from photos, or add identities to one, or remove them."""

    photos: Positional[Path | None] = None
    """A folder of <identity>/<view>.jpg. A photo with no <view>.mask.png is segmented."""
    out: Path
    """The database file. If it exists, the identities are added to it."""
    remove: tuple[str, ...] = ()
    """Identities to take out."""
    overwrite: bool = False
    """Replace identities that are already enrolled from other photos."""
    size: int | None = None
    """Photos are shrunk to this longest side: by default 256 pixels."""
    preset: Preset = "default"
    """paper: Qwen2.5-VL and 512 pixels."""
    captioner: str | None = None
    """A hub name, a folder or module:Class."""
    segmenter: str | None = None
    """A SAM model by hub name or folder, or module:Class. If given, it is used even where there are masks."""
    device: str = "auto"
    """Where the networks run: cpu, cuda or cuda:N. auto is CUDA where there is one."""

    def run(self) -> None:
        """Edit the database file, and say who is in it."""
        choices = Choices(preset=self.preset, captioner=self.captioner, segmenter=self.segmenter)
        size = choices.photo_size(self.size)
        check_range("size", size, 32, 1024)
        if self.photos is None and not self.remove:
            raise ValueError("give a folder of photos to enrol, or --remove and the identities to take out")

        from sim.blocks.toolkit import Toolkit
        from sim.enrolment.editing import edit_database

        names = edit_database(self.out, Toolkit(choices, self.device), self.photos, self.remove, size, self.overwrite)
        shown = [*names[:_SHOWN], "..."] if len(names) > _SHOWN else names
        say(f"{self.out} holds {len(names)} identities" + (f": {', '.join(shown)}" if names else ""))
