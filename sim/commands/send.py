"""python -m sim send IMAGE... --database DATABASE --out DIR"""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tyro.conf import Positional

from channels.names import check_channel
from channels.radio import Radio
from channels.scenarios import ScenarioName
from channels.snr import check_snr
from keygen.ledger import DEFAULT_GUARD_WAVELENGTHS
from sim.blocks.choices import Choices
from sim.commands.idle import Work, idle_scene_flags, refuse_idle
from sim.protocol.constraints import PAPER_SNR_DB, Constraints
from sim.protocol.key_policy import KeyPolicy
from sim.support.command import check_range
from sim.support.flags import flag_defaults, flag_values, same_flags
from sim.support.hashes import file_sha256
from sim.support.outputs import Output
from sim.support.ownership import SCENE_RECORD, STAGE_FILES
from sim.support.text import say

FORMAT_VERSION = 1


def _summarize(record: dict[str, Any]) -> None:
    say(f"Decision: {record['decision']}" + (f" ({record['identity']})" if record["identity"] else ""))
    for device in record["devices"]:
        size = "{width}x{height}".format(**device["resolution"])
        fate = f"transmitted at {size} pixels" if device["key_agreed"] else "not transmitted, since no key was agreed"
        layers = f"; keys: {' and '.join(device['key_layers'])}" if device["key_layers"] else ""
        say(f"{device['image']}: {fate}; held back: {device['held_back']}{layers}")
    if record["idealized_keys"]:
        say("Channel keys are idealized: they come from block fading, or from stand-in probes on awgn")
    for reason in dict.fromkeys(filter(None, (device["no_channel_key"] for device in record["devices"]))):
        say(f"No channel key: {reason}")


@dataclass(frozen=True, kw_only=True)
class Send(Choices):
    """Send one scene, with one image for each device. Writes a picture of every stage, and trace.json."""

    images: Positional[tuple[Path, ...]]
    """Photos of one object. One with no <name>.mask.png beside it is segmented."""
    database: Path
    """A file from `enrol`."""
    out: Path = Path("results/send")
    """The folder for the pictures and trace.json."""
    scheme: str = "hardened"
    """hardened, paper, the unmasked baselines deepjscc and encrypted, or your own as module:Class."""
    channel: str = "awgn"
    """awgn, rayleigh, flat, rician, tdl-a to tdl-e, cdl-a to cdl-e, umi, uma, rt:SCENE, cir:FILE or module:Class."""
    scenario: ScenarioName | None = None
    """A named channel and radio, with motion and a probe gap. Other flags override it."""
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
    key_policy: KeyPolicy = field(default_factory=KeyPolicy)
    constraints: Constraints = field(default_factory=Constraints)

    def _check(self) -> None:
        check_channel(self.channel)
        check_range("size", self.photo_size(self.size), 32, 1024)
        check_range("guard-wavelengths", self.guard_wavelengths, 0, float("inf"))
        for snr_db in (self.snr_db, self.eve_snr_db or 0):
            check_snr(snr_db)
        idle = idle_scene_flags(self, [self.scheme], [self.channel], Work(measures_lpips=False))
        refuse_idle([name for name in idle if name != "captioner"], "send", vars(self))  # It must match the database.

    def _inputs(self) -> tuple[list[Path], dict[str, Any]]:
        """The files that it reads, and the settings with a hash of each input."""
        from sim.blocks.inputs import input_files, input_hashes
        from sim.data.pairing import with_masks

        scene = [path for photo in with_masks(self.images) for path in photo.files]
        scene.append(self.database)
        named = input_files(vars(self) | {"database": None})
        hashes = {"input_sha256": list(map(file_sha256, scene)), **input_hashes(vars(self), named)}
        return scene + [path for paths in named.values() for path in paths], flag_values(self) | hashes

    def run(self) -> None:
        """Check the flags and the folder, send the scene, and write what became of it."""
        self._check()

        from sim.blocks.toolkit import Toolkit
        from sim.data.database_file import DatabaseFile, require_captioner
        from sim.data.images import write_image
        from sim.protocol.conditions import Conditions

        stored = DatabaseFile.read(self.database)
        toolkit = Toolkit(self.choices(), self.device)
        require_captioner(stored.captioner, toolkit.blocks.name("captioner"))
        inputs, settings = self._inputs()
        output = Output(self.out / SCENE_RECORD, STAGE_FILES, inputs, private=True)
        with output.claimed(lambda old: same_flags(old["settings"], settings, flag_defaults(self)), self.overwrite):
            from sim.sending import send_scene

            conditions = Conditions(
                self.channel,
                self.snr_db,
                self.seed,
                self.radio,
                self.eve_snr_db,
                self.guard_wavelengths,
                self.constraints,
                self.key_policy,
            )
            size = self.photo_size(self.size)
            outcome = send_scene(self.images, stored.entries, toolkit, conditions, self.scheme, size)
            weights = toolkit.networks.store.hashes()
            record = {"format_version": FORMAT_VERSION, **outcome.trace, "weights": weights, "settings": settings}
            with output.replacing(record) as folder:
                for number, stages in enumerate(outcome.pictures, 1):
                    for name, picture in stages.items():
                        write_image(picture, folder / f"device{number}_{name}.png")
        _summarize(record)
        say(f"Pictures and trace.json are in {self.out}")
