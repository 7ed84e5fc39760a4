"""Goals in everyday words: as they stand now, and as the journal remembers them."""

import asyncio
import functools
import re
from collections.abc import Mapping, Sequence
from typing import Any

from engine_sdk import AVAILABLE, ConditionV1, EvidenceGrade, ObservationV1, Value, ValueKind, WorldSnapshotV2
from hub.actors import IN_PERSON
from hub.commands.attribution import Mover
from hub.control.hub import Hub
from hub.control.results.goals import GoalState, GoalWords
from hub.goals.evaluation import Evaluation
from hub.heart.explanations import effect_named, explanation_of
from hub.heart.goal_index import ActiveGoal
from hub.heart.record import GoalRecord
from hub.heart.status import GoalStatus, Status
from hub.reasons import Reason
from hub.sentences import language, statuses
from hub.sentences.actions import action
from hub.sentences.causes import ValueOf
from hub.sentences.labels import Labels, goal_title
from hub.sentences.language import plain, say, sentence, template
from hub.sentences.states import label_of, with_its_name
from hub.sentences.statuses import GoalExplanation
from hub.store.chain import EntryKind
from hub.store.journal import JournalEntry
from hub.words import parse_time_of_day, titled
from hub.world.setters import SETTER

_GOALS_AT_ONCE = 20
NEEDS_TIMERS = ("held", "after", "toggle", "was", "changed", "count")
_DECLARED = re.compile(r"(?<= )(house|scene|person)\.(\w+)")
_DECLARED_KINDS = {
    "house": template("“{title}”"),
    "scene": template("the scene “{title}”"),
    "person": template("the person {title}"),
}
_RESULTS = {
    "measured": "it worked, as measured",
    "reported": "it worked, by the device's own word",
    "no_effect": "it had no effect",
    "unknown": "its effect is not known",
}


def told(hub: Hub, active_goal: ActiveGoal) -> GoalWords:
    """The fields that stand beside a goal's `status`, `code` and `reason`."""
    return {
        "title": goal_title(active_goal.id, hub.layout.names),
        "sentence": status_of(hub, active_goal, active_goal.status, active_goal.record),
    }


async def for_each(hub: Hub, shown: Sequence[GoalState]) -> None:
    """Add those fields to each goal of a list. However long it is, it does not hold up a reaction."""
    for number, (goal, active_goal) in enumerate([(listed, hub.heart.goals[listed["id"]]) for listed in shown], 1):
        goal.update({**goal, **hub.shown(active_goal.status), **told(hub, active_goal)})
        if number % _GOALS_AT_ONCE == 0:
            await asyncio.sleep(0)


def of_goal(hub: Hub, id: str) -> str:
    """Return one goal's sentence, or an empty string if it has been retired since it was listed."""
    active_goal = hub.heart.goals.get(id)
    return status_of(hub, active_goal, active_goal.status, active_goal.record) if active_goal else ""


def status_of(hub: Hub, active_goal: ActiveGoal, status: GoalStatus, record: GoalRecord) -> str:
    def time_of(instant: float) -> str:
        return _moment(hub, round(hub.clock.wall_at(instant)), hub.clock.wall())

    return statuses.tell(explanation_of(status, record, hub.heart.trial(active_goal), time_of))


def purpose_of(hub: Hub, active_goal: ActiveGoal) -> str:
    return statuses.purpose(Labels(hub.layout, active_goal.activation.names), active_goal.activation.goal)


def deed(hub: Hub, entity_id: str, parameters: Mapping[str, Any]) -> str:
    """`switch the hall lamp on`."""
    return language.plain(action(Labels(hub.layout), entity_id, parameters))


def of_entry(hub: Hub, entry: JournalEntry) -> str | None:
    """A status, a command, a move or a change in the journal. None for other entries, and for those without codes."""
    if entry.kind == EntryKind.OWNER:
        return _of_change(hub, entry)
    if entry.kind in (EntryKind.OUTCOME, EntryKind.MOVED):
        return _of_effect(hub, entry, with_details=True)
    active_goal = hub.heart.goals.get(entry.goal or "")
    body = entry.body
    labels = Labels(hub.layout, active_goal.activation.names if active_goal else {})
    goal = active_goal.activation.goal if active_goal and active_goal.activation.activated_at <= entry.at else None
    if entry.kind == EntryKind.STATUS and body.get("code") in tuple(Reason):
        met = body["status"] == Status.MONITORING and body["code"] != Reason.FIRED
        effect = effect_named(goal, body["text"]) if goal else None
        if active_goal and goal and not (effect or met or goal.otherwise or active_goal.activation.preferred):
            effect = goal.effect
        explanation = GoalExplanation(
            labels,
            goal,
            Reason(body["code"]),
            met=met,
            effect=effect,
            entity_id=body.get("about"),
            detail=body.get("detail", ""),
            until=_moment(hub, body["until"], entry.at) if body["until"] else "",
            is_present=False,
        )
        return statuses.tell(explanation)
    if entry.kind != EntryKind.INTENT or entry.entity not in hub.layout.entities:
        return None
    effect = next((effect for effect in goal.effects() if effect.id == body["effect"]), None) if goal else None
    value_of = _recorded(hub, active_goal, body["readings"]) if active_goal and effect else lambda _: None
    explanation = GoalExplanation(labels, goal, Reason.SENDING, effect=effect, value_of=value_of, is_present=False)
    who = labels.goal(entry.actor.goal_id) if entry.actor.goal_id else entry.actor.title
    return sentence(f"{statuses.because(explanation, _asks(hub, labels, entry, entry.entity, who))}.")


