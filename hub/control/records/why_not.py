"""Why did it not? For each goal that might have acted: how it stood, and which of its conditions held."""

from collections.abc import Iterator, Sequence

from engine_sdk import AVAILABLE, ConditionV1, ValueKind
from hub.control.goals import sentences
from hub.control.hub import Hub
from hub.control.moments import TypedTime
from hub.control.records import why
from hub.control.records.log import sentence as journal_sentence
from hub.control.results.records import CheckedGoals, CheckInfo, GoalChecks, WhyNotResult
from hub.goals.evaluation import Evaluation
from hub.heart.goal_index import ActiveGoal
from hub.reasons import Reason
from hub.replay.player import HistoryPlayer
from hub.replay.rehearsal import Rehearsal
from hub.sentences import days
from hub.sentences.causes import deciding
from hub.sentences.conditions import Clauses, is_ending, level_in
from hub.sentences.labels import Labels, goal_title
from hub.sentences.language import say, sentence, template
from hub.sentences.states import in_words
from hub.store.chain import EntryKind
from hub.words import DAY, printable
from hub.world.past import PastWorld

MAX_GOALS = 10
MAX_CHECKS = 12  # of one goal
_MAX_READINGS = 4  # of one check
_MAX_INSTANTS = 4  # before a change, within one minute
_INSTANT = 0.01  # seconds
_AT_REST = (Reason.OUTSIDE_GUARD, Reason.MET, Reason.ALREADY_SO, Reason.NEAR_ENOUGH)
_MARKS = {True: template("yes"), False: template("no"), None: template("unknown")}


async def why_not(hub: Hub, name: str, at: str | None = None) -> WhyNotResult:
    """`name` is a goal, a device or a room. `at` is a past moment, and without it the answer is for now."""
    moment = why.moment_of(hub, at)
    subject = await why.subject_of(hub, name)
    found = await answer(hub, subject.goal_ids, moment)
    actions = await why.actions_of(hub, subject, moment)
    lines = [*found["notes"], *(line for goal in found["goals"] for line in _lines(goal))]
    if actions:
        lines += ("", say("The last that was done:"), *actions[-1]["lines"])
    began = hub.moment(moment.start) if moment else None
    return {"name": subject.name, "at": began, **found, "text": "\n".join(map(printable, lines)).strip()}


async def answer(hub: Hub, goal_ids: Sequence[str], moment: TypedTime | None) -> CheckedGoals:
    """The `goals` with their checks, and `notes` on what keeps them from being the whole answer."""
    if moment and (off := await _downtime(hub, moment)):
        return {"notes": [off], "goals": []}
    notes = [] if goal_ids else [say("No goal may move it.")]
    if more := len(goal_ids[MAX_GOALS:]):
        notes.append(say("{count} more goals may move it; ask of each by its name.", count=more))
    return {"notes": notes, "goals": [await _of_goal(hub, id, moment) for id in goal_ids[:MAX_GOALS]]}


def _lines(goal: GoalChecks) -> Iterator[str]:
    yield ""
    yield f"{goal['title']}: {goal['sentence']}"
    for check in goal["checks"]:
        seen = f" ({'; '.join(check['readings'])})" if check["readings"] else ""
        yield f"  {say(_MARKS[check['holds']]):<8}{check['text']}{seen}"
    if goal["remark"]:
        yield f"  {goal['remark']}"


async def _downtime(hub: Hub, moment: TypedTime) -> str | None:
    """Return a sentence that says so if the hub was off for all of that time."""
    now = hub.clock.wall()
    async for _, gap in hub.history.changes((), 0, now):
        if gap.gap_until and gap.at <= moment.start and min(moment.end, now) <= gap.gap_until:
            local = hub.clock.local
            stretch = days.stretch(local(gap.at), local(gap.gap_until), local(now).date())
            return say("The hub has no record of {stretch}: it was off, or lost power soon after.", stretch=stretch)
    return None


