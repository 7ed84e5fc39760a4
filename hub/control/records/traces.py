"""Readings through a stretch of the past, from its first instant: unknown while the hub or their device was away."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator, Collection, Sequence
from dataclasses import dataclass, field

from engine_sdk import AVAILABLE, EvidenceGrade, PropertySpec, ReadingKey, ValueKind
from hub.control.hub import Hub
from hub.control.moments import parse_moment
from hub.control.results.authoring import Span
from hub.errors import Cause, Refusal
from hub.sentences.labels import Labels
from hub.sentences.language import say, sentence
from hub.sentences.states import in_words, label_of
from hub.store.history import Point
from hub.world.layout import device_id
from hub.world.names import HOUSE, RESERVED

_POINTS_PER_TURN = 500  # then the goals get their turn
_RESTART = 120  # seconds
_SAME_AS_OPEN = ("door", "window", "opening", "garage_door")  # a contact reports under both names
_PRESENCE = ("occupancy", "presence", "motion")

Band = tuple[float | None, float | None]
Stretch = tuple[float, float]


@dataclass
class Trace:
    """One reading over time. Each point holds until the next."""

    key: ReadingKey
    name: str
    label: str
    spec: PropertySpec
    points: list[Point] = field(default_factory=list)
    band: Band | None = None
    """What a goal wants of it."""

    @property
    def is_number(self) -> bool:
        return self.spec.kind is ValueKind.NUMBER and not self.spec.event

    def words(self, value: bool | float | str | None) -> str:
        name = "on" if self.key[0] == HOUSE and isinstance(value, bool) else self.key[1]  # a flag, whatever its name
        return say("Pressed") if self.spec.event and value is True else in_words(name, value, self.spec)

    @property
    def steady_value(self) -> bool | float | str | None:
        """Return the reading's only value, or None if it had several or is a press."""
        seen = {value for point in self.points for value in (point.value, point.low, point.high) if value is not None}
        return seen.pop() if len(seen) == 1 and not self.spec.event else None


def stretch_of(hub: Hub, since: str, until: str) -> Stretch:
    """Parse two typed times into a stretch that ends no later than now."""
    now = hub.clock.local(hub.clock.wall())
    start = parse_moment(since, now).start
    end = parse_moment(until, now).end
    if end < start:
        raise Refusal(Cause.INVALID_VALUE, f"{until!r} is earlier than {since!r}")
    if start > now.timestamp():
        raise Refusal(Cause.INVALID_VALUE, f"{since} has not come yet")
    return start, min(end, hub.clock.wall())


def downtime(hub: Hub, gaps: Sequence[Stretch]) -> list[Span]:
    """Return the gaps as they are shown, leaving out mere restarts."""
    return [{"since": hub.moment(start), "until": hub.moment(end)} for start, end in gaps if end - start >= _RESTART]


async def read_traces(
    hub: Hub, keys: Sequence[ReadingKey], start: float, end: float, within: str | None = None
) -> tuple[list[Trace], list[Stretch]]:
    """The traces, and when the hub was off. `within` is a device that their labels need not name."""
    specs = ((key, hub.world.spec(key)) for key in keys if not (key[1] in _SAME_AS_OPEN and (key[0], "open") in keys))
    traces = {
        key: Trace(key, hub.layout.reading_name(key), _label(hub, key, within), spec) for key, spec in specs if spec
    }
    gaps = []
    async for key, point in walk(hub, traces, start, end):
        if key:
            traces[key].points.append(point)
            continue
        gaps.append((point.at, min(point.gap_until or end, end)))
        for trace in traces.values():
            trace.points.append(Point(point.at, None))
    return list(traces.values()), gaps


async def walk(
    hub: Hub, keys: Collection[ReadingKey], start: float, end: float
) -> AsyncIterator[tuple[ReadingKey | None, Point]]:
    """Yield each reading's value at the start, and then every change. A gap has no reading, and ends all values."""
    of_entity = defaultdict[str, list[ReadingKey]](list)
    lasting = [key for key in keys if (spec := hub.world.spec(key)) and not spec.event and key[1] != AVAILABLE]
    for key in lasting:
        of_entity[key[0]].append(key)
    wanted = {*keys, *((id, AVAILABLE) for id in of_entity if id != HOUSE)}
    latest = await _values_at(hub, [key for key in wanted if key in lasting or key[1] == AVAILABLE], start)
    away = {key[0] for key, point in latest.items() if key[1] == AVAILABLE and point.value is False}
    for key in (key for key in keys if key in latest and (key[0] not in away or key[1] == AVAILABLE)):
        yield key, latest[key]
    count = 0
    async for changed, point in hub.history.changes(wanted, start, end):
        if changed is None:
            latest = {}
            away = set()
            yield None, point
            continue
        if changed[1] == AVAILABLE and (point.value is False) != (changed[0] in away):
            away ^= {changed[0]}
            for key in (key for key in of_entity[changed[0]] if key in latest):
                yield key, Point(point.at, None if changed[0] in away else latest[key].value)
        latest[changed] = point
        if changed in keys and (changed[0] not in away or changed[1] == AVAILABLE):
            yield changed, point
        if (count := count + 1) % _POINTS_PER_TURN == 0:
            await asyncio.sleep(0)


async def _values_at(hub: Hub, keys: Sequence[ReadingKey], wall: float) -> dict[ReadingKey, Point]:
    """What has not changed since then is known without a search through the store."""
    steady = {
        key: reading.latest.evidence()
        for key in keys
        if (reading := hub.world.reading(key))
        and reading.latest.grade is not EvidenceGrade.DERIVED
        and hub.clock.wall_at(reading.changed_at) < wall
    }
    stored = await hub.history.values_at([key for key in keys if key not in steady], wall)
    values = steady | {key: point.value for key, point in stored.items()}
    return {key: Point(wall, value) for key, value in values.items()}


def _label(hub: Hub, key: ReadingKey, within: str | None) -> str:
    """`Hall lamp`, `Radiator: Target`, or within that device `Target`."""
    layout = hub.layout
    entity = hub.layout.entities.get(key[0])
    if entity is None or layout.names.of(device := device_id(entity)) in RESERVED:
        return sentence(Labels(layout).reading(key)).replace("“", "").replace("”", "")
    own = "" if key[1] in ("on", "value") else label_of(key[1])
    controlled = [part for part in layout.main_parts(device) if part.families and key[1] in part.properties]
    is_one_of_several = layout.reading_name(key).count(".") > 1 and controlled != [entity]
    if key[1] == "value" or is_one_of_several or (not own and entity.diagnostic):
        part = layout.part_label(entity)
        own = part if own.lower() in part.lower() else f"{part} {own.lower()}"
    if key[1] in _PRESENCE and not entity.diagnostic and device != within:
        own = ""  # "Someone" says it
    if device == within:
        return own or say("State")
    name = layout.names.label(device)
    return name if own.lower() in name.lower() else say("{device}: {reading}", device=name, reading=own)
