"""How a goal stands, in a sentence or two. Each reason code has its form here."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from engine_sdk import AVAILABLE, ConditionV1, DesiredEffectV1, GoalModeV2, GoalSpecV2, ReadingKey
from hub.reasons import Reason
from hub.sentences.actions import action
from hub.sentences.causes import ValueOf, deciding, with_levels
from hub.sentences.conditions import Clauses, is_ending, level_in
from hub.sentences.labels import Labels
from hub.sentences.language import all_of, say, say_for, sentence, span, template
from hub.world.names import AREA


@dataclass(frozen=True)
class GoalExplanation:
    """What is known of a goal at one moment. The less it holds, the less the sentence says."""

    labels: Labels
    goal: GoalSpecV2 | None
    """None where that version of it is no longer at hand."""
    code: Reason
    met: bool = False
    effect: DesiredEffectV1 | None = None
    """The one in force."""
    value_of: ValueOf = lambda _: None
    entity_id: str | None = None
    parameters: Mapping[str, Any] = field(default_factory=dict)
    """What it wants of that entity."""
    detail: str = ""
    remark: str = ""
    until: str = ""
    brought_about: bool = False
    """A command of this goal made its condition true."""
    latched: bool = False
    lingers_until: str = ""
    unknown: Sequence[ReadingKey] = ()
    """The readings that it lacks."""
    is_present: bool = True
    """False for an account from the journal, which does not have the guard's timers."""


def tell(explanation: GoalExplanation) -> str:
    """How the goal stands, and why."""
    sentences = [explanation.labels.within(explanation.remark)] if explanation.remark else []
    if explanation.met and not explanation.remark:
        sentences += _met(explanation)
    if (
        explanation.code not in (Reason.MET, Reason.NEAR_ENOUGH, Reason.ALREADY_SO, Reason.OUTSIDE_GUARD)
        or not sentences
    ):
        sentences.append(obstacle(explanation))
    elif explanation.unknown:
        sentences.append(lacking(explanation))
    effect = explanation.effect
    if (
        explanation.code in _FOLLOWED_BY_AIM
        and effect
        and effect.condition.op != "keys"
        and not (explanation.met or explanation.remark)
    ):
        sentences.append(say("the aim is that {clause}", clause=aim(explanation, effect)))
    return " ".join(sentence(_ended(text)) for text in sentences if text)


def obstacle(explanation: GoalExplanation) -> str:
    """What its code says, as a part of a sentence."""
    form = FORMS[explanation.code]
    if not isinstance(form, str):
        return form(explanation)
    text = say(form, device=_device(explanation), action=_action(explanation))
    if explanation.code in _ACTING:
        text = because(explanation, text)
    if explanation.detail:
        text = say("{statement}: {detail}", statement=text, detail=_detail(explanation))
    return say("{statement} (until {time})", statement=text, time=explanation.until) if explanation.until else text


def aim(explanation: GoalExplanation, effect: DesiredEffectV1) -> str:
    """What the effect asks for, as a clause."""
    return Clauses(explanation.labels).of(with_levels(effect.condition, explanation.value_of))


def because(explanation: GoalExplanation, statement: str) -> str:
    """The statement, with the parts of the guard that called for it where those are known."""
    cause = _cause(explanation)
    return say("{statement}, because {cause}", statement=statement, cause=cause) if cause else statement


def purpose(labels: Labels, goal: GoalSpecV2) -> str:
    """What a goal is for, whatever the readings are now."""
    clauses = Clauses(labels)
    effect = goal.effect
    if goal.planned and effect:
        return sentence(say("it runs {things} by a plan.", things=all_of([*map(labels.thing, effect.entity_ids)])))
    if goal.when and goal.when.op == "press" and effect:
        does = clauses.of(effect.condition)
        return sentence(say("when {guard}, {effect}.", guard=clauses.of(goal.when), effect=does))
    if effect is None:
        does = say("the hub sends a message")
    elif not effect.entity_ids:
        does = say("the hub checks that {clause}", clause=clauses.of(effect.condition))
    else:
        does = say("the hub sees to it that {clause}", clause=clauses.of(effect.condition))
    if goal.when:
        lasts = effect is not None and goal.mode is GoalModeV2.MAINTAIN
        form = template("while {guard}, {effect}") if lasts else template("when {guard}, {effect}")
        does = say(form, guard=clauses.of(goal.when), effect=does)
    further = (
        (template("it starts only if {clause}"), goal.start_if),
        (template("it acts only so far that {clause}"), goal.within),
        (template("it stops once {clause}"), goal.until),
        (template("otherwise, {clause}"), goal.otherwise and goal.otherwise.condition),
        (template("if a reading is missing, {clause}"), goal.fallback and goal.fallback.condition),
    )
    sentences = [does]
    if goal.linger and effect:
        sentences.append(say("it goes on for another {span}", span=span(goal.linger)))
    sentences += (say(form, clause=clauses.of(node)) for form, node in further if node)
    return " ".join(sentence(_ended(text)) for text in sentences)


