"""The hub as a whole: its status and its clock."""

from collections.abc import Iterator

from hub.actors import OWNER, Actor
from hub.control.authoring.offers import offers
from hub.control.goals import alerts, modes, sentences
from hub.control.goals.goals import state_of
from hub.control.hub import Hub
from hub.control.moments import parse_setting_of_clock
from hub.control.results.system import ClockInfo, HubState
from hub.errors import Cause, Refusal
from hub.words import suggestion
from hub.world.layout import MAX_ENTITIES


async def status(hub: Hub, in_words: bool = True) -> HubState:
    """Show the hub's state. Without `in_words`, each goal's `title` and `sentence` are left out, which is quicker."""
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
    for goal in (goal for goal in hub.heart.goals.values() if goal.mandate_fault):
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
