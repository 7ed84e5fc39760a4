"""The hub as a whole: its status and its clock."""

from collections.abc import Callable, Iterable, Iterator, Mapping

from engine_sdk import AutonomyModeV1
from hub.actors import OWNER, Actor, ActorKind
from hub.authority.modes import Pause
from hub.control import alerts, modes, sentences
from hub.control.goals import state_of
from hub.control.hub import Hub
from hub.control.moments import parse_setting_of_clock
from hub.control.offers import offers
from hub.control.results.system import ClockInfo, HubState
from hub.errors import Cause, Refusal
from hub.words import slug, suggestion
from hub.world.layout import MAX_ENTITIES


async def status(hub: Hub, in_words: bool = True) -> HubState:
    """Without `in_words`, each goal's `title` and `sentence` are left out, which is quicker."""
    goals = [state_of(hub, kept) for _, kept in sorted(hub.heart.goals.items())]
    if in_words:
        await sentences.for_each(hub, goals)
    return {
        **modes.summary(hub),
        "goals": goals,
        **await alerts.alerts(hub),
        "problems": list(problems(hub)),
        "offers": list(offers(hub)),
    }


def problems(hub: Hub) -> Iterator[str]:
    """What is wrong with the hub itself, as against a goal."""
    if hub.store.fault:
        yield f"The store cannot be written, so ordinary commands are not sent: {hub.store.fault}"
    for goal in (each for each in hub.heart.goals.values() if each.mandate_fault):
        yield f"The goal {goal.id} cannot act: {goal.mandate_fault}."
    if not hub.clock.trusted():
        yield "The clock is not set, so times of day are unknown. Connect the hub, or use engine clock."
    for name in hub.host.catalog:
        if problem := hub.host.problem(name):
            yield f"{name}: {problem}"
    if len(hub.layout.entities) >= MAX_ENTITIES:
        yield f"The hub has its limit of {MAX_ENTITIES} entities, and leaves out any more."
    for name in hub.layout.names.unmatched_settings():
        yield f"engine.toml has [devices.{name}], but no device has had that name, so its settings bind nothing."
    yield from _unmatched_roles(hub)
    for name in hub.layout.names.withheld_names():
        yield f"engine.toml gives a device the name {name}, which is taken, so the device keeps its own."


def _unmatched_roles(hub: Hub) -> Iterator[str]:
    for name, table in hub.settings.devices.items():
        parts = hub.layout.part_names(hub.layout.names.find(name) or "") if table.roles else {}
        for part in (part for part in table.roles if parts and part not in parts):
            yield f"engine.toml gives {name}.{part} a role, but there is no such part{suggestion(part, parts)}."


async def clock(hub: Hub, time: str | None = None, *, actor: Actor = OWNER) -> ClockInfo:
    if time is not None:
        if hub.settings.home.trust_clock or hub.clock.machine.synchronized():
            raise Refusal(Cause.CONFLICT, "the hub follows the machine's clock; set that one")
        hub.clock.set_wall(parse_setting_of_clock(time, hub.clock.zone))
        hub.upkeep.check_clock()
        hub.journal.did(actor, "set the clock")
        await hub.store.save()
    return {"time": hub.moment(hub.clock.wall()), "timezone": hub.clock.zone.key, "trusted": hub.clock.trusted()}


class StatusForPlugins:
    """The `HubStatus` that plugins are lent."""

    def __init__(self, hub: Hub, plugin: str) -> None:
        self._hub = hub
        self._heart = hub.heart
        self._actor = Actor(ActorKind.PLUGIN, f"{plugin} plugin")

    def goals(self) -> Mapping[str, tuple[str, str]]:
        shown = ((id, self._hub.shown(kept.status)) for id, kept in self._heart.goals.items())
        return {id: (each["status"], each["reason"]) for id, each in shown}

    def mode(self) -> AutonomyModeV1:
        return self._hub.modes.mode.name

    def paused(self) -> bool:
        return self._hub.modes.mode.paused

    def goes_by(self, device_id: str, names: Iterable[str]) -> bool:
        layout = self._hub.layout
        placed, meant = layout.devices.get(device_id), {layout.names.find(slug(each)) for each in names}
        return placed is not None and not meant.isdisjoint({device_id, placed.area or device_id})

    def subscribe(self, changed: Callable[[str | None], None]) -> Callable[[], None]:
        self._heart.listeners.append(changed)
        return lambda: self._heart.listeners.remove(changed)

    async def set_paused(self, paused: bool) -> None:
        pause = self._hub.modes.mode.pause
        if (pause is None or pause.by_plugin) and self._hub.modes.set_pause(Pause(by_plugin=True) if paused else None):
            self._hub.journal.did(self._actor, f"{'paused' if paused else 'resumed'} everyday goals")
            await self._hub.store.commit(sync=True)
