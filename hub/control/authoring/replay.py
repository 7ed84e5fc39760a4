"""What goals would have done in a past span, and how far history can be trusted to say."""

import asyncio
from collections.abc import Iterator, Sequence
from typing import cast

from engine_sdk import AVAILABLE, ReadingKey
from hub.control.goals import sentences
from hub.control.hub import Hub
from hub.control.moments import parse_moment
from hub.control.results.authoring import ReplayedGoal, ReplayNote, ReplayResult, ReplayTurn
from hub.control.services.declarations import Revision
from hub.errors import Cause, Refusal
from hub.goals.compiler import movable_ids
from hub.goals.house_values import ValueText
from hub.heart.goal_index import ActiveGoal
from hub.heart.record import Activation, GoalRecord
from hub.replay.player import HistoryPlayer, ValueSchedule
from hub.replay.rehearsal import Rehearsal, RehearsedChange, TurnKind
from hub.store.history import KEEP
from hub.words import DAY, listing, phrase
from hub.world.names import HOUSE
from hub.world.past import PastWorld
from hub.world.setters import VALUE, as_read

MAX_GOALS = 200
MAX_READINGS = 10_000
MAX_TURNS = 2000  # listed, of all goals together
MAX_COMMANDS = 20  # listed, of one turn
MAX_NOTES = 20  # of one goal

CAVEAT = (
    "Effects are not simulated: each reading is as it was recorded, whatever a goal would have done. "
    "People's holds, other goals, budgets and limits on devices are left out."
)
_PLANNED = "it follows a plan that rests on forecasts and on its own earlier runs, which history does not hold"


def start_of(hub: Hub, span: str) -> float:
    """`span` is how long ago, or the time at which to begin."""
    now = hub.clock.wall()
    if not hub.clock.trusted():
        raise Refusal(Cause.CONFLICT, "the hub's clock is not set, so it cannot place its history")
    start = parse_moment(span, hub.clock.local(now)).start
    if not now - KEEP - 1 <= start < now - 0.5:
        cause = f"a replay begins in the last {KEEP // DAY} days, and {span[:80]!r} is not in them"
        raise Refusal(Cause.INVALID_VALUE, cause)
    return start