def _of_change(hub: Hub, entry: JournalEntry) -> str:
    """The entry's own text, with titles in place of the names that goal files use."""
    text = str(entry.body["text"])
    if entry.goal:
        title = plain(Labels(hub.layout).goal(entry.goal))
        text = re.sub(rf"(?<= ){re.escape(entry.goal)}(?=\.$)", lambda _: title, text)
    if entry.entity and entry.entity.startswith(SETTER):
        text = re.sub(r" to (true|false)\b", lambda found: " to on" if found[1] == "true" else " to off", text)
    return _DECLARED.sub(lambda found: say(_DECLARED_KINDS[found[1]], title=titled(found[2])), text)


def of_device_alone(hub: Hub, entry: JournalEntry) -> str | None:
    """A command, its result or a move, with no word of a goal or of another device."""
    if entry.kind == EntryKind.INTENT and entry.entity and entry.entity in hub.layout.entities:
        who = say("a goal") if entry.actor.goal_id else entry.actor.title
        return sentence(f"{_asks(hub, Labels(hub.layout), entry, entry.entity, who)}.")
    return _of_effect(hub, entry, with_details=False)


def _asks(hub: Hub, labels: Labels, command: JournalEntry, entity_id: str, who: str) -> str:
    shown = hub.layout.entities[entity_id].properties
    parameters = {name: value for name, value in command.body["request"]["parameters"].items() if name in shown}
    form = template("{who} asks again to {action}") if command.body["try"] > 1 else template("{who} asks to {action}")
    return say(form, who=who, action=action(labels, entity_id, parameters))


def _of_effect(hub: Hub, entry: JournalEntry, *, with_details: bool) -> str | None:
    """An outcome or a move."""
    if entry.entity is None or entry.entity not in hub.layout.entities:
        return None
    label = Labels(hub.layout).thing(entry.entity)
    body = entry.body
    if entry.kind == EntryKind.OUTCOME:
        result = result_of(entry, with_details=with_details)
        return sentence(say("The command to {device}: {result}.", device=label, result=result))
    specs = hub.layout.entities[entry.entity].properties
    values = sorted(body.get("values", {}).items(), key=lambda pair: not isinstance(pair[1], bool))
    states = [with_its_name(name, label_of(name), value, specs.get(name)) for name, value in values]
    form = template("{device} was changed by hand: {states}.")
    if body.get("by") == Mover.POWER_UP:
        form = template("{device} came back from a power-up or reset: {states}.")
    elif entry.actor.kind in IN_PERSON or entry.actor.goal_id:
        form = template("{device} was changed: {states}.")  # the command before it says by whom
    return sentence(say(form, device=label, states=" · ".join(states))) if states else None


def result_of(outcome: JournalEntry, *, with_details: bool = True) -> str:
    detail = outcome.body["text"].removeprefix("the device says so").removeprefix("; ") if with_details else ""
    partly = outcome.body["result"] == "no_effect" and outcome.body["receipt"] in ("partial", "cancelled")
    return ("it fell short" if partly else _RESULTS[outcome.body["result"]]) + (f" ({detail})" if detail else "")


def _moment(hub: Hub, wall: float, seen_from: float) -> str:
    return language.moment(hub.clock.local(wall), hub.clock.local(seen_from))


def _recorded(hub: Hub, active_goal: ActiveGoal, readings: list[list[Any]]) -> ValueOf:
    """Judges by the readings that a command's entry holds. What needs a timer is unknown."""
    recorded = {name: (value, grade) for name, value, _, grade, _ in readings}
    observations = {
        (id, AVAILABLE): ObservationV1(id, AVAILABLE, True, 0, EvidenceGrade.OBSERVED)
        for id in active_goal.scope.entities
    }
    for key in active_goal.scope.visible:
        value, grade = recorded.get(hub.layout.reading_name(key), (None, None))
        if value is not None:
            spec = hub.world.spec(key)
            timed = spec and spec.kind in (ValueKind.CLOCK, ValueKind.TIME_OF_DAY) and isinstance(value, str)
            observations[key] = ObservationV1(
                *key, parse_time_of_day(value) if timed else value, 0, EvidenceGrade(grade)
            )
    snapshot = WorldSnapshotV2("journal", 0, {}, 0, 0, active_goal.scope.entities, observations, ())
    return functools.partial(_without_timers, Evaluation(snapshot, {}))


def _without_timers(evaluation: Evaluation, node: ConditionV1) -> Value:
    return None if any(part.op in NEEDS_TIMERS for part in node.walk()) else evaluation.value(node)
