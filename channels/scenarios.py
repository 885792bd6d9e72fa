"""Named settings of channel and radio. Nothing heavy is imported here."""

from dataclasses import dataclass
from typing import Any, Literal

from channels.radio import Radio

ScenarioName = Literal["office", "street_walk", "street_camera", "vehicle"]


@dataclass(frozen=True)
class Scenario:
    """A `channel` name and its `radio`."""

    channel: str
    radio: Radio

    def changes(self) -> dict[str, Any]:
        """The radio's settings that differ from their defaults."""
        return {name: value for name, value in vars(self.radio).items() if value != getattr(Radio(), name)}

    def flags(self) -> list[str]:
        """The same, and the channel, as a command line.

        >>> Scenario("flat", Radio(speed_mps=3)).flags()
        ['--channel', 'flat', '--speed-mps', '3']
        """
        settings = {"channel": self.channel, **self.changes()}
        return [word for name, value in settings.items() for word in (f"--{name.replace('_', '-')}", str(value))]


SCENARIOS: dict[str, Scenario] = {
    "office": Scenario("tdl-c", Radio(delay_spread_ns=50, speed_mps=0, scatterer_speed_mps=1.5, probe_gap_us=500)),
    "street_walk": Scenario("umi", Radio(speed_mps=1.4, scatterer_speed_mps=1.5, probe_gap_us=500)),
    "street_camera": Scenario("rt:simple_street_canyon", Radio(speed_mps=0, scatterer_speed_mps=1.5, probe_gap_us=500)),
    "vehicle": Scenario("cdl-c", Radio(delay_spread_ns=300, speed_mps=14, scatterer_speed_mps=14, probe_gap_us=72)),
}