async def replay(hub: Hub, activations: Sequence[Activation], revision: Revision, since: float) -> ReplayResult:
    if len(activations) > MAX_GOALS:
        raise Refusal(Cause.INVALID_VALUE, f"a replay takes at most {MAX_GOALS} goals; name a file that has fewer")
    if hub.replaying.locked():
        raise Refusal(Cause.CONFLICT, "another replay is under way; try again when it is done")
    async with hub.replaying:
        world = PastWorld(hub.world, revision.declared_names)
        until = hub.clock.wall()
        goals = [
            ActiveGoal.of(activation, GoalRecord(), hub.runtime)
            for activation in activations
            if not activation.goal.planned
        ]
        if len({key for goal in goals for key in goal.scope.visible}) > MAX_READINGS:
            raise Refusal(Cause.INVALID_VALUE, f"a replay takes at most {MAX_READINGS} readings; name fewer goals")
        rehearsals = [Rehearsal(hub.heart.trial(goal), world, MAX_TURNS // len(goals)) for goal in goals]
        player = HistoryPlayer(hub.runtime, world, rehearsals, _schedules(revision))
        reached = await player.play(since, until)
        begins = await hub.history.begins()
    played = {}
    for index, rehearsal in enumerate(rehearsals):
        played[rehearsal.goal.id] = _goal(hub, player, index, rehearsal, since)
        await asyncio.sleep(0)
    return {
        "since": hub.moment(since),
        "until": hub.moment(reached),
        "complete": reached >= until,
        "effects_simulated": False,
        "caveat": CAVEAT,
        "history_begins": hub.moment(min(begins or until, until)) if begins is None or begins > since else None,
        "gaps": [{"since": hub.moment(start), "until": hub.moment(end)} for start, end in player.gaps],
        "goals": [played.get(activation.goal.id) or _not_played(activation) for activation in activations],
    }


def _schedules(revision: Revision) -> dict[ReadingKey, ValueSchedule]:
    scheduled = (
        declaration
        for declaration in revision.declared.values()
        if declaration.kind == HOUSE and declaration.source.get("schedule")
    )
    return {
        (HOUSE, declaration.name): ValueSchedule(
            ValueText.model_validate(declaration.source).entries,
            revision.changes.get(declaration.id, "unchanged") != "unchanged",
        )
        for declaration in scheduled
    }


def _goal(hub: Hub, player: HistoryPlayer, index: int, rehearsal: Rehearsal, since: float) -> ReplayedGoal:
    notes = [*_about_the_goal(player.deciding[index], rehearsal), *_about_history(hub, player, index, since)]
    if more := notes[MAX_NOTES:]:
        notes[MAX_NOTES:] = [_note("more", f"and {len(more)} more such notes")]
    guarded = rehearsal.goal.when is not None
    return {
        "id": rehearsal.goal.id,
        "played": True,
        "guard": rehearsal.goal.when.text if rehearsal.goal.when else None,
        "fired": rehearsal.counts[TurnKind.FIRED if guarded else TurnKind.UNMET],
        "turns": [_turn(hub, rehearsal, turn) for turn in rehearsal.turns],
        "earlier_turns": sum(rehearsal.counts.values()) - len(rehearsal.turns),
        "notes": notes,
    }


def _not_played(activation: Activation) -> ReplayedGoal:
    return {
        "id": activation.goal.id,
        "played": False,
        "guard": None,
        "fired": None,
        "turns": [],
        "earlier_turns": 0,
        "notes": [_note("planned", _PLANNED)],
    }


def _turn(hub: Hub, rehearsal: Rehearsal, turn: RehearsedChange) -> ReplayTurn:
    would = [
        f"set {rehearsal.name(id)} to {phrase(parameters, hub.layout.entities.get(id))}"
        for id, parameters in turn.commands[:MAX_COMMANDS]
    ]
    return {
        "at": hub.moment(turn.at),
        "kind": turn.kind,
        "wants": turn.wants.condition.text if turn.wants else None,
        "would": would,
        "would_do": [sentences.deed(hub, *command) for command in turn.commands[:MAX_COMMANDS]],
        "more_commands": len(turn.commands) - len(would),
        "alert": turn.alert,
        "why": turn.why or None,
    }


def _about_the_goal(deciding: Sequence[ReadingKey], rehearsal: Rehearsal) -> Iterator[ReplayNote]:
    goal = rehearsal.goal
    moved = {as_read((id, VALUE)) for id in movable_ids(goal)}
    if rehearsal.record.guard.latched:
        yield _note("latched", "it would have stayed latched from then on, as no release is played")
    if goal.when is None and goal.effect and movable_ids(goal):
        yield _note("own_effect", "it has no guard, so this shows when its condition failed without it")
    elif own := [rehearsal.reading_name(key) for key in deciding if key[0] in movable_ids(goal) or key in moved]:
        yield _note("own_effect", f"its guard reads {listing(own)}, which it would itself have changed")


def _about_history(hub: Hub, player: HistoryPlayer, index: int, since: float) -> Iterator[ReplayNote]:
    name = hub.layout.reading_name
    doubts = player.doubts[index]
    for key in player.deciding[index]:
        spec = hub.world.spec(key)
        first = player.first_known.get(key)
        if (
            key[0] == HOUSE
            and key[1] in player.world.layout.declared_names.initial
            and (first is None or first > since)
        ):
            part = "for this span" if first is None else f"before {hub.time_of(first)}"
            source = "schedule" if key in player.schedules else "default"
            yield _note("assumed", f"{name(key)} is taken from its {source} {part}, as history cannot say", name(key))
        if spec is None or spec.event or key[1] == AVAILABLE or key[0] == HOUSE or key[0] in player.computed:
            continue  # no point is needed to know these
        if first is None:
            yield _note("not_kept", f"history holds no value of {name(key)} for this span", name(key))
        elif first > since:
            text = f"history holds no value of {name(key)} before {hub.time_of(first)}"
            yield _note("begins_late", text, name(key), until=hub.moment(first))
    for code, found in ("averaged", doubts.averaged), ("thinned", doubts.thinned):
        for key, doubt in found.items():
            start = hub.time_of(doubt.first)
            end = hub.time_of(doubt.last)
            times = f"at {start}" if start == end else f"from {start} to {end}"
            if code == "averaged":
                text = f"{name(key)} is kept as means, and the low or high of {doubt.count} would be judged otherwise"
            else:
                text = f"{doubt.count} of the changes of {name(key)} were not kept"
            span = {"since": hub.moment(doubt.first), "until": hub.moment(doubt.last), "count": doubt.count}
            yield _note(code, f"history is too coarse {times}: {text}", name(key), **span)


def _note(code: str, text: str, reading: str | None = None, **facts: object) -> ReplayNote:
    return cast(ReplayNote, {"code": code, "text": text, "reading": reading, **facts})
