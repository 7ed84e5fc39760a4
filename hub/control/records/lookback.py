"""A stretch of the past of one goal or device: what was said and done, and its readings beside what was wanted."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from engine_sdk import Combination, ReadingKey, Role, Value, ValueKind
from hub.control.devices import readings
from hub.control.devices.devices import find_device
from hub.control.goals.goals import find_goal
from hub.control.hub import Hub, Json
from hub.control.records import log
from hub.control.records.traces import Band, Stretch, Trace, read_traces
from hub.control.records.why import permission_of
from hub.goals.aims import aims_of
from hub.goals.compiler import movable_ids
from hub.goals.evaluation import Evaluation
from hub.heart.goal_index import ActiveGoal
from hub.store.chain import EntryKind
from hub.store.journal import JournalEntry
from hub.words import DAY
from hub.world.names import AREA

MAX_TRACES = 8
MAX_MARKS = 2000
MAX_TOLD = 100  # at a time


@dataclass(frozen=True)
class Topic:
    """A goal or a device, with all that has to do with it."""

    name: str
    keys: Sequence[ReadingKey]
    goals: Sequence[ActiveGoal]
    entity_ids: Sequence[str]
    device: str | None = None


@dataclass
class Lookback:
    traces: list[Trace]
    gaps: list[Stretch]
    commands: list[float]
    holds: list[Stretch]


def of_goal(hub: Hub, name: str) -> Topic:
    active_goal = find_goal(hub, name)
    moved = movable_ids(active_goal.activation.goal)
    own = [
        (id, property_name)
        for id in moved
        if id in hub.layout.entities
        for property_name in hub.layout.entities[id].properties
    ]
    return Topic(active_goal.id, [*active_goal.scope.inputs, *own], [active_goal], moved)


def of_device(hub: Hub, name: str) -> Topic:
    id = find_device(hub, name)
    parts = hub.layout.parts(id)
    goals = [hub.heart.goals[goal] for goal in sorted({goal for part in parts for goal in hub.heart.movers(part.id)})]
    shown = hub.layout.main_parts(id) or [part for part in parts if part.role is not Role.SECRET]
    own = [(part.id, property_name) for part in shown for property_name in part.properties]
    read = [
        key
        for active_goal in goals
        for key in active_goal.scope.inputs
        if key[0] not in hub.layout.devices[id].entity_ids
    ]
    keys = [*own[: MAX_TRACES // 2], *read, *own[MAX_TRACES // 2 :]]
    return Topic(hub.layout.names.of(id), keys, goals, [part.id for part in parts], id)


async def look_back(hub: Hub, topic: Topic, start: float, end: float) -> Lookback:
    bands = {key: band for active_goal in topic.goals for key, band in _bands(hub, active_goal)}
    ranked = dict.fromkeys([*(key for key in reversed(bands) if key in topic.keys), *topic.keys])
    drawn = [key for key in ranked if (spec := hub.world.spec(key)) and spec.kind is not ValueKind.CLOCK]
    traces, gaps = await read_traces(hub, drawn[: 2 * MAX_TRACES], start, end)
    traces = [trace for trace in traces if any(point.value is not None for point in trace.points)][:MAX_TRACES]
    for trace in traces:
        trace.band = bands.get(trace.key)
    read = await _entries(hub, topic, MAX_MARKS, start - DAY, end, None, (EntryKind.STATUS, EntryKind.INTENT))
    commands = [entry.at for entry in read if entry.kind == EntryKind.INTENT and entry.at >= start]
    return Lookback(traces, gaps, commands, list(_holds(read, end)))


async def story(hub: Hub, topic: Topic, start: float, end: float, before: int | None) -> tuple[list[Json], int | None]:
    """The newest entries first, and the `before` that gives older ones if there are any."""
    entries = await _entries(hub, topic, MAX_TOLD + 1, start, end, before, ())
    told = [_told(hub, entry) for entry in reversed(entries[-MAX_TOLD:])]
    return told, told[-1]["sequence"] if len(entries) > MAX_TOLD else None


async def _entries(
    hub: Hub, topic: Topic, limit: int, start: float, end: float, before: int | None, kinds: Sequence[EntryKind]
) -> list[JournalEntry]:
    return await hub.journal.read(
        limit,
        before=before,
        since=start,
        until=end,
        kinds=kinds,
        goals=[active_goal.id for active_goal in topic.goals],
        entities=topic.entity_ids,
        no_other_entity=topic.device is not None,
    )


def _bands(hub: Hub, active_goal: ActiveGoal) -> Iterator[tuple[ReadingKey, Band]]:
    """What the goal wants of each number now. What it wants of an area's mean is shown beside each member."""
    goal = active_goal.activation.goal
    evaluation = Evaluation(hub.heart.snapshot(active_goal), active_goal.record.timers)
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


def _holds(entries: Sequence[JournalEntry], end: float) -> Iterator[tuple[float, float]]:
    """Yield the spans from when a goal says that it holds back, until it says or does something else."""
    open_holds: dict[str | None, tuple[float, float]] = {}
    for entry in (entry for entry in entries if entry.kind in (EntryKind.STATUS, EntryKind.INTENT)):
        if held := open_holds.pop(entry.goal, None):
            yield held[0], min(held[1], entry.at)
        if entry.kind == EntryKind.STATUS and "is on hold" in entry.body["text"]:
            open_holds[entry.goal] = entry.at, entry.body["until"] or end
    yield from ((since, min(until, end)) for since, until in open_holds.values())


def _told(hub: Hub, entry: JournalEntry) -> Json:
    told: Json = {**log.told(hub, entry, in_words=True)}
    if entry.kind not in (EntryKind.INTENT, EntryKind.SHADOW):
        return told
    seen = [readings.in_words(*reading) for reading in entry.body["readings"][:10]]
    return told | {"readings": seen, "permission": permission_of(entry)}
