"""Goals that pull against each other, or set each other off, found from their text alone."""

import itertools
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from engine_sdk import AVAILABLE, Aim, ConditionV1, GoalModeV2, GoalSpecV2, ObservationV1, ReadingKey, WorldSnapshotV2
from hub.goals.aims import aims_of
from hub.goals.compiler import MAIN, movable_ids
from hub.goals.evaluation import Evaluation
from hub.goals.own_readings import live_reads
from hub.words import DAY
from hub.world.setters import as_read


@dataclass(frozen=True)
class Clash:
    one: GoalSpecV2
    other: GoalSpecV2
    reading: ReadingKey
    certain: bool
    """Whenever one of them applies, so does the other."""


@dataclass(frozen=True)
class _GoalAim:
    goal: GoalSpecV2
    aim: Aim
    given: frozenset[tuple[ConditionV1, bool]]
    """The parts of the guard, and what each must be for the wish to apply."""


def clashes(goals: Sequence[GoalSpecV2], involving: Collection[str]) -> list[Clash]:
    """Pairs of equal priority that can want one reading two ways at once."""
    wishes: dict[tuple[ReadingKey, int], list[_GoalAim]] = defaultdict(list)
    for goal in goals:
        for wish in _wishes(goal):
            wishes[wish.aim.reading, goal.priority].append(wish)
    found: dict[tuple[str, str], Clash] = {}
    for (reading, _), rivals in wishes.items():
        for one, other in itertools.combinations(rivals, 2):
            pair = one.goal.id, other.goal.id
            if pair[0] == pair[1] or not any(goal_id in involving for goal_id in pair):
                continue
            if _disjoint(one.aim, other.aim) and not _exclusive(one.given, other.given):
                lasting = GoalModeV2.ACHIEVE not in (one.goal.mode, other.goal.mode)
                certain = lasting and (one.given <= other.given or other.given <= one.given)
                if certain or pair not in found:
                    found[pair] = Clash(one.goal, other.goal, reading, certain)
    return list(found.values())


def loops(goals: Sequence[GoalSpecV2], involving: Collection[str]) -> list[list[str]]:
    """Rings of goals in which each one's guard reads something that the one before changes."""
    readers: dict[ReadingKey, list[str]] = defaultdict(list)
    for goal in goals:
        for key in goal.when.reads() if goal.when else ():
            readers[key].append(goal.id)
    feeds = {
        goal.id: sorted(
            {id for key in _changed_by(goal) for id in readers[as_read(key)]}
            - ({goal.id} if _is_a_timeout(goal) else set())
        )
        for goal in goals
        if movable_ids(goal)
    }
    rings = {frozenset(ring): ring for start in involving if (ring := _ring(feeds, start))}
    return list(rings.values())


def _changed_by(goal: GoalSpecV2) -> set[ReadingKey]:
    """Return the readings that the goal changes.

    A lamp's `on` is left out if the goal only adjusts the lamp, and its guard needs it to be on already.
    """
    parts = _parts(goal.when, True) if goal.when else ()
    needed = {part.reads()[0] for part, holds in parts if holds and part.op == "read"}
    levels = (node for node in goal.effect.condition.walk() if node.op == "level") if goal.effect else ()
    adjusted = needed.intersection(key for node in levels for key in node.args[1].reads())
    return {
        key
        for effect in goal.effects()
        for key in live_reads(effect.condition)
        if not (effect is goal.effect and key in adjusted)
    }


def _is_a_timeout(goal: GoalSpecV2) -> bool:
    """Return whether the goal ends its own guard, and nothing of its own starts that again.

    An example is `lamp.off` when `held(lamp.on, "1h")`.
    """
    if goal.when is None or goal.otherwise:
        return False
    moved = {as_read(key) for effect in goal.effects() for key in effect.condition.reads()}
    parts = goal.when.args if goal.when.op == "and" else (goal.when,)
    return all(part.op == "held" or moved.isdisjoint(part.reads()) for part in parts)


def _ring(feeds: dict[str, list[str]], start: str) -> list[str] | None:
    paths = [[start]]
    seen = {start}
    for path in paths:
        for fed in feeds.get(path[-1], ()):
            if fed == start:
                return path
            if fed not in seen:
                seen.add(fed)
                paths.append([*path, fed])
    return None


def _wishes(goal: GoalSpecV2) -> Iterator[_GoalAim]:
    for effect in (goal.effect, goal.otherwise):
        if effect and effect.entity_ids and not any(node.op in ("or", "in") for node in effect.condition.walk()):
            guards = [(goal.when, effect.id == MAIN), (goal.start_if if effect.id == MAIN else None, True)]
            given = frozenset(part for guard, holds in guards if guard for part in _parts(guard, holds))
            for aim in _plain_aims(effect.condition, effect.entity_ids):
                yield _GoalAim(goal, aim, given)


def _plain_aims(condition: ConditionV1, movable: Collection[str] = ()) -> tuple[Aim, ...]:
    """The aims that do not depend on any reading."""
    members = (node.entity_id for node in condition.walk() if node.op == "member")
    reachable = {(id, AVAILABLE): ObservationV1(id, AVAILABLE, True, 0) for id in members}
    return aims_of(condition, Evaluation(WorldSnapshotV2("", 0, {}, 0, 0, {}, reachable), {}), movable)


def _parts(guard: ConditionV1, holds: bool) -> Iterator[tuple[ConditionV1, bool]]:
    if guard.op == "not":
        yield from _parts(guard.args[0], not holds)
    elif guard.op == ("and" if holds else "or"):
        for arg in guard.args:
            yield from _parts(arg, holds)
    else:
        yield _without_text(guard), holds


def _without_text(node: ConditionV1) -> ConditionV1:
    return ConditionV1(node.op, tuple(map(_without_text, node.args)), node.value, node.entity_id, node.property)


def _disjoint(one: Aim, other: Aim) -> bool:
    if isinstance(one.value, bool | str) or isinstance(other.value, bool | str):
        return one.value != other.value
    lows = [x for aim in (one, other) for x in (aim.low, aim.value) if isinstance(x, int | float)]
    highs = [x for aim in (one, other) for x in (aim.high, aim.value) if isinstance(x, int | float)]
    return bool(lows and highs) and max(lows) > min(highs)


def _exclusive(ones: Collection[tuple[ConditionV1, bool]], others: Collection[tuple[ConditionV1, bool]]) -> bool:
    """Whether two guards can be seen never to hold together."""
    for (one, one_holds), (other, other_holds) in itertools.product(ones, others):
        if one == other and one_holds != other_holds:
            return True
        if one.op == other.op == "between" and one_holds and other_holds and _apart(one, other):
            return True
        aims = (
            _plain_aims(node if holds else ConditionV1("not", (node,))) if len(node.reads()) == 1 else ()
            for node, holds in ((one, one_holds), (other, other_holds))
            if node.op not in ("in", "or", "and")
        )
        if any(
            len(pair) == 2 and pair[0].reading == pair[1].reading and _disjoint(*pair)
            for pair in itertools.product(*aims)
        ):
            return True
    return False


def _apart(one: ConditionV1, other: ConditionV1) -> bool:
    ends = [arg.value for span in (one, other) for arg in span.args[1:] if isinstance(arg.value, int | float)]
    if len(ends) < 4:
        return False
    start, end, other_start, other_end = ends
    return (other_start - start) % DAY >= (end - start) % DAY and (start - other_start) % DAY >= (
        other_end - other_start
    ) % DAY
