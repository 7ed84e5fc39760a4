"""Who is in charge of a device, how its last command stands, and handing it back to its goals."""

from enum import StrEnum, auto
from typing import NamedTuple

from hub.commands.machine import OUTGOING, CommandState, Phase
from hub.control.accounts.guests import find_own_device
from hub.control.hub import Hub
from hub.control.results.devices import HandedBack
from hub.control.rights import THE_OWNER, Account
from hub.errors import Cause, Refusal
from hub.heart.goal_index import ActiveGoal
from hub.heart.status import Status

SLOW_AFTER = 4.0
CONFIRMED_FOR = 3.0
FAILED_FOR = 600.0
_FAILED = (Phase.FAILED, Phase.JAMMED, Phase.STALLED, Phase.REVERSED)


class ControlState(StrEnum):
    KEPT = auto()
    HELD = auto()
    """A person has moved it, and its goals leave it alone."""
    TROUBLED = auto()
    """Its goal cannot keep it."""
    STANDING_BY = auto()
    """Its goal wants nothing of it now."""
    PAUSED = auto()


class WhoControls(NamedTuple):
    keeping: ControlState
    goal: str
    until: float | None = None


def who_controls(hub: Hub, entity_id: str) -> WhoControls | None:
    """Return which goal controls the entity and how, or None if no goal may move it."""
    goals = [hub.heart.goals[id] for id in hub.heart.movers(entity_id)]
    goals = [goal for goal in goals if not goal.status.status.final]
    acting = {goal.id: goal for goal in goals if _acts(hub, goal)}
    if not acting:
        return WhoControls(ControlState.PAUSED, goals[0].id) if goals else None
    holds = _holds(hub, entity_id, list(acting.values()))
    claims = [claim for claim in hub.commands.claims.on(entity_id) if claim.goal_id in acting.keys() - holds.keys()]
    if claims:
        goal = acting[max(claims, key=lambda claim: claim.rank).goal_id]
        return WhoControls(ControlState.TROUBLED if _fails(goal, entity_id) else ControlState.KEPT, goal.id)
    if holds:
        first = min(holds, key=holds.__getitem__)
        return WhoControls(ControlState.HELD, first, holds[first])
    goal = next(iter(acting.values()))
    return WhoControls(ControlState.TROUBLED if _fails(goal, entity_id) else ControlState.STANDING_BY, goal.id)


def _acts(hub: Hub, goal: ActiveGoal) -> bool:
    mode = hub.modes.mode
    return mode.dispatches and not goal.activation.paused and (mode.pause is None or goal.protection.protects)


def _fails(goal: ActiveGoal, entity_id: str) -> bool:
    status = goal.status
    return status.status in (Status.DEGRADED, Status.UNCERTAIN) and status.entity_id in (None, entity_id)


def _holds(hub: Hub, entity_id: str, goals: list[ActiveGoal]) -> dict[str, float]:
    device = hub.commands.devices.get(entity_id)
    if device is None or device.moved_by_hand_at is None:
        return {}
    return {goal.id: until for goal in goals if (until := hub.heart.holds(goal).get(entity_id))}


class CommandProgress(StrEnum):
    """The worst first."""

    FAILED = auto()
    NO_ANSWER = auto()
    SENDING = auto()
    MOVING = auto()
    UNCONFIRMED = auto()
    CONFIRMED = auto()


def progress_of(hub: Hub, entity_id: str) -> tuple[CommandProgress, CommandState] | None:
    """How the entity's last command stands, for as long as that is news."""
    device = hub.commands.devices.get(entity_id)
    if device is None or not device.commands:
        return None
    state = device.commands[-1]
    now = hub.clock.now()
    age = now - state.last_sign_at
    if state.phase in (Phase.SUPERSEDED, Phase.OVERRULED, Phase.NOT_SENT):
        return None
    if state.phase in (Phase.TRAVELLING, Phase.STOPPING, Phase.RUNNING):
        return CommandProgress.MOVING, state
    if state.phase not in _FAILED and (state.answered_at is not None or state.phase is Phase.DONE):
        return (CommandProgress.CONFIRMED, state) if age < CONFIRMED_FOR else None
    if state.phase in OUTGOING or state.phase is Phase.SENT:
        slow = state.tries > 1 or age > SLOW_AFTER + state.traits.travel
        if slow and state.phase is Phase.SENT and _is_as_asked(hub, entity_id, state):  # only by an echo
            return CommandProgress.UNCONFIRMED, state
        return CommandProgress.NO_ANSWER if slow else CommandProgress.SENDING, state
    if state.phase in _FAILED or (state.traits.answers and not _is_as_asked(hub, entity_id, state)):
        overtaken = (device.moved_by_hand_at or 0) > state.last_sign_at + 1 or _is_as_asked(hub, entity_id, state)
        failure = CommandProgress.FAILED if state.phase in _FAILED else CommandProgress.NO_ANSWER
        return (failure, state) if age < FAILED_FOR and not overtaken else None
    return (CommandProgress.UNCONFIRMED, state) if age < 5 * CONFIRMED_FOR else None


def _is_as_asked(hub: Hub, entity_id: str, state: CommandState) -> bool:
    now = hub.clock.now()
    for name, wanted in state.parameters.items():
        spec = hub.world.spec((entity_id, name))
        if spec is None or not spec.same(hub.world.read((entity_id, name), now).value, wanted):
            return False
    return True


async def hand_back(hub: Hub, name: str, *, account: Account = THE_OWNER) -> HandedBack:
    """End a person's hold on one device, so that its goals keep it again. Their other holds and latches stay."""
    device = find_own_device(hub, name, account)
    held = [
        part.id
        for part in hub.layout.parts(device)
        if _holds(hub, part.id, [hub.heart.goals[id] for id in hub.heart.movers(part.id)])
    ]
    for entity_id in held:
        if objection := account.objection_to_effects(hub, entity_id, hub.layout.label(entity_id)):
            raise Refusal(Cause.NOT_PERMITTED, objection)
    if not all(map(hub.commands.may_end_hold, held)):
        raise Refusal(Cause.CONFLICT, f"{hub.layout.called(device)} may still be moving; try again when it is at rest")
    for entity_id in held:
        hub.commands.end_hold(entity_id)
        hub.journal.did(account.actor, f"handed {hub.layout.called(entity_id)} back to its goals", entity=entity_id)
    await hub.store.save()
    return {"device": hub.layout.names.of(device), "was_held": bool(held)}
