"""Which files a command of ours wrote. They are never read as photos, and no other file is ever replaced."""

import json
import re
from pathlib import Path

RUN_RECORD = "run.json"
SCENE_RECORD = "trace.json"
FIGURE_MARK = "Drawn by semveil"  # In the metadata of every PNG and PDF.
STAGE_FILES = r"device\d+_[1-7]_(original|mask|sent|received|painted_area|restored|eve)\.png"

# Records of release 0.1.0 list no files. These are all the names that it gave.
_UNLISTED = {
    RUN_RECORD: re.compile(
        r"results\.csv|eve_map(_\d+)?\.(csv|png|pdf)|(kdr_vs_snr|key_rate(_vs_(speed_mps|guard_wavelengths))?|trace_keys"
        r"|fig[789]|recovery_baselines|contact_sheet(_(hardened|paper|deepjscc|encrypted))?|detection|leakage|bill"
        r"|claims|jscc|speed)\.(png|pdf)"
    ),
    SCENE_RECORD: re.compile(STAGE_FILES),
}


def recorded_files(record: Path) -> set[Path]:
    """The files of the run or scene that `record` describes, itself included. None, if it is no record of ours."""
    try:
        content = json.loads(record.read_bytes())
    except (FileNotFoundError, ValueError):
        return set()
    if not isinstance(content, dict) or not {"format_version", "settings"} <= content.keys():
        return set()
    beside = list(record.parent.iterdir())
    overlays = (
        path
        for path in beside
        if record.name == RUN_RECORD and path.stem == "overlay" and path.is_file() and is_figure(path)
    )
    if "files" in content:
        return {record, *overlays, *(path for path in beside if path.name in content["files"])}
    return {record, *overlays, *(path for path in beside if _UNLISTED[record.name].fullmatch(path.name))}


def is_figure(path: Path) -> bool:
    """Whether this PNG or PDF carries our mark."""
    return FIGURE_MARK.encode() in path.read_bytes()


def outputs_in(folder: Path) -> set[Path]:
    """All that our benchmarks, `plot` and `send` wrote into `folder`."""
    drawn = (path.with_suffix(".png") for path in folder.glob("*.pdf"))
    figures = {path for path in drawn if path.is_file() and is_figure(path)}
    return figures.union(*(recorded_files(folder / name) for name in _UNLISTED))
