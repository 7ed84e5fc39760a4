"""Gathers what a sentence about a goal needs. It runs when one is shown or sent, and never as part of a plain step."""

from collections.abc import Callable
from dataclasses import replace

from engine_sdk import DesiredEffectV1, GoalSpecV2, ReadingKey
from hub.commands.machine import Phase
from hub.goals.evaluation import Evaluation
from hub.heart.evidence import lacking, missing_inputs, unknown_in
from hub.heart.record import GoalRecord
from hub.heart.silence import silence_in
from hub.heart.situation import GoalSituation
from hub.heart.status import GoalStatus, Status
from hub.reasons import Reason
from hub.sentences.labels import Labels
from hub.sentences.statuses import GoalExplanation
from hub.world.setters import VALUE, as_read


def labels_of(situation: GoalSituation) -> Labels:
    return Labels(situation.layout, situation.activation.names)


def explanation_of(
    status: GoalStatus, record: GoalRecord, situation: GoalSituation, time_of: Callable[[float], str] | None = None
) -> GoalExplanation:
    """Collect what is known of a goal for its sentence. Without `time_of`, which words an instant, it names no time."""
    goal = situation.activation.goal
    guard = record.guard
    now = situation.snapshot.now
    evaluation = Evaluation(situation.snapshot, record.timers)
    in_force = goal.otherwise if guard.stopped or not guard.on else None if guard.achieved else goal.effect
    effect = effect_named(goal, status.reason) or in_force
    lingers_until = guard.fell_at + goal.linger if guard.on and guard.fell_at is not None else now
    met = status.status is Status.MONITORING and status.code is not Reason.FIRED
    return GoalExplanation(
        labels_of(situation),
        goal,
        status.code,
        met=met,
        effect=effect,
        value_of=evaluation.value,
        entity_id=status.entity_id,
        parameters=next((claim.parameters for claim in record.claims if claim.entity_id == status.entity_id), {}),
        detail=status.detail,
        remark=status.remark,
        until=time_of(status.until) if time_of and status.until else "",
        brought_about=met and effect is not None and _has_brought_about(effect, record, situation),
        latched=guard.latched,
        lingers_until=time_of(lingers_until) if time_of and lingers_until > now else "",
        unknown=_unknown(status.code, effect, evaluation, situation),
    )


def in_passing(explanation: GoalExplanation) -> GoalExplanation:
    """Return the explanation without its guard, for a message.

    A message leaves the house, so it must not tell what the guard reads, such as who is at home.
    """
    return replace(
        explanation, goal=explanation.goal and replace(explanation.goal, when=None, start_if=None, until=None)
    )


def effect_named(goal: GoalSpecV2, reason: str) -> DesiredEffectV1 | None:
    """The effect of which a status's `reason` says that it holds, or that it does not."""
    starts = ((effect, effect.condition.text) for effect in goal.effects())
    return next(
        (effect for effect, text in starts if reason.startswith((f"{text} holds", f"{text} does not hold"))), None
    )


def _has_brought_about(effect: DesiredEffectV1, record: GoalRecord, situation: GoalSituation) -> bool:
    """Whether the last thing to move a device that it reads was its own command. A room may get warm by itself."""
    read = {*effect.condition.reads(), *(id for id, _ in effect.condition.reads())}
    return any(
        last.actor == situation.actor
        and last.phase in (Phase.DONE, Phase.SETTLING, Phase.SENT)
        and last.sent_at >= max(record.guard.since, device.moved_by_hand_at or 0)
        for id in effect.entity_ids
        if (id in read or as_read((id, VALUE)) in read) and (device := situation.devices.get(id))
        for last in device.sent()[-1:]
    )


def _unknown(
    code: Reason, effect: DesiredEffectV1 | None, evaluation: Evaluation, situation: GoalSituation
) -> list[ReadingKey]:
    goal = situation.activation.goal
    if code is Reason.SENSOR_SILENT and effect:
        return list(silence_in(situation, effect).readings)
    missing = [key for key in missing_inputs(situation) if key not in situation.traits.optional]
    if code is not Reason.NO_EVIDENCE or goal.planned:
        return missing if code in (Reason.MET, Reason.NO_EVIDENCE) else []
    keys = unknown_in(evaluation, goal.when, goal.start_if, goal.until)
    keys = keys or [*lacking(situation, evaluation, effect), *unknown_in(evaluation, goal.within)]
    # An area's reading is unknown for want of its sensors, and those are what someone can go and look at.
    derived = any(key not in situation.inputs for key in keys)
    return missing if derived and missing else keys
