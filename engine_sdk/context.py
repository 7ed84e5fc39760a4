"""What the hub lends a plugin when it starts."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from engine_sdk.action import AutonomyModeV1
from engine_sdk.house import House


class Clock(Protocol):
    """Plugins take time only from here and from the event loop, so that they also run on virtual time."""

    def now(self) -> float:
        """The present instant, in seconds that never jump. It keeps pace with the event loop's timers."""

    def wall(self) -> float:
        """POSIX seconds. They may jump, and mean nothing unless `trusted()`."""

    def trusted(self) -> bool: ...

    def subscribe(self, changed: Callable[[], None]) -> Callable[[], None]:
        """Call back when the wall clock jumps or its trust changes. Returns how to unsubscribe."""


class HubStatus(Protocol):
    """The hub as a plugin may show it elsewhere."""

    def goals(self) -> Mapping[str, tuple[str, str]]:
        """Return each goal's status and reason, by the goal's id."""

    def mode(self) -> AutonomyModeV1: ...

    def paused(self) -> bool:
        """Whether everyday goals are stopped, by a pause or by the mode `paused`."""

    def goes_by(self, device_id: str, names: Iterable[str]) -> bool:
        """Whether one of these names, as the owner types them, is the device's or its area's."""

    def subscribe(self, changed: Callable[[str | None], None]) -> Callable[[], None]:
        """Call back with a goal's id when its status changes or it is retired, else with None for a mode or pause."""

    async def set_paused(self, paused: bool) -> None:
        """Pause everyday goals, or undo a pause that a plugin made. It never lifts the owner's own pause."""


@dataclass(frozen=True, slots=True)
class Place:
    """Where the home is, from `[home]` in the settings."""

    timezone: str = "UTC"
    latitude: float | None = None
    longitude: float | None = None


@dataclass(frozen=True, slots=True)
class PluginContext:
    """Holds all that the hub gives a plugin. It is the argument of the plugin's `start`."""

    settings: Mapping[str, Any]
    """The plugin's table in `engine.toml`, checked against its manifest's `settings_schema`."""
    clock: Clock
    hub_dir: Path
    """What file names in the settings are relative to."""
    data_dir: Path
    """A folder of the plugin's own. It exists only once the plugin makes it."""
    place: Place
    hub: HubStatus
    note: Callable[[str], None]
    """Put one sentence in the journal and the log. Never a secret."""
    report_health: Callable[[str | None], None]
    """Say what is wrong with the plugin, or None once nothing is. Only changes are logged."""
    house: House | None = None
    """For a plugin whose manifest has a `[house]` table."""
