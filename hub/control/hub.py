"""A running hub, as the owner's operations see it."""

import asyncio
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from hub.authority.house_grant import Grant
from hub.autonomy.strategies import Strategies
from hub.commands.service import CommandService
from hub.control.results.goals import StatusInfo
from hub.control.services.declarations import Declarations
from hub.control.services.house_values import HouseValues
from hub.control.services.people import People
from hub.control.services.scenes import Scenes
from hub.control.services.tasks import TaskSupervisor
from hub.control.services.upkeep import Upkeep
from hub.discovery.sightings import Sightings
from hub.goals.each_device import DeviceTable
from hub.heart.heart import Heart
from hub.heart.status import GoalStatus
from hub.learning.learner import Learner
from hub.plugins.host import PluginHost
from hub.runtime import Runtime
from hub.settings import Settings

Json = dict[str, Any]


class Hub:
    """The parts of one running hub, as every operation is given them."""

    def __init__(
        self,
        directory: Path,
        settings: Settings,
        host: PluginHost,
        runtime: Runtime,
        commands: CommandService,
        heart: Heart,
        strategies: Strategies,
        learner: Learner,
        *,
        reopening: asyncio.Event,
        on_appliance: bool,
        other_recipients: Sequence[str],
    ) -> None:
        self.directory = directory
        self.settings = settings
        self.host = host
        self.runtime = runtime
        self.commands = commands
        self.heart = heart
        self.strategies = strategies
        self.learner = learner
        self.store = runtime.store
        self.journal = runtime.journal
        self.history = runtime.history
        self.clock = runtime.clock
        self.world = runtime.world
        self.layout = runtime.world.layout
        self.registry = runtime.registry
        self.feed = runtime.feed
        self.modes = runtime.modes
        self.upkeep = Upkeep(runtime, heart, commands)
        self.values = HouseValues(runtime)
        self.scenes = Scenes(runtime)
        self.device_tables: dict[str, DeviceTable] = {}
        self.grants: dict[str, Grant] = {}
        """By plugin, what it may read and command."""
        self.grant_listeners: dict[str, Callable[[], None]] = {}
        self.tasks = TaskSupervisor()
        self.people = People(runtime, self.values, self.tasks, heart.movers)
        self.declarations = Declarations(runtime)
        self.declarations.handlers |= {"house": self.values, "person": self.people, "scene": self.scenes}
        self.changing_goals = asyncio.Lock()
        self.changing_plugins = asyncio.Lock()
        self.replaying = asyncio.Lock()
        self.reopening = reopening
        """Set to have the daemon open the hub anew, with the settings that are in its file."""
        self.sightings = Sightings()
        self.on_appliance = on_appliance
        self.other_recipients = other_recipients
        """On a simulated day, the people that the real hub's plugins have an address for."""
        self.crashed = self.tasks.crashed
        """Fails when a part of the hub itself has."""

    async def flush(self) -> None:
        """Put on disk all that is only in memory."""
        await self.runtime.history.flush_most()
        self.upkeep.flush(whole=True)
        await self.store.commit(sync=True)

    def tidy_setters(self) -> None:
        """Keep a setter for each house value that a goal or a scene sets. A preview leaves others behind."""
        of_goals = (id for goal in self.heart.goals.values() for id in goal.activation.mandate.entities)
        self.values.keep_setters([*of_goals, *(id for scene in self.scenes.scenes.values() for id in scene.movable)])

    def moment(self, wall: float) -> str:
        """ISO 8601 in the home's time zone."""
        return self.clock.local(wall).isoformat(timespec="seconds")

    def time_of(self, wall: float, seen_from: float | None = None) -> str:
        """A time as one would say it: with the date only if it is on another day."""
        then = self.clock.local(wall)
        today = self.clock.local(seen_from or self.clock.wall()).date()
        return f"{then:%H:%M:%S}" if then.date() == today else f"{then:%Y-%m-%d %H:%M:%S}"

    def shown(self, status: GoalStatus) -> StatusInfo:
        until = self.moment(round(self.clock.wall_at(status.until))) if status.until else None
        reason = self.with_end(status.reason, status.until)
        return {"status": status.status, "code": status.code, "reason": reason, "until": until}

    def with_end(self, reason: str, until: float | None) -> str:
        return reason if until is None else f"{reason}, until {self.time_of(round(self.clock.wall_at(until)))}"
