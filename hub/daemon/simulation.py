"""One day of the simulated house against the owner's goal files, on virtual time."""

import asyncio
import tempfile
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import date, datetime, time, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

from hub.clock.machine import VirtualMachine
from hub.clock.virtual import VirtualLoop
from hub.control.authoring.setup import setup
from hub.control.goals.alerts import recipients
from hub.control.hub import Json
from hub.control.records.log import MAX_ENTRIES, log
from hub.control.results.records import LogEntry
from hub.control.system.state import status
from hub.daemon.assembly import open_hub
from hub.errors import Refusal
from hub.plugins.catalog import installed_plugins
from hub.settings import Settings
from hub.store.chain import EntryKind
from hub.world.names import plugin_reading

_PLUGINS = ("context", "energy", "home", "simulator")  # none that could reach anything real


def simulate(settings: Settings, files: Mapping[str, str], day: date | None, seed: int) -> Json:
    """Play one day of the goals in the simulated house.

    Of the settings it takes only `[home]`, `[devices]`, `[energy]` and the names of those who can get messages.
    """
    zone = ZoneInfo(settings.home.timezone)
    start = datetime.combine(day or datetime.now(zone).date(), time(), zone)
    home = settings.home.model_copy(update={"trust_clock": True})
    if home.latitude is None:
        meridian = (start.utcoffset() or timedelta()) / timedelta(minutes=4)
        home = home.model_copy(update={"latitude": 50, "longitude": (meridian + 180) % 360 - 180})
    energy = dict(settings.plugins.get("energy", {}))
    if isinstance(prices := energy.get("file"), str):  # the day is played in another directory
        energy["file"] = str(Path(settings.file.name).parent / prices)
    plugins = {"simulator": {"story": "day", "seed": seed}, "energy": energy}
    people = [name for names in recipients(installed_plugins(), settings).values() for name in names]
    settings = replace(settings, home=home, plugins=plugins)
    with (
        tempfile.TemporaryDirectory(prefix="engine-day-") as folder,
        asyncio.Runner(loop_factory=VirtualLoop) as runner,
    ):
        return runner.run(_play(Path(folder), settings, files, start, people))


async def _play(
    directory: Path, settings: Settings, files: Mapping[str, str], start: datetime, people: Sequence[str]
) -> Json:
    """`people` are those with a topic of their own, whom a goal may name in `to`."""
    installed = installed_plugins()
    catalog = {name: plugin for name, plugin in installed.items() if name in _PLUGINS}
    machine = VirtualMachine(start.timestamp())
    async with open_hub(directory, settings, machine, catalog, with_model=False, other_recipients=people) as hub:
        await asyncio.sleep(1)
        hub.people.asks_the_lan = False
        hub.layout.plugins = tuple(installed)
        for name in installed.keys() - catalog.keys():  # so that a goal may name `hub.mqtt.available`
            hub.feed.set_flag(plugin_reading(name), True)
        try:
            warnings = (await setup(hub, files, activate=True))["warnings"]
        except Refusal as refusal:
            names = ", ".join(sorted(hub.layout.names.of(id) for id in hub.layout.residents))
            hint = f"the simulated house has its own devices, in the areas {names}"
            raise Refusal(refusal.cause, *refusal.details, hint) from None
        await asyncio.wait([hub.crashed], timeout=(start + timedelta(days=1)).timestamp() - hub.clock.wall() - 1)
        if hub.crashed.done():
            hub.crashed.result()
        entries: list[LogEntry] = []
        while page := (await log(hub, MAX_ENTRIES, after=entries[-1]["sequence"] if entries else 0))["entries"]:
            entries += page
        sent = Counter(entry["goal"] for entry in entries if entry["kind"] == EntryKind.INTENT)
        at_midnight = await status(hub)
        goals = [goal | {"commands": sent[goal["id"]]} for goal in at_midnight["goals"]]
        warnings += at_midnight["problems"]
        return {"date": start.date().isoformat(), "warnings": warnings, "timeline": entries, "goals": goals}
