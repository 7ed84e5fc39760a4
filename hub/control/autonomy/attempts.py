"""Commands whose outcome is still open."""

from engine_sdk import AttemptState
from hub.actors import OWNER, Actor
from hub.commands.entries import attempt_state
from hub.commands.machine import CommandState, Phase
from hub.control.autonomy.enrollments import find
from hub.control.hub import Hub
from hub.control.results.devices import AttemptInfo, AttemptList
from hub.errors import Cause, Refusal
from hub.words import phrase

MAX_REASON = 500


async def attempts(hub: Hub) -> AttemptList:
    return {"attempts": [_shown(hub, *attempt) for attempt in hub.commands.open_attempts().values()]}


async def close(hub: Hub, id: str, reason: str = "", *, actor: Actor = OWNER) -> AttemptInfo:
    """Free the device from an attempt that no evidence settles. That is not a success, and nothing is sent again."""
    entity_id, state = find(hub.commands.open_attempts(), id, "open attempt")
    if state.phase is not Phase.IN_DOUBT:
        raise Refusal(Cause.CONFLICT, f"the attempt {id} is under way, and will end by itself")
    hub.commands.close_attempt(state.id, f"{actor.label} closed it{': ' + reason[:MAX_REASON] if reason else ''}")
    hub.journal.did(actor, f"closed the attempt {id}", state.actor.goal_id, entity_id)
    await hub.store.save()
    return _shown(hub, entity_id, state) | {"state": AttemptState.CLOSED_UNKNOWN}


def _shown(hub: Hub, entity_id: str, state: CommandState) -> AttemptInfo:
    return {
        "id": state.id,
        "goal": state.actor.goal_id,
        "actor": str(state.actor),
        "state": attempt_state(state.phase),
        "text": f"set {hub.layout.called(entity_id)} to {phrase(state.parameters)}",
        "at": hub.moment(hub.clock.wall_at(state.sent_at)),
    }
