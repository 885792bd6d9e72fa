"""python -m sim render"""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from sim.command import check_range


@dataclass(frozen=True)
class Render:
    """Write a multi-view data set of procedural objects, with exact masks."""

    out: Path = Path("results/scenes")
    """A new or empty folder, or one that an earlier run with these settings wrote."""
    identities: int = 30
    """How many objects."""
    views: int = 6
    """Views of each: three references, then queries."""
    size: int = 128
    """Side of each image, in pixels."""
    split: Literal["database", "distractor", "calibration", "public", "eve"] = "database"
    """Which disjoint set of identities. The shipped weights have seen `calibration`, `public` and `eve`."""
    seed: int = 0

    def run(self) -> None:
        check_range("identities", self.identities, 1, 10_000)
        check_range("views", self.views, 1, 100)
        check_range("size", self.size, 32, 2048)
        settings = f"{self.split} {self.identities} {self.views} {self.size} {self.seed}\n"
        stamp = self.out / ".render-settings"
        if self.out.exists() and any(self.out.iterdir()) and not (stamp.exists() and stamp.read_text() == settings):
            raise ValueError(f"{self.out} already holds other files: choose another --out")
        self.out.mkdir(parents=True, exist_ok=True)
        stamp.write_text(settings)

        from sim.progress import track
        from sim.scenes.folder import write_subjects
        from sim.scenes.rendered import rendered_subject

        for index in track(range(self.identities), "Rendering"):
            write_subjects([rendered_subject(self.split, index, self.views, self.size, self.seed)], self.out)
        print(f"Wrote {self.identities} identities with {self.views} views each to {self.out}")
