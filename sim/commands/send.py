"""python -m sim send IMAGE... --database DATABASE --out DIR"""

import json
import re
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Literal

from tyro.conf import Positional

from channels.names import check_channel
from channels.plugins import source_hashes
from channels.radio import Radio
from channels.snr import check_snr
from keygen.ledger import DEFAULT_GUARD_WAVELENGTHS
from sim.choices import PHOTO_SIZE, Choices
from sim.command import check_range
from sim.constraints import PAPER_SNR_DB, Constraints
from sim.records import STAGES, file_sha256, plain

FORMAT_VERSION = 1
_STAGE_FILE = re.compile(rf"device\d+_({'|'.join(STAGES)})\.png")


@dataclass(frozen=True, kw_only=True)
class Send(Choices):
    """Send one scene, with one image for each device. Writes a picture of every stage, and trace.json."""

    images: Positional[tuple[Path, ...]]
    """Photos of one object. One with no <name>.mask.png beside it is segmented."""
    database: Path
    """A file from `enrol`."""
    out: Path = Path("results/send")
    """The folder for the pictures and trace.json."""
    scheme: Literal["hardened", "paper", "deepjscc", "encrypted"] = "hardened"
    channel: str = "awgn"
    """awgn, rayleigh, flat, rician, tdl-a to tdl-e, cdl-a to cdl-e, umi, uma, rt:SCENE, cir:FILE or module:Class."""
    snr_db: float = PAPER_SNR_DB
    eve_snr_db: float | None = None
    """Eve's SNR. By default it is the server's, moved by path loss if she has a position."""
    guard_wavelengths: float = DEFAULT_GUARD_WAVELENGTHS
    """The nearest that the key budget assumes Eve to be."""
    size: int | None = None
    """Photos are shrunk to this longest side before they are sent: by default 256 pixels."""
    seed: int = 0
    device: str = "auto"
    """Where networks and channels run: cpu, cuda or cuda:N. auto is CUDA where there is one."""
    overwrite: bool = False
    """Replace a scene in --out that came from other images or settings."""
    radio: Radio = field(default_factory=Radio)
    constraints: Constraints = field(default_factory=Constraints)

    def _settings(self) -> dict[str, Any]:
        """Checked, and with a hash of each input."""
        check_channel(self.channel)
        check_range("size", self.side(self.size, PHOTO_SIZE), 32, 1024)
        check_range("guard-wavelengths", self.guard_wavelengths, 0, float("inf"))
        for snr_db in (self.snr_db, self.eve_snr_db or 0):
            check_snr(snr_db)

        from sim.scenes.folder import with_masks

        files = [path for photo in with_masks(self.images) for path in (photo.image, photo.mask) if path]
        files += [self.weights / "manifest.json"] if self.weights else []
        chosen = {name: value for name, value in asdict(self).items() if name not in ("out", "overwrite")}
        hashes = {"input_sha256": [file_sha256(path) for path in (*files, self.database)]}
        return dict(plain(chosen | hashes | source_hashes(vars(self))))

    def _check_out(self, settings: dict[str, Any]) -> None:
        if any(
            image.resolve().parent == self.out.resolve() and _STAGE_FILE.fullmatch(image.name) for image in self.images
        ):
            raise ValueError(f"the images would be replaced by the stages in {self.out}: choose another --out")
        if (earlier := self.out / "trace.json").exists() and not self.overwrite:
            try:
                same = json.loads(earlier.read_bytes())["settings"] == settings
            except (ValueError, KeyError, TypeError):
                same = False
            if not same:
                raise ValueError(
                    f"{self.out} holds another scene or other settings: choose another --out, or add --overwrite"
                )
        self.out.mkdir(parents=True, exist_ok=True)

    def run(self) -> None:
        from sim.air import Conditions
        from sim.cache import atomic
        from sim.database_file import DatabaseFile
        from sim.scenes.files import write_image
        from sim.toolkit import Toolkit

        stored, toolkit = DatabaseFile.read(self.database), Toolkit(self.choices(), self.device)
        settings = self._settings()
        stored.require_captioner(toolkit.name("captioner"))
        self._check_out(settings)

        from sim.sending import send_scene

        conditions = Conditions(
            self.channel, self.snr_db, self.seed, self.radio, self.eve_snr_db, self.guard_wavelengths, self.constraints
        )
        outcome = send_scene(
            self.images, stored.entries, toolkit, conditions, self.scheme, self.side(self.size, PHOTO_SIZE)
        )
        # The old trace goes first and the new one comes last, so a trace never stands beside another scene's pictures.
        for stale in (
            self.out / "trace.json",
            *(path for path in self.out.iterdir() if _STAGE_FILE.fullmatch(path.name)),
        ):
            stale.unlink(missing_ok=True)
        for number, stages in enumerate(outcome.pictures, 1):
            for name, picture in stages.items():
                write_image(picture, self.out / f"device{number}_{name}.png")
        record = {
            "format_version": FORMAT_VERSION,
            **outcome.trace,
            "weights": toolkit.store.hashes(),
            "settings": settings,
        }
        with atomic(self.out / "trace.json") as scratch:
            scratch.write_text(json.dumps(record, indent=1) + "\n", encoding="utf-8")

        print(f"Decision: {record['decision']}" + (f" ({record['identity']})" if record["identity"] else ""))
        for device in outcome.trace["devices"]:
            size = "{width}x{height}".format(**device["resolution"])
            fate = (
                f"transmitted at {size} pixels" if device["key_agreed"] else "not transmitted, since no key was agreed"
            )
            print(f"{device['image']}: {fate}; held back: {device['held_back']}")
        print(f"Pictures and trace.json are in {self.out}")
