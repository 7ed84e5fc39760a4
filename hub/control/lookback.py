"""A stretch of the past of one goal or device: what was said and done, and its readings beside what was wanted."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from engine_sdk import Combination, ReadingKey, Value, ValueKind
from hub.control import log, readings, sentences
from hub.control.devices import find_device
from hub.control.goals import find_goal
from hub.control.hub import Hub, Json
from hub.goals.aims import aims_of
from hub.goals.compiler import movable_ids
from hub.goals.evaluation import Evaluation
from hub.heart.goal_index import ActiveGoal
from hub.store.chain import Kind
from hub.store.history import Point
from hub.store.journal import Entry
from hub.words import DAY
from hub.world.names import AREA

MAX_TRACES = 8
MAX_ENTRIES = 2000
MAX_TOLD = 40
_PLOTTED = (ValueKind.NUMBER, ValueKind.BOOLEAN)

Band = tuple[float | None, float | None]


@dataclass
class Trace:
    name: str
    unit: str | None
    points: list[Point]
    band: Band | None


@dataclass
class Lookback:
    name: str
    start: float
    end: float
    traces: list[Trace]
    commands: list[float] = field(default_factory=list)
    holds: list[tuple[float, float]] = field(default_factory=list)
    entries: list[Json] = field(default_factory=list)
    """The newest, first."""


async def of_goal(hub: Hub, name: str, seconds: float) -> Lookback:
    kept = find_goal(hub, name)
    moved = movable_ids(kept.activation.goal)
    own = [(id, each) for id in moved if id in hub.layout.entities for each in hub.layout.entities[id].properties]
    return await _look_back(hub, kept.id, seconds, [*kept.scope.inputs, *own], [kept], moved)


async def of_device(hub: Hub, name: str, seconds: float) -> Lookback:
    id = find_device(hub, name)
    parts = sorted(hub.layout.parts(id), key=lambda part: part.diagnostic)
    keys = [(part.id, each) for part in parts for each in part.properties]
    movers = sorted({goal for part in parts for goal in hub.heart.movers(part.id)})
    goals = [hub.heart.goals[goal] for goal in movers]
    return await _look_back(hub, hub.layout.names.of(id), seconds, keys, goals, [part.id for part in parts])


async def _look_back(
    hub: Hub,
    name: str,
    seconds: float,
    keys: Sequence[ReadingKey],
    goals: Sequence[ActiveGoal],
    entity_ids: Sequence[str],
) -> Lookback:
    end = hub.clock.wall()
    start, bands = end - seconds, {key: band for kept in goals for key, band in _bands(hub, kept)}
    ranked = dict.fromkeys([*(key for key in reversed(bands) if key in keys), *keys])
    plotted = [key for key in ranked if (it := hub.world.spec(key)) and it.kind in _PLOTTED and not it.event]
    traces = [await _trace(hub, key, start, end, bands.get(key)) for key in plotted[:MAX_TRACES]]
    read = await hub.journal.read(MAX_ENTRIES, goals=[kept.id for kept in goals], entities=entity_ids)
    entries = [each for each in read if each.at >= start and (each.entity is None or each.entity in entity_ids)]
    commands = [each.at for each in entries if each.kind == Kind.INTENT]
    told = [_told(hub, each) for each in reversed(entries[-MAX_TOLD:])]
    return Lookback(name, start, end, traces, commands, list(_holds(read, end)), told)


def _bands(hub: Hub, kept: ActiveGoal) -> Iterator[tuple[ReadingKey, Band]]:
    """What the goal wants of each number now. What it wants of an area's mean is shown beside each member."""
    goal = kept.activation.goal
    evaluation = Evaluation(hub.heart.snapshot(kept), kept.record.timers)
    for condition in filter(None, (goal.within, goal.effect.condition if goal.effect else None)):
        for aim in aims_of(condition, evaluation, movable_ids(goal)):
            band = (exact, exact) if (exact := _number(aim.value)) is not None else (aim.low, aim.high)
            place, name = aim.reading
            derived = hub.layout.area(place).derived.get(name) if place.startswith(AREA) else None
            summed = derived and derived.combination is Combination.SUM and len(derived.members) > 1
            if band != (None, None) and not summed:
                yield from ((key, band) for key in (derived.members if derived else [aim.reading]))


def _number(value: Value) -> float | None:
    return value if isinstance(value, int | float) and not isinstance(value, bool) else None


async def _trace(hub: Hub, key: ReadingKey, start: float, end: float, band: Band | None) -> Trace:
    """History holds only changes, so it begins with the last one before the stretch, and ends with the present."""
    before, within = (
        await hub.history.read(key, start - DAY, start, 1),
        await hub.history.read(key, start, end, fine=True),
    )
    present, spec = hub.world.read(key, hub.clock.now()).evidence(), hub.world.spec(key)
    first = [Point(start, each.value) for each in before] if before or within else [Point(start, present)]
    return Trace(
        hub.layout.reading_name(key), spec.unit if spec else None, [*first, *within, Point(end, present)], band
    )


def _holds(entries: Sequence[Entry], end: float) -> Iterator[tuple[float, float]]:
    """From when a goal says that it holds back, until it says or does something else."""
    open_holds: dict[str | None, tuple[float, float]] = {}
    for entry in (each for each in entries if each.kind in (Kind.STATUS, Kind.INTENT)):
        if held := open_holds.pop(entry.goal, None):
            yield held[0], min(held[1], entry.at)
        if entry.kind == Kind.STATUS and "is on hold" in entry.body["text"]:
            open_holds[entry.goal] = entry.at, entry.body["until"] or end
    yield from ((since, min(until, end)) for since, until in open_holds.values())


def _told(hub: Hub, entry: Entry) -> Json:
    grounds = entry.body["readings"] if entry.kind in (Kind.INTENT, Kind.SHADOW) else ()
    seen = [readings.in_words(*each) for each in grounds[:10]]
    return log.told(hub, entry) | {"readings": seen, "sentence": sentences.of_entry(hub, entry)}