def _device(explanation: GoalExplanation) -> str:
    return explanation.labels.thing(explanation.entity_id) if explanation.entity_id else say("a device")


def _action(explanation: GoalExplanation) -> str:
    id = explanation.entity_id
    return action(explanation.labels, id, explanation.parameters) if id else say("change a device")


def _ended(text: str) -> str:
    return text if text.endswith(("…", "?", "!")) else f"{text.removesuffix('.')}."


def _decided(explanation: GoalExplanation, node: ConditionV1, true: bool, here: str = "") -> str:
    return Clauses(explanation.labels, here).of(deciding(node, true, explanation.value_of), true)


def _cause(explanation: GoalExplanation, here: str = "") -> str:
    """Why the effect in force is that one. Empty if it has no guard, or if the guard no longer says why."""
    goal = explanation.goal
    effect = explanation.effect
    value_of = explanation.value_of
    if goal is None or goal.when is None or effect is None or goal.planned or effect is goal.fallback:
        return ""
    guard = value_of(goal.when)
    if guard is None and not (explanation.is_present or goal.linger or goal.latch or goal.start_if or goal.until):
        guard = effect is goal.effect
    if guard is (effect is goal.effect):
        return _decided(explanation, goal.when, bool(guard), here)
    if effect is goal.otherwise and goal.start_if and value_of(goal.start_if) is False and not goal.until:
        return _decided(explanation, goal.start_if, False, here)
    if effect is goal.otherwise and goal.until and value_of(goal.until):
        return _decided(explanation, goal.until, True, here)
    return ""


def _room_of(explanation: GoalExplanation, condition: ConditionV1) -> str:
    """The area that the condition names, if it is about one group or reading of one."""
    while condition.op == "and" and len({arg.reads() for arg in condition.args}) == 1:
        condition = condition.args[0]
    if condition.op == "every":
        return explanation.labels.layout.names.find(str(condition.value).partition(".")[0]) or ""
    ids = {id for id, _ in condition.reads()}
    return ids.pop() if len(ids) == 1 and next(iter(ids)).startswith(AREA) else ""


def _met(explanation: GoalExplanation) -> list[str]:
    goal = explanation.goal
    effect = explanation.effect
    labels = explanation.labels
    if goal is None or effect is None or effect.condition.op == "keys":
        return [say("everything is as the goal wants it")]
    if goal.planned:
        return [say("everything is as the plan says")]
    if explanation.code is Reason.NEAR_ENOUGH:
        return [
            say("the aim is that {clause}, and the device has come as near as it can", clause=aim(explanation, effect))
        ]
    waiting = [
        node for node in effect.condition.walk() if node.op == "while_on" and not explanation.value_of(node.args[1])
    ]
    if waiting:
        known = all(explanation.value_of(node.args[1]) is False for node in waiting)
        lamps = list(dict.fromkeys(labels.thing(node.entity_id) for node in waiting))
        if not known:
            return [aim(explanation, effect)]
        return [say_for("waiting until {lamps} is on", "waiting until {lamps} are on", len(lamps), lamps=all_of(lamps))]
    shown = deciding(effect.condition, True, explanation.value_of)
    state = Clauses(labels).of(shown)
    cause = _cause(explanation, _room_of(explanation, shown))
    if cause and explanation.brought_about:
        state = say("{statement}, because {cause}", statement=state, cause=cause)
    elif cause:
        state = say("{statement}, as wanted while {cause}", statement=state, cause=cause)
    if explanation.latched:
        return [state, say("the goal holds this until someone releases it")]
    if explanation.lingers_until and not cause:
        return [state, say("the goal holds this until {time}", time=explanation.lingers_until)]
    return [state]


