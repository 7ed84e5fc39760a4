"""A command in two legs, for a device such as a venetian blind, whose tilt would end its travel. Pure."""

from engine_sdk import Handling, WorldSnapshotV2
from hub.commands.already_so import is_so
from hub.commands.attribution import AFTERMATH, is_busy, is_near
from hub.commands.command import Command, Parameters
from hub.commands.device import DeviceState
from hub.commands.machine import OPEN, Landing

LOOK_AGAIN = 0.5  # seconds, while the second leg waits


def legs_of(command: Command, handling: Handling) -> tuple[Command, Command] | None:
    """The travel, and what has to wait for it. None for a command that can go as one."""
    parameters = command.parameters
    later = {name: parameters[name] for name in handling.after_travel if name in parameters}
    if not later or parameters.keys().isdisjoint((handling.travels, handling.position)):
        return None
    travel = {name: value for name, value in parameters.items() if name not in later}
    return command._replace(parameters=travel), command._replace(parameters=later)


def may_be_on_its_way(device: DeviceState, now: float) -> bool:
    """Return whether the device may still be travelling.

    One that said at once that it had arrived, and was never seen on its way, may only have echoed its target.
    """
    last = device.commands[-1] if device.commands else None
    if is_busy(device.activity) or (last and last.phase in OPEN):
        return True
    if last is None or last.answered_at is None or last.moved_at is not None:
        return False
    return last.answered_at - last.sent_at <= AFTERMATH and now < last.sent_at + last.traits.travel


def has_arrived(
    travel: Command, later: Command, handling: Handling, device: DeviceState, snapshot: WorldSnapshotV2
) -> bool:
    sent = device.sent()
    last = sent[-1] if sent else None
    began_later = last is not None and last.parameters == later.parameters
    if not began_later and may_be_on_its_way(device, snapshot.now):
        return False
    if is_so(snapshot, travel.entity_id, travel.parameters, on_hearsay=True):
        return True
    # The second leg shifts the position a little. Travelling again for that would undo it, without end.
    landed_near = last is not None and last.parameters == travel.parameters and last.landing is Landing.NEAR
    return (began_later or landed_near) and _is_near(travel.entity_id, travel.parameters, handling, snapshot)


def _is_near(entity_id: str, travel: Parameters, handling: Handling, snapshot: WorldSnapshotV2) -> bool:
    spec = snapshot.spec(entity_id, handling.position)
    if spec is None:
        return False
    end = spec.maximum if travel.get(handling.travels) else spec.minimum
    return is_near(spec, snapshot.value(entity_id, handling.position), travel.get(handling.position, end))
