"""Whether the readings show that a device is already as a command asks. Pure."""

from engine_sdk import WorldSnapshotV2
from hub.commands import pacing
from hub.commands.command import Parameters
from hub.commands.device import DeviceState
from hub.commands.machine import Phase


def is_so(snapshot: WorldSnapshotV2, entity_id: str, parameters: Parameters, *, on_hearsay: bool = False) -> bool:
    """Whether the readings already show the parameters. With `on_hearsay`, an inferred reading counts too."""
    for name, wanted in parameters.items():
        spec = snapshot.spec(entity_id, name)
        seen = snapshot.observations.get((entity_id, name))
        value = (seen.value if on_hearsay else seen.evidence()) if seen else None
        if spec is None or value is None or not spec.same(value, wanted):
            return False
    return True


def may_have_left(device: DeviceState, snapshot: WorldSnapshotV2, entity_id: str, parameters: Parameters) -> bool:
    """Whether the readings that show the parameters are older than a contrary command, whose answer may be lost.

    A device need not answer a command that changes nothing, so the doubt ends after a few tries to put it right.
    """
    for state in device.unanswered():
        tried = state.parameters == parameters and state.tries >= pacing.MAX_FAILURES
        if tried or state.traits.once or not state.traits.idempotent:
            return False
        changed = any(state.before.get(name, value) != value for name, value in parameters.items())
        if state.parameters == parameters and changed:
            return False  # the readings have come to show them since they were last asked for
        if state.phase is Phase.RECORDING or not state.traits.answers:
            continue
        shared = state.parameters.keys() & parameters.keys()
        # `open` and `position` are two words for one travel.
        rewords = not shared and state.traits.travel and not is_so(snapshot, entity_id, state.parameters)
        if rewords or any(state.parameters[name] != parameters[name] for name in shared):
            seen = [snapshot.observations[entity_id, name] for name in shared or parameters]
            return any(
                observation.replayed or observation.observed_at < state.sent_at + pacing.CROSSING
                for observation in seen
            )
    return False
