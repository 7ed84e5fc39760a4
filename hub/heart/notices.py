"""What the owner hears about a goal, and hears only once."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from engine_sdk import AutonomyModeV1, DesiredEffectV1, Milestone
from hub.commands.machine import Phase, wait_for_answer
from hub.goals.compiler import movable_ids
from hub.heart.alert_state import AlertNews
from hub.heart.explanations import explanation_of, in_passing, labels_of
from hub.heart.record import GoalRecord
from hub.heart.situation import GoalSituation
from hub.heart.status import GoalStatus, Status
from hub.heart.step import Decision
from hub.reasons import Reason
from hub.sentences.actions import action
from hub.sentences.language import all_of, say, sentence, span
from hub.sentences.statuses import GoalExplanation, aim, lacking, obstacle
from hub.words import DAY

_ALERT = "alert"
_OVERRAN = "overran"
_EXPIRING = "expiring"
_UNSTOPPED = "unstopped"
_PROMISED = "promised"  # an alert has gone out, and what it may claim has not come about yet
_GOING_WELL = (
    Reason.SENDING,
    Reason.TRAVELLING,
    Reason.UNDER_WAY,
    Reason.BUSY,
    Reason.WORKING,
    Reason.SPREADING,
    Reason.STARTING,
)
_TOLD_ELSEWHERE = (Reason.REVERSED, Reason.MANDATE_VOID, Reason.CIRCLE)


@dataclass(frozen=True, slots=True)
class Notice:
    milestone: Milestone
    text: str


def notices(before: GoalRecord, decision: Decision, situation: GoalSituation) -> list[Notice]:
    """Return what to tell the owner after this step. It updates the decision with that, and with the next look."""
    if _is_uneventful(decision, situation):
        return []
    told = set(decision.record.told)
    if situation.activation.paused:
        decision.record.told = tuple(sorted(told - {_ALERT, _PROMISED}))
        return []
    found = [
        *_troubles(told, decision, situation),
        *_unstopped(told, decision, situation),
        *_approvals(before, decision, situation),
        *_expiry(told, decision, situation),
    ]
    decision.record.told = tuple(sorted(told))
    return found


def _is_uneventful(decision: Decision, situation: GoalSituation) -> bool:
    activation = situation.activation
    record = decision.record
    troubled = decision.overran or any(
        obstacle.status is Status.DEGRADED for obstacle in (decision.status, *decision.obstacles)
    )
    return not (activation.mandate.valid_until or record.told or record.approvals or troubled)


def alert_news(before: GoalRecord, decision: Decision, situation: GoalSituation) -> AlertNews:
    """Work out what this step means for the alert of a goal that has one.

    Call it before `notices`. It updates the decision's record of what the owner was told.
    """
    if situation.activation.paused or decision.status.code is Reason.EXPIRED:
        return AlertNews(holds=False, watching=False)
    told = set(decision.record.told)
    guard = decision.record.guard
    fired, truth, corrects = _firing(told, before, decision, situation)
    decision.record.told = tuple(sorted(told))
    holds = _ALERT in told if _watches(situation) else guard.on and not guard.stopped
    settling = decision.status.code is Reason.STARTING
    if truth is None and holds and not settling:
        truth = _present_truth(decision, situation)
    return AlertNews(holds, fired, truth, corrects, settling, watching=not guard.stopped)


def _present_truth(decision: Decision, situation: GoalSituation) -> str:
    """Return how things stand, which a repeated alert and the list of alerts add to the owner's text."""
    effect = decision.effect if movable_ids(situation.activation.goal) else None
    if effect and (shortfall := _shortfall(decision)):
        return _not_brought_about(effect, shortfall, decision, situation)
    unsure = decision.status.status is Status.UNCERTAIN and decision.status.code not in _GOING_WELL
    if not unsure:
        return ""
    explanation = _account(decision.status, decision, situation)
    why = (
        lacking(explanation)
        if explanation.code is Reason.NO_EVIDENCE and explanation.unknown
        else obstacle(explanation)
    )
    return sentence(say("the hub cannot tell whether this is still so: {why}.", why=why))


