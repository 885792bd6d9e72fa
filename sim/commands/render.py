"""python -m sim render"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from sim.blocks.choices import PRESETS, Choices, Preset
from sim.support.command import check_range
from sim.support.outputs import LOCK, holding
from sim.support.text import say

if TYPE_CHECKING:
    from sim.data.views import Subject

_MOST_IDENTITIES = 10_000


@dataclass(frozen=True)
class Render:
    """Write a multi-view data set of procedural objects or of your meshes, with exact masks."""

    out: Path = Path("results/scenes")
    """A new or empty folder, or one that an earlier run with these settings wrote."""
    meshes: Path | None = None
    """A folder of y-up OBJ or GLB files at any depth, such as ShapeNet. Each is one identity."""
    preset: Preset = "default"
    """`default` is 30 objects at 128 px, and `paper` 3,926 at 512 px."""
    identities: int | None = None
    """How many objects, in place of the preset's. With --meshes: all, up to 10,000, or to 3,926 for `paper`."""
    views: int = 6
    """Views of each: three references, then queries."""
    size: int | None = None
    """Side of each image, in pixels, in place of the preset's."""
    split: Literal["database", "distractor", "calibration", "public", "eve"] = "database"
    """Which disjoint set of procedural identities. The shipped weights have seen `calibration`, `public` and `eve`."""
    seed: int = 0

    def run(self) -> None:
        """Render each identity into a subfolder of `out`."""
        identities = PRESETS[self.preset].rendered_objects if self.identities is None else self.identities
        size = Choices(preset=self.preset).scene_size(self.size)
        check_range("identities", identities, 1, _MOST_IDENTITIES)
        check_range("views", self.views, 1, 100)
        check_range("size", size, 32, 2048)

        from sim.data.folder import write_subjects
        from sim.support.progress import track

        with holding(self.out):
            jobs = self._procedural(identities, size) if self.meshes is None else self._from_meshes(self.meshes, size)
            for job in track(jobs, "Rendering"):
                write_subjects([job()], self.out)
        say(f"Wrote {len(jobs)} identities with {self.views} views each to {self.out}")

    def _procedural(self, identities: int, size: int) -> list[Callable[[], "Subject"]]:
        from sim.data.render.rendered import rendered_subject

        self._claim_out(identities, size)
        return [partial(rendered_subject, self.split, n, self.views, size, self.seed) for n in range(identities)]

    def _from_meshes(self, folder: Path, size: int) -> list[Callable[[], "Subject"]]:
        from sim.data.render.meshes import check_meshes, find_meshes, mesh_subject
        from sim.support.hashes import fingerprint

        found = find_meshes(folder)
        if self.identities is not None and self.identities > len(found):
            raise ValueError(f"--identities is {self.identities:,}, but {folder} holds only {len(found):,} meshes")
        most = self.identities or (PRESETS["paper"].rendered_objects if self.preset == "paper" else _MOST_IDENTITIES)
        chosen = dict(list(found.items())[:most])
        check_meshes(chosen.values(), folder)
        self._claim_out(fingerprint(*chosen), size)
        return [
            partial(mesh_subject, *item, folder, self.split, self.views, size, self.seed) for item in chosen.items()
        ]

    def _claim_out(self, objects: int | str, size: int) -> None:
        settings = f"{self.split} {objects} {self.views} {size} {self.seed}\n"
        stamp = self.out / ".render-settings"
        occupied = any(path.name != LOCK for path in self.out.iterdir())
        if occupied and not (stamp.exists() and stamp.read_text() == settings):
            raise ValueError(f"{self.out} already holds other files: choose another --out")
        stamp.write_text(settings)
