"""The history of a room or a device in everyday words: a summary of each reading, and each change of state."""

import itertools
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from engine_sdk import ReadingKey, Role, Value, ValueKind
from hub.control.devices import readings
from hub.control.hub import Hub
from hub.control.records.traces import Stretch, Trace, downtime, read_traces, stretch_of
from hub.control.results.records import PlaceHistory, ReadingSummary, StateChange
from hub.control.rights import THE_OWNER, Account
from hub.errors import Cause, Refusal
from hub.sentences.language import all_of, say, say_for, span
from hub.words import slug, suggestion
from hub.world.layout import device_id
from hub.world.names import HOUSE

MAX_READINGS = 40
MAX_CHANGES = 100
_OF_EACH_DEVICE = 2  # readings, in the history of a room
_FIRST = (
    "temperature", "setpoint", "humidity", "occupancy", "motion", "presence", "on", "open", "locked", "position",
    "power",
)  # fmt: skip


@dataclass
class Review:
    id: str
    start: float
    end: float
    traces: list[Trace]
    gaps: list[Stretch]
    more_readings: int


async def show(
    hub: Hub, name: str, since: str = "24h", until: str = "now", *, account: Account = THE_OWNER
) -> PlaceHistory:
    """`name` is a room or a device. The changes come newest first."""
    return described(hub, await review_of(hub, find_own_place(hub, name, account), *stretch_of(hub, since, until)))


def find_own_place(hub: Hub, name: str, account: Account) -> str:
    """A name outside a guest's rooms is refused just as one that does not exist."""
    layout = hub.layout
    id = hub.layout.names.find(slug(name))
    if id and (id in layout.devices or id in layout.residents) and account.sees(layout, id):
        return id
    near = (near for near in layout.names_near(slug(name)) if account.sees(layout, layout.names.find(near)))
    raise Refusal(Cause.UNKNOWN_NAME, f"{name[:80]!r} is no room or device{suggestion(slug(name), near)}")


async def review_of(hub: Hub, id: str, start: float, end: float) -> Review:
    keys = _of_room(hub, id) if id in hub.layout.residents else _of_device(hub, id)
    start = max(start, min(await hub.history.begins() or end, end))
    traces, gaps = await read_traces(hub, keys[:MAX_READINGS], start, end, within=id)
    known = [trace for trace in traces if any(point.value is not None for point in trace.points)]
    return Review(id, start, end, known, gaps, len(keys[MAX_READINGS:]))


def _of_room(hub: Hub, area: str) -> list[ReadingKey]:
    """What sums each device up, and its presses. Readings of one kind stand together."""
    keys = []
    for device in sorted(hub.layout.residents[area], key=hub.layout.names.of):
        main = hub.layout.main_parts(device)
        # A thermostat may give its temperature twice, but a switch with two gangs has two states.
        by_kind: dict[object, ReadingKey] = {}
        for key in readings.row_keys(hub, sorted(main, key=lambda part: not part.families)):
            by_kind.setdefault(key if key[1] == "on" else key[1], key)
        telling = list(by_kind.values())
        keys += ([key for key in telling if key[1] in _FIRST] or telling)[:_OF_EACH_DEVICE]
        keys += ((part.id, name) for part in main for name, spec in part.properties.items() if spec.event)
    return sorted(keys, key=lambda key: _FIRST.index(key[1]) if key[1] in _FIRST else len(_FIRST))


def _of_device(hub: Hub, id: str) -> list[ReadingKey]:
    if id == HOUSE:
        return [(HOUSE, name) for name in sorted(hub.world.flags)]
    parts = sorted(
        (part for part in hub.layout.parts(id) if part.role is not Role.SECRET), key=lambda part: part.diagnostic
    )
    every = [
        (part.id, name) for part in parts for name, spec in part.properties.items() if spec.kind is not ValueKind.CLOCK
    ]
    return [key for key in dict.fromkeys([*readings.row_keys(hub, hub.layout.main_parts(id)), *every]) if key in every]