def _account(status: GoalStatus, decision: Decision, situation: GoalSituation) -> GoalExplanation:
    return replace(in_passing(explanation_of(status, decision.record, situation)), effect=decision.effect)


def _not_brought_about(
    effect: DesiredEffectV1, obstacles: Sequence[GoalStatus], decision: Decision, situation: GoalSituation
) -> str:
    """Return the sentence that says why an effect has not come about. With no obstacles, time has run out."""
    if any(obstacle.code is Reason.OBSERVING for obstacle in obstacles):
        why = say("it only observes, and sends nothing")
    else:
        why = all_of([obstacle(_account(cause, decision, situation)) for cause in obstacles])
    clause = aim(_account(decision.status, decision, situation), effect)
    why = why or say("it was over before anything moved")
    return sentence(say("the hub has not brought about its aim that {clause}: {why}.", clause=clause, why=why))


def _firing(
    told: set[str], before: GoalRecord, decision: Decision, situation: GoalSituation
) -> tuple[bool, str | None, bool]:
    """Whether the alert fires, the truth that goes with it, and whether that corrects an earlier message."""
    goal = situation.activation.goal
    nothing = (False, None, False)
    if not _watches(situation):
        fires = decision.fired
    elif fires := decision.met is False and _ALERT not in told:
        told.add(_ALERT)
    elif decision.met or (decision.effect is None and not decision.record.guard.on):
        told.discard(_ALERT)
    if not (fires or _PROMISED in told):
        return nothing
    if not fires and decision.status.code is Reason.STARTING:
        return nothing
    effect = decision.effect if movable_ids(goal) else None
    shortfall = _shortfall(decision) if effect else None
    if not fires and goal.effect and effect is not goal.effect:
        told.discard(_PROMISED)
        if not (decision.record.guard.achieved or _has_acted(before, situation)):
            obstacles = [decision.status] if decision.record.guard.on else []
            return False, _not_brought_about(goal.effect, obstacles, decision, situation), True
        return nothing
    told.discard(_PROMISED)
    if effect and shortfall:
        # The owner's text may claim that the hub acts, so the truth goes with it, or after it.
        if not decision.met:
            told.add(effect.id)
        return fires, _not_brought_about(effect, shortfall, decision, situation), not fires
    if effect and effect is goal.effect and not decision.met:
        told.add(_PROMISED)
    return fires, "" if fires else None, False


def _shortfall(decision: Decision) -> list[GoalStatus]:
    """Return the statuses that keep what the goal wants from coming about."""
    statuses = decision.obstacles if decision.obstacles or decision.met else [decision.status]
    return [status for status in statuses if status.code not in _GOING_WELL]


def _has_acted(before: GoalRecord, situation: GoalSituation) -> bool:
    """Whether a device has taken up a command that the goal gave since its guard rose, or is about to."""
    devices = filter(None, map(situation.devices.get, movable_ids(situation.activation.goal)))
    now = situation.snapshot.now
    return any(
        command.answered_at is not None
        or command.moved_at is not None
        or not command.traits.answers
        or (command.tries == 1 and now < command.sent_at + wait_for_answer(command))
        for device in devices
        for command in device.sent()
        if command.actor == situation.actor and command.sent_at >= before.guard.since
        if command.phase is not Phase.RECORDING
    )


def _watches(situation: GoalSituation) -> bool:
    """Whether the alert is about the condition failing, and not about the guard firing."""
    goal = situation.activation.goal
    return goal.effect is not None and (goal.when is None or not movable_ids(goal))