def _not_met(explanation: GoalExplanation) -> str:
    goal = explanation.goal
    effect = explanation.effect
    if goal is None or effect is None or goal.planned or effect.condition.op == "keys":
        return say("what the goal asks for has not come about")
    broken = goal.within if goal.within and explanation.value_of(goal.within) is False else effect.condition
    if goal.within and not explanation.is_present:
        return say("what the goal asks for has not come about")
    state = _decided(explanation, broken, False)
    return say("{statement}, and the hub has nothing left to try", statement=state) if effect.entity_ids else state


def _with_aim(known: str, unknown: str) -> Callable[[GoalExplanation], str]:
    def form(explanation: GoalExplanation) -> str:
        effect = explanation.effect
        if effect is None or effect.condition.op == "keys" or (explanation.goal and explanation.goal.planned):
            text = say(unknown)
        else:
            text = say(known, clause=aim(explanation, effect))
        if explanation.code is Reason.WORKING:
            return because(explanation, text)
        if explanation.detail and not explanation.remark:
            text = say("{statement}: {detail}", statement=text, detail=_detail(explanation))
        return say("{statement} (until {time})", statement=text, time=explanation.until) if explanation.until else text

    return form


def _detail(explanation: GoalExplanation) -> str:
    """A policy's, a plugin's or a device's own words. They may quote the goal's constraint."""
    text = explanation.detail
    within = explanation.goal.within if explanation.goal else None
    if within and within.text in text:
        return say("it must stay so that {clause}", clause=Clauses(explanation.labels).of(within))
    return explanation.labels.within(text)


def _outside_guard(explanation: GoalExplanation) -> str:
    goal = explanation.goal
    if goal is None or goal.when is None or goal.planned:
        return say("nothing to do for now")
    if goal.start_if and explanation.value_of(goal.when):
        awaited = goal.start_if
    elif goal.start_if and not explanation.value_of(goal.start_if):
        awaited = _both(goal.when, goal.start_if)
    else:
        awaited = goal.when
    clause = Clauses(explanation.labels).of(_still_lacking(awaited, explanation.value_of))
    return say("nothing to do until {clause}", clause=clause)


def _both(when: ConditionV1, start_if: ConditionV1) -> ConditionV1:
    """Join `when` and `start_if`, leaving out a threshold of `when` that `start_if` makes needless."""
    parts = when.args if when.op == "and" and not (when.value or level_in(when) or is_ending(when)) else (when,)
    return ConditionV1("and", (start_if, *(part for part in parts if not _is_stricter(start_if, part))))


def _is_stricter(one: ConditionV1, other: ConditionV1) -> bool:
    if one.op != other.op or one.op not in ("<", "<=", ">", ">=") or one.args[0] != other.args[0]:
        return False
    first = one.args[1].value
    second = other.args[1].value
    numbers = one.args[1].op == other.args[1].op == "const"
    if not (numbers and isinstance(first, int | float) and isinstance(second, int | float)):
        return False
    return (first > second) == (">" in one.op)


def _still_lacking(node: ConditionV1, value_of: ValueOf) -> ConditionV1:
    """Return the condition without the parts that are true already. Two bounds on one reading stay a range."""
    if node.op != "and" or node.value or len({arg.reads() for arg in node.args}) == 1:
        return node
    parts = tuple(_still_lacking(arg, value_of) for arg in node.args if not value_of(arg))
    return ConditionV1("and", parts) if parts else node


def _fired(explanation: GoalExplanation) -> str:
    when = explanation.goal.when if explanation.goal else None
    if when and explanation.value_of(when):
        return _decided(explanation, when, True)
    if explanation.latched:
        return say("it was set off earlier, and stays so until someone releases it")
    if when is None:
        return say("it was set off")
    return say("it was set off earlier, as it is whenever {clause}", clause=Clauses(explanation.labels).of(when))


