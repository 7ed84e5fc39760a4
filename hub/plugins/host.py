"""Loading, starting and stopping the configured plugins. One that fails is named, and the hub runs on."""

import asyncio
import contextlib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from engine_sdk import Clock, ContractError, HubStatus, Place, PluginContext
from engine_sdk.conformance import require_conformance
from engine_sdk.house import House
from hub.places import state_dir
from hub.plugins.catalog import InstalledPlugin
from hub.plugins.hosted import HostedPlugin, PluginFault
from hub.plugins.registry import Registry
from hub.store.chain import EntryKind
from hub.store.journal import Journal

if TYPE_CHECKING:
    from hub.plugins.process.plugin import ProcessPlugin

START_SECONDS = 20.0
STOP_SECONDS = 3.0
MAX_NOTES_PER_HOUR = 600


class PluginHost:
    """Loads, starts and stops plugins. One that fails is reported, and the hub runs on without it."""

    def __init__(
        self,
        catalog: Mapping[str, InstalledPlugin],
        tables: Mapping[str, Mapping[str, Any]],
        clock: Clock,
        journal: Journal,
    ) -> None:
        self.catalog = catalog
        self.registry = Registry()
        self.refused: dict[str, str] = {}
        """By name, why a configured plugin is not running."""
        self.on_change: Callable[[], None] = lambda: None
        """Called when a plugin comes, goes, or says how it fares."""
        self._clock = clock
        self._journal = journal
        self._tables: dict[str, Mapping[str, Any]] = {}
        self._started: dict[str, HostedPlugin] = {}
        self._notes: dict[str, tuple[float, int]] = {}
        wanted = [catalog[name] for name in tables]
        for installed in sorted(
            wanted, key=lambda installed: bool(installed.manifest and installed.manifest.implements)
        ):
            self.load(installed.name, tables[installed.name])

    def load(self, name: str, table: Mapping[str, Any]) -> HostedPlugin | None:
        try:
            self.registry.add(HostedPlugin(name, _checked(self.catalog[name]), self._clock))
        except Exception as error:  # importing a plugin runs its code
            self._refuse(name, str(error) or type(error).__name__)
            return None
        self._tables[name] = table
        self.on_change()
        return self.registry.plugins[name]

    async def unload(self, name: str) -> None:
        self.refused.pop(name, None)
        self.registry.remove(name)
        self.on_change()
        await self._stop(name)

    async def start(
        self, hosted: HostedPlugin, hub_dir: Path, place: Place, hub: HubStatus, house: House | None
    ) -> bool:
        context = PluginContext(
            self._tables[hosted.name],
            self._clock,
            hub_dir,
            state_dir(hub_dir) / "plugins" / hosted.name,
            place,
            hub,
            note=lambda text: self._note(hosted.name, text),
            report_health=lambda problem: self._report(hosted, problem),
            house=house,
        )
        self._started[hosted.name] = hosted
        try:
            if start := getattr(hosted.plugin, "start", None):
                await hosted.run(START_SECONDS, start, context)
        except PluginFault as fault:
            self._refuse(hosted.name, str(fault.__cause__ or "") or str(fault))
            return False
        return True

    async def await_devices(self, hosted: HostedPlugin) -> bool:
        """Wait until a plugin in another process has said what its roles are, and register them."""
        await cast("ProcessPlugin", hosted.plugin).has_roles.wait()
        try:
            self.registry.add_devices(hosted)
        except ContractError as error:
            self._refuse(hosted.name, str(error))
            await self._stop(hosted.name)
            return False
        return True

    async def stop(self) -> None:
        await asyncio.gather(*map(self._stop, list(self._started)))

    async def _stop(self, name: str) -> None:
        if (hosted := self._started.pop(name, None)) and (method := getattr(hosted.plugin, "stop", None)):
            with contextlib.suppress(PluginFault):
                await hosted.run(STOP_SECONDS, method)

    def problem(self, name: str) -> str | None:
        hosted = self.registry.plugins.get(name)
        running = hosted.health or next(iter(hosted.faults.values()), None) if hosted else None
        return self.refused.get(name) or running

    def _refuse(self, name: str, why: str) -> None:
        self.refused[name] = why
        self.on_change()
        self._journal.say(EntryKind.NOTE, f"The plugin {name} is not running: {why}")

    def _report(self, hosted: HostedPlugin, problem: str | None) -> None:
        if problem != hosted.health or not hosted.has_reported:
            hosted.has_reported = True
            self.on_change()
        if problem != hosted.health:
            hosted.health = problem
            self._note(hosted.name, problem or "working again")

    def _note(self, name: str, text: str) -> None:
        hour = self._clock.now() // 3600
        counted, count = self._notes.get(name, (hour, 0))
        count = count + 1 if counted == hour else 1
        self._notes[name] = hour, count
        if count <= MAX_NOTES_PER_HOUR:
            last = " (no more of its notes are kept this hour)" if count == MAX_NOTES_PER_HOUR else ""
            self._journal.say(EntryKind.NOTE, f"{name}: {text}{last}")


def _checked(installed: InstalledPlugin) -> Any:
    if installed.manifest is None:
        raise ContractError(installed.fault)
    plugin = installed.load()
    if not installed.manifest.process:  # a plugin with a process of its own is checked there
        require_conformance(plugin, installed.manifest)
    return plugin
