"""Where the span of a `between` lies today, when an end of it follows the sun.

A time of day does not say which day is meant. Far north, sunset is at 00:20 tomorrow, and so later than "23:00".
Both ends are therefore counted from today's midnight, past 24 hours or below zero where needed. A span whose end
then comes before its start is empty: "18:00" to "sunset" is an evening in summer, and nothing in winter.
"""

import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from engine_sdk import ConditionV1, ReadingKey, WorldSnapshotV2
from hub.words import DAY
from hub.world.names import HOUSE

_HOUR = 3600
_NOON = 12 * _HOUR
_CROSSED = 18 * _HOUR  # from a waking time that was moved to 09:30 until "09:00" is no span, and not a whole day
_UP = "up"
_EARLIEST = {"sunrise": -6 * _HOUR, "sunset": 6 * _HOUR}
"""Each falls within the 24 hours from then."""
_EARLIEST_FIXED_END = {"sunrise": 3 * _HOUR, "sunset": _NOON + 1}
"""Of a span that starts at it. From sunset, "06:00" is tomorrow morning; from sunrise, "01:00" is tonight."""
_EARLIEST_FIXED_START = {"sunrise": -_NOON, "sunset": 0}
"""Of a span that ends at it. Until sunrise, "22:00" is yesterday evening."""
_NEAR = 3 * _HOUR  # an end with a larger offset is in another part of the day than its sunrise or sunset


class DailySpan(NamedTuple):
    start: float
    length: float


_NEVER = DailySpan(0, 0)
_ALL_DAY = DailySpan(0, DAY)


class _SunEnd(NamedTuple):
    event: str
    offset: float
    at: float
    """With the offset. Under the midnight sun, sunrise is infinitely early and sunset infinitely late."""
    polar_night: bool = False


def extra_reads(conditions: Iterable[ConditionV1]) -> Iterator[ReadingKey]:
    """Yield the reading of whether the sun is up, for spans that follow the sun.

    On a day with no sunrise, only that tells a polar day from a polar night.
    """
    for node in (node for condition in conditions for node in condition.walk() if node.op == "between"):
        yield from ((end.args[0].entity_id, _UP) for end in node.args[1:] if follows_sun(end))


def follows_sun(end: ConditionV1) -> bool:
    return end.op != "const" and end.args[0].entity_id != HOUSE and end.args[0].property in _EARLIEST


def span_of(start: ConditionV1, end: ConditionV1, snapshot: WorldSnapshotV2) -> DailySpan | None:
    """Return the span of the day between two ends, or None while the sun's times are unknown."""
    match _end_of(start, snapshot), _end_of(end, snapshot):
        case _SunEnd() as first, _SunEnd() as last:
            return _between_sun_ends(first, last)
        case _SunEnd() as first, float() as fixed:
            return _span(first.at, _on_its_day(fixed, _EARLIEST_FIXED_END[first.event] + _far_offset(first)))
        case float() as fixed, _SunEnd() as last:
            return _span(_on_its_day(fixed, _EARLIEST_FIXED_START[last.event] + _far_offset(last)), last.at)
        case float() as begins, float() as ends:
            length = DAY if ends - begins == DAY else (ends - begins) % DAY
            return DailySpan(begins, 0 if length > _CROSSED and _is_usually_short(start, end) else length)
    return None


def _is_usually_short(start: ConditionV1, end: ConditionV1) -> bool:
    """Return whether the span is under half a day with its ends at their defaults.

    An end that is a house value has its default as its own `value`.
    """
    if start.op == end.op == "const" or start.value is None or end.value is None:
        return False
    return (_seconds(end) - _seconds(start)) % DAY < _NOON


def _end_of(end: ConditionV1, snapshot: WorldSnapshotV2) -> _SunEnd | float | None:
    if end.op == "const":
        return _seconds(end)
    sun = end.args[0].entity_id
    event = end.args[0].property
    offset = _seconds(end.args[1])
    if not follows_sun(end):
        time = snapshot.number(sun, event)
        return None if time is None else (time + offset) % DAY
    if (time := snapshot.number(sun, event)) is not None:
        return _SunEnd(event, offset, _on_its_day(time, _EARLIEST[event]) + offset)
    if (up := snapshot.value(sun, _UP)) is None:
        return None
    # On the first and last day of the midnight sun one of the two is missing, though the sun is down for a moment.
    if up or any(snapshot.value(sun, other) is not None for other in _EARLIEST):
        return _SunEnd(event, offset, math.inf if event == "sunset" else -math.inf)
    return _SunEnd(event, offset, _NOON + offset, polar_night=True)


def _between_sun_ends(first: _SunEnd, last: _SunEnd) -> DailySpan:
    if first.event == last.event:
        return DailySpan(first.at, (last.offset - first.offset) % DAY) if math.isfinite(first.at) else _NEVER
    overnight = first.event == "sunset"
    if first.polar_night:
        return _ALL_DAY if overnight else _NEVER
    return _span(first.at, last.at + DAY * overnight)


def _span(start: float, end: float) -> DailySpan:
    """Return the span between two ends.

    A start that the sun does not give is the day's beginning, and such an end is the day's end.
    """
    if end <= start:
        return _NEVER
    start = 0 if start == -math.inf else start
    end = DAY if end == math.inf else end
    return DailySpan(start, min(max(end - start, 0), DAY))


def _on_its_day(time: float, earliest: float) -> float:
    return earliest + (time - earliest) % DAY


def _far_offset(end: _SunEnd) -> float:
    return end.offset if abs(end.offset) > _NEAR else 0


def _seconds(constant: ConditionV1) -> float:
    assert isinstance(constant.value, int | float)
    return float(constant.value)
