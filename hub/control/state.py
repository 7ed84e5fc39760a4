"""The hub as a whole: its status, mode, flags and clock."""

from collections.abc import Callable, Iterable, Iterator, Mapping

from engine_sdk import AutonomyModeV1
from hub.control.hub import Hub, Json
from hub.control.moments import parse_setting_of_clock
from hub.errors import Cause, Refusal
from hub.store.chain import Kind
from hub.words import slug, spell
from hub.world.layout import MAX_ENTITIES
from hub.world.names import HOUSE

FLAG = "flag"
MAX_FLAGS = 500


async def status(hub: Hub) -> Json:
    goals = [{"id": id, **hub.shown(kept.standing)} for id, kept in sorted(hub.heart.goals.items())]
    return {"mode": hub.heart.mode.name, "goals": goals, "problems": list(problems(hub))}


def problems(hub: Hub) -> Iterator[str]:
    """What is wrong with the hub itself, as against a goal."""
    if hub.store.fault:
        yield f"The store cannot be written, so ordinary commands are not sent: {hub.store.fault}"
    if not hub.clock.trusted():
        yield "The clock is not set, so times of day are unknown. Connect the hub, or use engine clock."
    for name in hub.host.catalog:
        if problem := hub.host.problem(name):
            yield f"{name}: {problem}"
    if len(hub.layout.entities) >= MAX_ENTITIES:
        yield f"The hub has its limit of {MAX_ENTITIES} entities, and leaves out any more."
    for name in hub.layout.names.unmatched_settings():
        yield f"engine.toml has [devices.{name}], but no device has had that name, so its settings bind nothing."
    for name in hub.layout.names.withheld_names():
        yield f"engine.toml gives a device the name {name}, which is taken, so the device keeps its own."


async def mode(hub: Hub, name: AutonomyModeV1 | None = None) -> Json:
    if name and (chosen := hub.heart.mode.chosen(name)) != hub.heart.mode:
        hub.heart.set_mode(chosen)
        hub.journal.say(Kind.OWNER, f"The owner set the mode to {name}.")
        await hub.store.save()
    return {"mode": hub.heart.mode.name}


async def flags(hub: Hub) -> Json:
    """Those that were ever set, and those that a goal reads."""
    read = (key for kept in hub.heart.goals.values() for key in kept.scope.inputs)
    known = {name: False for entity_id, name in read if entity_id == HOUSE} | hub.world.flags
    return {"flags": {name: known[name] for name in sorted(known) if name == slug(name)}}  # the rest are routines'


async def set_flag(hub: Hub, flag: str, value: bool) -> Json:
    name, known = slug(flag.lower().removeprefix("house.")), hub.world.flags
    if not name or name == "available":
        raise Refusal(Cause.INVALID_VALUE, f"{flag!r} cannot be the name of a flag")
    if name not in known and len(known) >= MAX_FLAGS:
        raise Refusal(Cause.INVALID_VALUE, f"a house has at most {MAX_FLAGS} flags")
    if known.get(name) != value:
        hub.heart.notice(hub.world.set_flag(name, value, hub.clock.now()))
        hub.store.put(FLAG, name, value)
        hub.journal.say(Kind.OWNER, f"The owner set house.{name} to {spell(value)}.", entity=HOUSE)
        await hub.store.save()
    return await flags(hub)


async def clock(hub: Hub, time: str | None = None) -> Json:
    if time is not None:
        if hub.settings.home.trust_clock or hub.clock.machine.synchronized():
            raise Refusal(Cause.CONFLICT, "the hub follows the machine's clock; set that one")
        hub.clock.set_wall(parse_setting_of_clock(time, hub.clock.zone))
        hub.upkeep.check_clock()
        hub.journal.say(Kind.OWNER, "The owner set the clock.")
        await hub.store.save()
    return {"time": hub.moment(hub.clock.wall()), "timezone": hub.clock.zone.key, "trusted": hub.clock.trusted()}


class StatusForPlugins:
    """The `HubStatus` that plugins are lent."""

    def __init__(self, hub: Hub) -> None:
        self._hub, self._heart = hub, hub.heart

    def goals(self) -> Mapping[str, tuple[str, str]]:
        shown = ((id, self._hub.shown(kept.standing)) for id, kept in self._heart.goals.items())
        return {id: (each["status"], each["reason"]) for id, each in shown}

    def mode(self) -> AutonomyModeV1:
        return self._heart.mode.name

    def goes_by(self, device_id: str, names: Iterable[str]) -> bool:
        layout = self._hub.layout
        placed, meant = layout.devices.get(device_id), {layout.names.find(slug(each)) for each in names}
        return placed is not None and not meant.isdisjoint({device_id, placed.area or device_id})

    def subscribe(self, changed: Callable[[str | None], None]) -> Callable[[], None]:
        self._heart.listeners.append(changed)
        return lambda: self._heart.listeners.remove(changed)

    async def set_paused(self, paused: bool) -> None:
        if (chosen := self._heart.mode.paused_by_plugin(paused)) != self._heart.mode:
            self._heart.set_mode(chosen)
            self._hub.journal.say(Kind.OWNER, f"The pause switch set the mode to {chosen.name}.")
            await self._hub.store.commit(sync=True)
