"""What readings were, as points or as CSV."""

import csv
import io

from engine_sdk import PropertySpec, ReadingKey, Role
from hub.control.hub import Hub
from hub.control.moments import parse_moment
from hub.control.results.records import CsvText, HistoryPoint, HistoryResult, HistorySeries
from hub.errors import Cause, Refusal
from hub.store.history import MAX_READ, Point
from hub.words import presentable
from hub.world.lookup import Members, find_entities, find_place, find_reading, path_of
from hub.world.names import AREA, HOUSE

MAX_SERIES = 100
MAX_POINTS = 100_000  # of all series together; each takes 600 bytes on its way out


async def history(hub: Hub, name: str, since: str = "24h", until: str = "now") -> HistoryResult:
    """`name` is a reading, a device, a part of one, or a goal. An area's reading gives those it is made of."""
    return await history_of(hub, _keys(hub, name), since, until)


async def history_of(hub: Hub, keys: list[ReadingKey], since: str, until: str) -> HistoryResult:
    now = hub.clock.local(hub.clock.wall())
    start = parse_moment(since, now).start
    end = parse_moment(until, now).end
    if end < start:
        raise Refusal(Cause.INVALID_VALUE, f"{until!r} is earlier than {since!r}")
    keys = keys[:MAX_SERIES]
    return {"series": [await _series(hub, key, start, end, min(MAX_READ, MAX_POINTS // len(keys))) for key in keys]}


async def history_csv(hub: Hub, name: str, since: str = "24h", until: str = "now") -> CsvText:
    return as_csv(await history(hub, name, since, until))


def as_csv(result: HistoryResult) -> CsvText:
    rows = [
        (point["at"], series["name"], _inert(point["value"]), _inert(series["unit"]), point["low"], point["high"])
        for series in result["series"]
        for point in series["points"]
    ]
    text = io.StringIO()
    csv.writer(text).writerows([("time", "reading", "value", "unit", "low", "high"), *rows])
    return {"csv": text.getvalue()}


def _inert(value: object) -> object:
    """A spreadsheet would run text that starts like a formula."""
    if isinstance(value, bool):
        return str(value).lower()
    return f"'{value}" if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")) else value


def _keys(hub: Hub, name: str) -> list[ReadingKey]:
    layout = hub.layout
    path = path_of(name)
    if len(path) == 1 and path[0] in hub.heart.goals and layout.names.find(path[0]) not in layout.devices:
        return list(hub.heart.goals[path[0]].scope.inputs)
    return keys_of_place(hub, name)


def keys_of_place(hub: Hub, name: str) -> list[ReadingKey]:
    layout = hub.layout
    path = path_of(name)
    place = find_place(layout, path[0])
    if place == HOUSE and len(path) == 2 and path[1] in hub.world.flags:
        return [(HOUSE, path[1])]
    if place.startswith(AREA) and len(path) == 1:
        return [key for derived in layout.area(place).derived.values() for key in derived.members]
    groups = layout.area(place).groups if place.startswith(AREA) else layout.part_names(place)
    own = any(path[-1] in part.properties for part in layout.parts(place))
    if len(path) == 1 or (len(path) == 2 and path[1] in groups and not own):
        parts = (part for part in find_entities(layout, path) if part.role is not Role.SECRET)
        return [(part.id, property_name) for part in parts for property_name in part.properties]
    found = find_reading(layout, path)
    if isinstance(found, Members):
        return [reading.key for reading in found.readings]
    return list(layout.area(place).derived[found.key[1]].members) if place.startswith(AREA) else [found.key]


async def _series(hub: Hub, key: ReadingKey, start: float, end: float, most: int) -> HistorySeries:
    spec = hub.world.spec(key)
    points = await hub.history.read(key, start, end, most)
    return {
        "name": hub.layout.reading_name(key),
        "unit": spec.unit if spec else None,
        "truncated": len(points) >= most,
        "points": [_shown(hub, point, spec) for point in points],
    }


def _shown(hub: Hub, point: Point, spec: PropertySpec | None) -> HistoryPoint:
    shown: HistoryPoint = {
        "at": hub.moment(point.at),
        "value": presentable(point.value, spec),
        "low": point.low,
        "high": point.high,
    }
    if point.gap_until is not None:
        shown["gap_until"] = hub.moment(point.gap_until)
    if point.left_out:
        shown["left_out"] = point.left_out
    return shown