def _troubles(told: set[str], decision: Decision, situation: GoalSituation) -> Iterator[Notice]:
    goal = situation.activation.goal
    effect = decision.effect
    status = decision.status
    if effect and decision.met and effect.id in told:
        told.remove(effect.id)
        yield Notice(Milestone.GOAL_RECOVERED, sentence(say("{goal} is met again.", goal=_title(situation))))
    alerted = _ALERT in told and not movable_ids(goal)
    trial = situation.mode is AutonomyModeV1.OBSERVE and movable_ids(goal)
    degraded = status.status is Status.DEGRADED and status.code not in _TOLD_ELSEWHERE
    if effect and degraded and effect.id not in told and not alerted and not trial:
        told.add(effect.id)
        explanation = _account(status, decision, situation)
        why = (
            explanation.labels.within(status.remark)
            if status.code is Reason.STUCK and status.remark
            else obstacle(explanation)
        )
        text = say("{goal} is not met: {why}.", goal=_title(situation), why=why)
        yield Notice(Milestone.GOAL_DEGRADED, sentence(text))
    wants_a_run = any(claim.needed and not claim.rests for claim in decision.record.claims)
    if (overran := decision.overran) and _OVERRAN not in told and not decision.fired:
        told.add(_OVERRAN)
        limit = span(situation.layout.settings(situation.snapshot.entities[overran]).max_on or 0)
        text = say(
            "{goal} is not getting there: {device} ran for its limit of {limit}.",
            goal=_title(situation),
            device=labels_of(situation).thing(overran),
            limit=limit,
        )
        yield Notice(Milestone.WARNING, sentence(text))
    elif not (overran or wants_a_run or status.status is Status.UNCERTAIN):
        told.discard(_OVERRAN)


def _unstopped(told: set[str], decision: Decision, situation: GoalSituation) -> Iterator[Notice]:
    """Yield a warning for a run that will not stop, if the goal's own status would not tell anyone."""
    running = [
        obstacle
        for obstacle in decision.obstacles
        if (device := situation.devices.get(obstacle.entity_id or "")) and device.run
    ]
    failed = next((effect_status for effect_status in running if effect_status.status is Status.DEGRADED), None)
    if not running:
        told.discard(_UNSTOPPED)
    elif failed and _UNSTOPPED not in told and (decision.met or decision.effect is None):
        told.add(_UNSTOPPED)
        name = situation.name(failed.entity_id or "")
        yield Notice(Milestone.WARNING, f"The hub started {name}, and it may still be running: {failed.reason}.")


def _approvals(before: GoalRecord, decision: Decision, situation: GoalSituation) -> Iterator[Notice]:
    for entity_id, approval in decision.record.approvals.items():
        if approval.answer == "pending" and before.approvals.get(entity_id) != approval:
            text = say(
                "{goal} asks to {action}. Its approval has the id {id}.",
                goal=_title(situation),
                action=action(labels_of(situation), entity_id, approval.parameters),
                id=approval.id,
            )
            yield Notice(Milestone.APPROVAL_PENDING, sentence(text))


def _expiry(told: set[str], decision: Decision, situation: GoalSituation) -> Iterator[Notice]:
    activation = situation.activation
    snapshot = situation.snapshot
    ends = activation.mandate.valid_until
    if ends is None or activation.mandate.revoked or _EXPIRING in told or not situation.clock_trusted:
        return
    left = ends - snapshot.wall
    notice = min(DAY, (ends - activation.activated_at) / 4)
    if left > notice:
        decision.again_at = min(decision.again_at, snapshot.now + left - notice)
    elif left <= 0 or not decision.status.status.final:
        told.add(_EXPIRING)
        if left > 0:
            text = say("the permission of {goal} ends in {span}.", goal=_title(situation), span=span(math.ceil(left)))
        else:
            text = say("the permission of {goal} has ended.", goal=_title(situation))
        yield Notice(Milestone.MANDATE_EXPIRING, sentence(text))


def _title(situation: GoalSituation) -> str:
    return labels_of(situation).goal(situation.activation.goal.id)