def described(hub: Hub, review: Review) -> PlaceHistory:
    changes = sorted((change for trace in review.traces for change in _changes(trace)), key=lambda change: change[0])
    return {
        "name": hub.layout.names.of(review.id),
        "label": hub.layout.names.label(review.id),
        "since": hub.moment(review.start),
        "until": hub.moment(review.end),
        "gaps": downtime(hub, review.gaps),
        "readings": [summary_of(trace, review.end) for trace in review.traces],
        "more_readings": review.more_readings,
        "changes": [_told(hub, *change) for change in reversed(changes[-MAX_CHANGES:])],
        "earlier_changes": len(changes[:-MAX_CHANGES]),
    }


def _told(hub: Hub, at: float, trace: Trace, value: Value) -> StateChange:
    entity = hub.layout.entities.get(trace.key[0])
    return {
        "at": hub.moment(at),
        "reading": trace.name,
        "device": hub.layout.names.of(device_id(entity)) if entity else None,
        "label": trace.label,
        "value": value,
        "words": trace.words(value),
    }


def _changes(trace: Trace) -> Iterator[tuple[float, Trace, Value]]:
    """Learning a value for the first time, or the same one again after a gap, is no change."""
    last = None
    for point in () if trace.is_number else (point for point in trace.points if point.value is not None):
        if trace.spec.event or last not in (None, point.value):
            yield point.at, trace, point.value
        last = point.value


def summary_of(trace: Trace, end: float) -> ReadingSummary:
    """Summarise a reading's history, counting only the time in which it was known."""
    ends = [*(point.at for point in trace.points[1:]), end]
    held = [
        (point, max(until - point.at, 0))
        for point, until in zip(trace.points, ends, strict=False)
        if point.value is not None
    ]
    left_out = sum(point.left_out for point in trace.points)
    summary: ReadingSummary = {
        "name": trace.name,
        "label": trace.label,
        "unit": trace.spec.unit,
        "left_out": left_out,
        "low": None,
        "high": None,
        "mean": None,
        "summary": say("Nothing is recorded"),
    }
    numbers = [(point.value, seconds) for point, seconds in held if isinstance(point.value, int | float)]
    if not held:
        return summary
    if trace.spec.event:
        return summary | {"summary": say_for("Once", "{count} times", len(held) + left_out)}
    if not (trace.is_number and numbers):
        return summary | {"summary": _of_states(trace, [(point.value, seconds) for point, seconds in held], left_out)}
    extremes = [
        *(value for value, _ in numbers),
        *(extreme for p, _ in held for extreme in (p.low, p.high) if extreme is not None),
    ]
    low = min(extremes)
    high = max(extremes)
    total = sum(seconds for _, seconds in numbers)
    mean = sum(value * seconds for value, seconds in numbers) / total if total else numbers[-1][0]
    words = {"low": trace.words(low), "high": trace.words(high), "mean": trace.words(mean)}
    if words["low"] == words["high"]:
        text = say("{value}, with no change", value=words["low"])
    else:
        text = say("{low} to {high}, {mean} on average", **words)
    return summary | {"low": low, "high": high, "mean": round(mean, 4), "summary": text}


def _of_states(trace: Trace, held: Sequence[tuple[Value, float]], left_out: int) -> str:
    seconds = Counter[Value]()
    for value, lasted in held:
        seconds[value] += round(lasted)
    if len(seconds) == 1:
        return say("{value}, with no change", value=trace.words(held[0][0]))
    if trace.spec.kind is not ValueKind.BOOLEAN:
        parts = [
            say("{value} for {span}", value=trace.words(value), span=_roughly(n)) for value, n in seconds.most_common()
        ]
        return all_of(parts)
    times = sum(value is True for value, _ in itertools.groupby(value for value, _ in held))
    if left_out:  # the time between the changes that were kept says little
        return say("{value} about {count} times", value=trace.words(True), count=times + left_out // 2)
    fields = {"value": trace.words(True), "span": _roughly(seconds[True])}
    return say_for("{value} once, for {span}", "{value} {count} times, for {span} in all", times, **fields)


def _roughly(seconds: float) -> str:
    unit = 1 if seconds < 60 else 60 if seconds < 10 * 3600 else 3600
    return span(round(seconds / unit) * unit)