async def _of_goal(hub: Hub, id: str, moment: TypedTime | None) -> GoalChecks:
    active_goal = hub.heart.goals.get(id)
    remark = None
    evaluation = None
    if moment:
        at = end = min(moment.end, hub.clock.wall())
        if active_goal and active_goal.activation.activated_at <= end:
            at, evaluation = await _nearest_to_acting(hub, active_goal, moment.start, end)
        code, told = await _as_journalled(hub, id, at)
        if code and not (active_goal and active_goal.activation.activated_at <= end):
            remark = say("The goal has been changed since, so its conditions of that time are not shown.")
    elif active_goal:
        code = active_goal.status.code
        told = sentences.of_goal(hub, id)
        evaluation = Evaluation(hub.heart.snapshot(active_goal), active_goal.record.timers)
    else:
        code = None
        told = say("The goal is retired.")
    checks = []
    if active_goal and evaluation and not active_goal.activation.goal.planned:
        labels = Labels(hub.layout, active_goal.activation.names)
        guard = active_goal.activation.goal.when
        checks = [_check(labels, evaluation, *need) for need in _needs(active_goal)][:MAX_CHECKS]
        if guard and code in _AT_REST and evaluation.truth(guard) is False and not _is_momentary(guard):
            cause = Clauses(labels).of(deciding(guard, False, evaluation.value), False)
            told = sentence(say("it is not called for, because {cause}.", cause=cause))
    title = goal_title(id, hub.layout.names)
    return {"id": id, "title": title, "code": code, "sentence": told, "checks": checks, "remark": remark}


async def _as_journalled(hub: Hub, id: str, at: float) -> tuple[str | None, str]:
    """Sending a command is the status `active`, and stands in the journal in its place."""
    for entry in await hub.journal.read(1, until=at, kinds=[EntryKind.STATUS, EntryKind.INTENT], goals=[id]):
        code = entry.body.get("code") if entry.kind == EntryKind.STATUS else Reason.SENDING
        return code, sentences.of_entry(hub, entry) or journal_sentence(hub, entry)
    return None, say("The journal has nothing of this goal by then: it was not active yet, or that is too long ago.")


async def _nearest_to_acting(
    hub: Hub, active_goal: ActiveGoal, start: float, end: float
) -> tuple[float, Evaluation | None]:
    """The last instant at which most conditions held, since someone may come and go within the minute asked about."""
    instants = [end - _INSTANT if end - start >= 1 else end]
    if end - start <= 60:
        changes = [
            point.at
            async for key, point in hub.history.changes(active_goal.scope.inputs, start, end)
            if key and point.at < end
        ]
        instants += [at - _INSTANT for at in reversed(changes[-_MAX_INSTANTS:]) if at - _INSTANT >= start]
    found = [(at, await _evaluation_at(hub, active_goal, at)) for at in instants]
    return max(
        found,
        key=lambda pair: (
            sum(pair[1].truth(condition) is wanted for condition, wanted in _needs(active_goal)) if pair[1] else 0
        ),
    )


async def _evaluation_at(hub: Hub, active_goal: ActiveGoal, at: float) -> Evaluation | None:
    """History is played up to then, from a day before if a condition has a timer."""
    needs = [node for node, _ in _needs(active_goal)]
    if not needs or active_goal.activation.goal.planned:
        return None
    timed = any(part.op in sentences.NEEDS_TIMERS for node in needs for part in node.walk())
    world = PastWorld(hub.world, hub.layout.declared_names)
    rehearsal = Rehearsal(hub.heart.trial(active_goal), world, 1)
    reached = await HistoryPlayer(hub.runtime, world, [rehearsal], {}).play(at - (DAY if timed else 1), at)
    return rehearsal.evaluation(at) if reached >= at else None


def _needs(active_goal: ActiveGoal) -> Iterator[tuple[ConditionV1, bool]]:
    """Yield each condition for acting, and whether it must be true or false."""
    goal = active_goal.activation.goal
    for node in filter(None, (goal.when, goal.start_if, goal.within)):
        yield from ((part, True) for part in _parts(node))
    if goal.until:
        yield goal.until, False


def _parts(node: ConditionV1) -> Sequence[ConditionV1]:
    """A range, a scene and a person stay whole."""
    is_whole = node.value or level_in(node) or is_ending(node) or len({arg.reads() for arg in node.args}) == 1
    return [part for arg in node.args for part in _parts(arg)] if node.op == "and" and not is_whole else [node]


def _is_momentary(node: ConditionV1) -> bool:
    return any(part.op in ("press", "changed") for part in node.walk())


def _check(labels: Labels, evaluation: Evaluation, node: ConditionV1, wanted: bool) -> CheckInfo:
    truth = evaluation.truth(node)
    seen = []
    for key in dict.fromkeys(key for key in node.reads() if key[1] != AVAILABLE):
        value = evaluation.value(ConditionV1("read", entity_id=key[0], property=key[1]))
        spec = labels.spec(key)
        is_implied = isinstance(value, bool) or (spec and (spec.event or spec.kind is ValueKind.CLOCK))
        if not is_implied:
            words = in_words(key[1], value, spec)
            seen.append(sentence(say("{reading}: {value}", reading=labels.reading(key), value=words)))
    return {
        "text": sentence(Clauses(labels).of(node, wanted)),
        "holds": None if truth is None else truth is wanted,
        "readings": seen[:_MAX_READINGS],
    }
