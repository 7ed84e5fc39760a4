"""A plugin's command for a part that it may command, given as a person's."""

from collections.abc import Mapping

from engine_sdk import Value
from engine_sdk.house import HOUSE_VALUE, SCENE, CommandOutcome, CommandStatus, HousePart
from hub.commands.command import Command, CommandCause
from hub.commands.device import DeviceState
from hub.control.devices.commands import attempt, travels
from hub.control.devices.parameters import accepted
from hub.control.household.scenes import set_scene
from hub.control.household.values import set_value
from hub.control.hub import Hub
from hub.control.results.devices import CommandResult
from hub.control.rights import Account
from hub.errors import Cause, Refusal
from hub.words import listing
from hub.world.setters import SETTER, VALUE
from hub.world.world import Reading


async def command_part(hub: Hub, account: Account, part: HousePart, parameters: Mapping[str, Value]) -> CommandOutcome:
    try:
        if parameters.keys() - part.parameters.keys() or None in parameters.values():
            takes = listing(sorted(part.parameters), 20) or "no parameter"
            raise Refusal(Cause.INVALID_VALUE, f"{part.label} takes {takes}")
        if part.kind == SCENE and part.device_id is None:
            return await _set_scene(hub, account, part)
        if part.kind == HOUSE_VALUE and part.device_id is None:
            return await _set_value(hub, account, part, parameters.get(VALUE))
        return await _set_device(hub, account, part, dict(parameters))
    except Refusal as refusal:
        status = CommandStatus.FAILED if refusal.cause is Cause.NO_ANSWER else CommandStatus.REFUSED
        return CommandOutcome(status, "; ".join(refusal.details))


async def _set_device(hub: Hub, account: Account, part: HousePart, parameters: dict[str, Value]) -> CommandOutcome:
    entity = hub.layout.entities[part.id]
    actor = account.actor
    fitting = (
        capability
        for capability in hub.registry.capabilities(entity)
        if parameters.keys() <= accepted(entity, capability).keys()
    )
    capability = next(fitting, None)
    fade = parameters.pop(hub.commands.handling(entity).fade_parameter, None)
    if not (capability and parameters) or not isinstance(fade, int | float | None):
        raise Refusal(Cause.INVALID_VALUE, f"that is no command for {part.label}")
    cause = CommandCause(f"{actor.label} asked for it")
    command = Command(actor, part.id, parameters, cause, capability.spec.family, fade=fade)
    was_so = _rests_as_asked(hub, command)
    result = await attempt(hub, command, account)
    if isinstance(result, Refusal):
        raise result
    if result["result"] == "unknown" and was_so and hub.commands.is_so(command):  # many report only what changes
        return CommandOutcome(CommandStatus.CONFIRMED, f"{part.label} was so already, by its own last report.")
    return CommandOutcome(_status(result, _is_travelling(hub, part.id)), result["text"])


def _rests_as_asked(hub: Hub, command: Command) -> bool:
    """Return whether the device itself says that it is as asked.

    That is never so while a command for something else is unanswered, as that may have moved it unseen.
    """
    device = hub.commands.devices.get(command.entity_id) or DeviceState()
    others = (command._replace(parameters=sent.parameters) for sent in device.unanswered())
    readings = (hub.world.reading((command.entity_id, name)) for name in command.parameters)
    is_own_word = all(reading and not _may_be_an_echo(reading, device) for reading in readings)
    return is_own_word and all(map(hub.commands.is_so, (command, *others)))


def _may_be_an_echo(reading: Reading, device: DeviceState) -> bool:
    """What came from a cache counts only if it was the first value, and was there before any command."""
    is_first = reading.previous is None or reading.previous.value is None
    came_later = any(sent.sent_at <= reading.changed_at for sent in device.sent())
    return reading.latest.replayed and (came_later or not is_first)


async def _set_scene(hub: Hub, account: Account, part: HousePart) -> CommandOutcome:
    """Set a scene. Its outcome is that of the device that fared worst."""
    name = part.id.partition(":")[2]
    movable = hub.scenes.scenes[name].movable
    results = (await set_scene(hub, name, account=account))["results"]
    travelling = {hub.layout.name(id) for id in movable if _is_travelling(hub, id)}
    statuses = (_status(result, result["device"] in travelling) for result in results)
    worst = max(statuses, key=list(CommandStatus).index, default=CommandStatus.CONFIRMED)
    return CommandOutcome(worst, " ".join(result["text"] for result in results))


async def _set_value(hub: Hub, account: Account, part: HousePart, value: Value) -> CommandOutcome:
    if value is None:
        raise Refusal(Cause.INVALID_VALUE, f"say what to set {part.label} to")
    await set_value(hub, part.id.removeprefix(SETTER), value, account=account)
    return CommandOutcome(CommandStatus.CONFIRMED, f"{part.label} is set.")


def _is_travelling(hub: Hub, entity_id: str) -> bool:
    """A relay that says nothing also has a command that is still open, but it is not on its way."""
    entity = hub.layout.entities.get(entity_id)
    return entity is not None and bool(hub.commands.handling(entity).travels) and travels(hub, entity_id)


def _status(result: CommandResult, is_travelling: bool) -> CommandStatus:
    if result["result"] == "unknown":
        return CommandStatus.UNDER_WAY if is_travelling else CommandStatus.UNCONFIRMED
    return CommandStatus.CONFIRMED if result["result"] == "reported" else CommandStatus.FAILED
