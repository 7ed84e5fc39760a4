"""The mode, and the pause of everyday goals."""

from engine_sdk import AutonomyModeV1
from hub.actors import OWNER, Actor
from hub.authority.modes import Pause
from hub.control.hub import Hub
from hub.control.results.system import ModeChange, ModeInfo
from hub.errors import Cause, Refusal
from hub.words import duration as in_words
from hub.words import listing, parse_duration

RUNS_END_WITHIN = 15.0


def summary(hub: Hub) -> ModeInfo:
    mode = hub.modes.mode
    until = mode.pause.until if mode.pause else None
    return {
        "mode": mode.name,
        "paused": mode.pause is not None,
        "paused_until": hub.moment(round(hub.clock.wall_at(until))) if until else None,
        "protection_off": hub.heart.protection_off(),
    }


async def mode(hub: Hub, name: AutonomyModeV1 | None = None, *, actor: Actor = OWNER) -> ModeChange:
    """`paused` starts nothing, and ends the runs that the hub began. `observe` begins once those have ended."""
    left = await _end_runs(hub, actor) if name is AutonomyModeV1.OBSERVE and hub.modes.mode.name is not name else []
    if name:
        await _choose(hub, name, actor)
    return {**summary(hub), "left_running": left}


async def pause(hub: Hub, duration: str | None = None, *, actor: Actor = OWNER) -> ModeInfo:
    """Stop everyday goals, for a duration such as 2h or until they are resumed. What protects the house goes on."""
    try:
        seconds = None if duration is None else parse_duration(duration)
    except ValueError as error:
        raise Refusal(Cause.INVALID_VALUE, str(error).replace(" in quotes", "")) from None
    if seconds is not None and seconds < 1:
        raise Refusal(Cause.INVALID_VALUE, "a pause lasts at least a second")
    if hub.modes.set_pause(Pause(seconds and hub.clock.now() + seconds)):
        hub.journal.did(actor, f"paused everyday goals{f' for {in_words(seconds)}' if seconds else ''}")
        await hub.store.save()
    return summary(hub)


async def resume(hub: Hub, *, actor: Actor = OWNER) -> ModeInfo:
    """End the pause of everyday goals. It does not change the mode."""
    if hub.modes.set_pause(None):
        hub.journal.did(actor, "resumed everyday goals")
        await hub.store.save()
    return summary(hub)


async def _choose(hub: Hub, name: AutonomyModeV1, actor: Actor) -> None:
    if hub.modes.choose(name):
        off = [] if hub.modes.mode.dispatches else hub.heart.protection_off()
        hub.journal.did(actor, f"set the mode to {name}{f', in which {listing(off, 10)} cannot act' if off else ''}")
        await hub.store.save()


async def _end_runs(hub: Hub, actor: Actor) -> list[str]:
    """End all runs by way of the mode `paused`. If the hub was paused already, return the devices that still run."""
    running = [id for id, device in hub.commands.devices.items() if device.run]
    if not running:
        return []
    insists = hub.modes.mode.name is AutonomyModeV1.PAUSED
    await _choose(hub, AutonomyModeV1.PAUSED, actor)
    epoch = hub.modes.mode.epoch
    hub.commands.end_runs(None, running, "the hub is to observe only")
    left = [hub.layout.name(id) for id in await hub.commands.runs_ended(RUNS_END_WITHIN)]
    if hub.modes.mode.epoch != epoch:
        raise Refusal(Cause.CONFLICT, f"the mode was set to {hub.modes.mode.name} meanwhile")
    if left and not insists:
        still = f"the hub could not stop {listing(left)}, so it is in the mode paused and keeps trying"
        raise Refusal(Cause.NO_ANSWER, f"{still}; choose observe again to leave that as it is")
    return left
