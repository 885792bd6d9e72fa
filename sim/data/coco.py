"""Masks from COCO annotations, as polygons or run lengths."""

import json
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Any

from PIL import Image
from pycocotools import mask as run_lengths

from sim.data.pixels import MAX_PIXELS, Picture

MAX_BYTES = 1_000_000_000


@dataclass(frozen=True)
class Annotated:
    """All that `file` outlines in the picture that it calls `name`. Together they are that picture's object."""

    file: Path
    name: str
    width: int
    height: int
    segmentations: list[Any] = field(repr=False, compare=False)

    def __str__(self) -> str:
        return f"of {self.name} in {self.file}"

    def _encoded(self, segmentation: Any) -> list[Any]:
        if isinstance(segmentation, list):
            return list(run_lengths.frPyObjects(segmentation, self.height, self.width))
        counts = segmentation["counts"]
        if isinstance(counts, list) and sum(counts) != self.width * self.height:
            raise ValueError("its run lengths do not add up to the picture's size")
        if list(segmentation["size"]) != [self.height, self.width]:
            raise ValueError("its size is not the picture's")
        return [
            run_lengths.frPyObjects(segmentation, self.height, self.width) if isinstance(counts, list) else segmentation
        ]

    def picture(self) -> Picture:
        """The mask, as if it were a file with no orientation."""
        try:
            if not 0 < self.width * self.height <= MAX_PIXELS:
                raise ValueError(f"it must have 1 to {MAX_PIXELS:,} pixels")
            covered = run_lengths.decode([part for one in self.segmentations for part in self._encoded(one)]).any(2)
        except Exception as error:  # The library raises bare Exceptions.
            raise ValueError(f"cannot read the mask {self}: {error}") from error
        return Picture(Image.fromarray(covered).convert("L"), (self.width, self.height), None, None, lossy=False)


def read_annotations(file: Path) -> dict[tuple[str, ...], Annotated]:
    """By the parts of each outlined picture's file name, in lower case. A JSON file of another kind gives none."""
    if file.stat().st_size > MAX_BYTES:
        raise ValueError(f"{file} lies beside photos, but annotations may have {MAX_BYTES:,} bytes at most")
    content = file.read_bytes()
    if b'"segmentation"' not in content:
        return {}
    try:
        coco = json.loads(content)
        if not isinstance(coco, dict) or not {"images", "annotations"} <= coco.keys():
            return {}
        outlines = defaultdict(list)
        for annotation in coco["annotations"]:
            if annotation.get("segmentation"):
                outlines[annotation["image_id"]].append(annotation["segmentation"])
        found = [
            Annotated(file, image["file_name"], int(image["width"]), int(image["height"]), outlines[image["id"]])
            for image in coco["images"]
            if image["id"] in outlines
        ]
        return {PurePosixPath(one.name.replace("\\", "/").casefold()).parts: one for one in found}
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise ValueError(f"cannot read the COCO annotations {file}: {error!r}") from error