def lacking(explanation: GoalExplanation) -> str:
    """Which devices are gone, and which readings are unknown."""
    labels = explanation.labels
    value_of = explanation.value_of
    gone = []
    unknown = []
    for key in explanation.unknown:
        if value_of(ConditionV1("read", entity_id=key[0], property=AVAILABLE)) is False:
            gone.append(labels.device(key[0]))
        else:
            unknown.append(labels.subject(key))
    gone = list(dict.fromkeys(gone))
    parts = [say_for("{devices} cannot be reached", "{devices} cannot be reached", len(gone), devices=all_of(gone))]
    parts = [
        *(parts if gone else ()),
        *([say("nothing is known of {things}", things=all_of(unknown))] if unknown else ()),
    ]
    return all_of(parts)


def _no_evidence(explanation: GoalExplanation) -> str:
    goal = explanation.goal
    text = say("the hub lacks a reading that the goal needs")
    if goal and explanation.is_present and not goal.planned:
        conditions = (
            goal.when,
            goal.start_if,
            goal.until,
            explanation.effect and explanation.effect.condition,
            goal.within,
        )
        if doubt := next((node for node in conditions if node and explanation.value_of(node) is None), None):
            clause = Clauses(explanation.labels).of(
                with_levels(_still_lacking(doubt, explanation.value_of), explanation.value_of)
            )
            text = say("the hub cannot tell whether {clause}", clause=clause)
    if explanation.unknown:
        text = say("{statement}, because {cause}", statement=text, cause=lacking(explanation))
    return _falling_back(explanation, text)


def _falling_back(explanation: GoalExplanation, text: str) -> str:
    if not (explanation.goal and explanation.goal.fallback and explanation.detail):
        return text
    clause = aim(explanation, explanation.goal.fallback)
    return say("{statement}. Meanwhile the aim is that {clause}", statement=text, clause=clause)


def _sensor_silent(explanation: GoalExplanation) -> str:
    things = all_of([explanation.labels.reading(key) for key in explanation.unknown]) or say(
        "a reading that the goal needs"
    )
    return _falling_back(explanation, say("nothing has been heard of {things} for two hours", things=things))


def _retrying(explanation: GoalExplanation) -> str:
    if explanation.detail:
        return say(
            "the hub is trying again to {action}: {detail}", action=_action(explanation), detail=_detail(explanation)
        )
    return say("{device} has not answered, so the hub is trying again", device=_device(explanation))


def _held(explanation: GoalExplanation) -> str:
    device = _device(explanation)
    who = explanation.detail
    if who and explanation.until:
        return say(
            "{who} has set {device}, so it is left alone until {time}", who=who, device=device, time=explanation.until
        )
    if who:
        return say("{who} has set {device}, so it is left alone", who=who, device=device)
    if explanation.until:
        return say(
            "someone has set {device} by hand, so it is left alone until {time}", device=device, time=explanation.until
        )
    return say("someone has set {device} by hand, so it is left alone", device=device)


def _of_rival(form: str) -> Callable[[GoalExplanation], str]:
    return lambda explanation: say(
        form,
        device=_device(explanation),
        goal=explanation.labels.goal(explanation.detail) if explanation.detail else say("another goal"),
    )


def _interlocked(explanation: GoalExplanation) -> str:
    labels = explanation.labels
    what = _action(explanation)
    door = labels.named(explanation.detail) if explanation.detail else say("a door")
    return say("the hub waits to {action} while {door} is open", action=what, door=door)


def _achieved(explanation: GoalExplanation) -> str:
    when = explanation.goal.when if explanation.goal else None
    if when is None:
        return say("done")
    return say("done. It runs again the next time that {clause}", clause=Clauses(explanation.labels).of(when))


def _ended_by_until(explanation: GoalExplanation) -> str:
    goal = explanation.goal
    clauses = Clauses(explanation.labels)
    if goal is None or goal.until is None:
        return say("it has stopped, as it was told to")
    text = say("it has stopped, as it does once {clause}", clause=clauses.of(goal.until))
    if goal.when is None:
        return text
    return say("{statement}. It runs again the next time that {clause}", statement=text, clause=clauses.of(goal.when))


def _too_fast(explanation: GoalExplanation) -> str:
    when = explanation.goal.when if explanation.goal else None
    if explanation.entity_id is None and when and when.op == "press":
        remote = explanation.labels.remote(when.entity_id)
        return say("{remote} is pressed without a pause, and is ignored until it is let go", remote=remote)
    device = _device(explanation)
    return say("{device} is being switched to and fro too fast, so the hub waits", device=device)


def _as_met(explanation: GoalExplanation) -> str:
    return _met(replace(explanation, latched=False, lingers_until=""))[0]


_FOLLOWED_BY_AIM = (Reason.UNREACHABLE, Reason.NO_ANSWER, Reason.BUDGET_SPENT, Reason.TRAVELLING, Reason.UNDER_WAY)
_ACTING = (Reason.SENDING, Reason.SPREADING, Reason.OBSERVING)
FORMS: Mapping[Reason, str | Callable[[GoalExplanation], str]] = {
    Reason.ALREADY_SO: template("{device} is already as wanted"),
    Reason.NEAR_ENOUGH: _as_met,
    Reason.SENDING: template("the hub is trying to {action}"),
    Reason.RETRYING: _retrying,
    Reason.TRAVELLING: template("{device} is on its way"),
    Reason.UNDER_WAY: template("a command to {device} is under way"),
    Reason.BUSY: template("waiting until {device} has stopped moving"),
    Reason.HELD: _held,
    Reason.OUTRANKED: _of_rival(template("{goal} comes first, and is in charge of {device}")),
    Reason.PROTECTED: _of_rival(template("{goal} protects the house, and does not let {device} be changed")),
    Reason.INTERLOCKED: _interlocked,
    Reason.DEFERRED: template("the hub waits to {action}"),
    Reason.NEEDS_APPROVAL: template("the hub needs your approval to {action}"),
    Reason.REJECTED: template("the request to {action} was turned down"),
    Reason.OBSERVING: template("if the hub were acting, it would try to {action}"),
    Reason.HUB_STOPPED: template("the hub is paused, and sends nothing"),
    Reason.UNREACHABLE: template("{device} cannot be reached"),
    Reason.STARTING: template("the hub has just started, and waits to hear from its devices"),
    Reason.ASSUMED: template("{device} is taken to be as asked, but has not said so itself"),
    Reason.IN_DOUBT: template("nothing shows yet whether {device} did as it was asked"),
    Reason.UNCONFIRMED: template("the hub tried once to {action}, and nothing shows whether that worked"),
    Reason.NO_ANSWER: template("{device} does not answer"),
    Reason.NO_EFFECT: template("the hub tried to {action}, with no effect"),
    Reason.JAMMED: template("the hub could not {action}, because it is jammed"),
    Reason.STALLED: template("the hub tried to {action}, but it did not get there"),
    Reason.REVERSED: template("{device} stopped or turned back on its way, and is left alone"),
    Reason.TOO_FAST: _too_fast,
    Reason.BUDGET_SPENT: template("the goal has used up its allowance"),
    Reason.DENIED: template("the hub is not allowed to {action}"),
    Reason.CIRCLE: template("goals kept setting {device} in a circle, so the hub has stopped this one"),
    Reason.PLUGIN_FAULT: template("a plugin that the goal needs has a fault"),
    Reason.MET: _as_met,
    Reason.FIRED: _fired,
    Reason.WORKING: _with_aim(
        template("the hub is working to make sure that {clause}"), template("the hub is at work")
    ),
    Reason.SPREADING: template("the hub is taking its time to {action}"),
    Reason.NOT_LOOKED_AT: template("the hub has not looked at this goal yet"),
    Reason.OUTSIDE_GUARD: _outside_guard,
    Reason.NOT_YET: _with_aim(template("waiting until {clause}"), template("waiting a little longer")),
    Reason.GOAL_PAUSED: template("this goal is paused"),
    Reason.HOUSE_PAUSED: template("everyday goals are paused"),
    Reason.NO_EVIDENCE: _no_evidence,
    Reason.SENSOR_SILENT: _sensor_silent,
    Reason.NOT_MET: _not_met,
    Reason.STUCK: _with_aim(template("the hub cannot make sure that {clause}"), template("the hub cannot get there")),
    Reason.MANDATE_VOID: template("the hub may no longer act for this goal, until it is activated again"),
    Reason.STEP_FAILED: template("the hub ran into an error with this goal, and will try again"),
    Reason.ACHIEVED: _achieved,
    Reason.ENDED_BY_UNTIL: _ended_by_until,
    Reason.EXPIRED: template("the time for which this goal was allowed has run out"),
}
"""A template may use `device` and `action`."""
