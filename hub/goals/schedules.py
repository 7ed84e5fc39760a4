"""A weekly schedule: which entry is in force at a moment, and when the next one begins. Pure."""

from collections.abc import Iterator, Sequence
from datetime import date, datetime, time, timedelta
from typing import NamedTuple
from zoneinfo import ZoneInfo

from engine_sdk import Value
from hub.words import fold, suggestion

DAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
_IN_FULL = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_DAY_NUMBERS = {name[:end]: number for number, name in enumerate(_IN_FULL) for end in range(3, len(name) + 1)}
_SETS_OF_DAYS = {"weekdays": range(5), "weekend": range(5, 7), "weekends": range(5, 7)}
EVERY_DAY = frozenset(range(7))


class ScheduleEntry(NamedTuple):
    start: int
    """Seconds after midnight, by the clock on the wall."""
    days: frozenset[int]
    """Monday is 0."""
    value: Value


class ScheduleOccurrence(NamedTuple):
    """An entry on one particular day."""

    wall: float
    value: Value


def parse_days(typed: object) -> frozenset[int]:
    """Parse days such as `["mon", "Tuesday"]`, `"mon-fri"`, `"sat, sun"` or `"weekend"`."""
    words = typed.split(",") if isinstance(typed, str) else typed
    if not (isinstance(words, list) and words and all(isinstance(word, str) for word in words)):
        raise ValueError('days is a list, as ["mon", "tue"]')
    return frozenset(day for word in words for day in _days_of(fold(word)))


def _days_of(word: str) -> Sequence[int]:
    if word in _SETS_OF_DAYS:
        return _SETS_OF_DAYS[word]
    first, _, last = word.partition("_")
    if not {first, last or first} <= _DAY_NUMBERS.keys():
        raise ValueError(f"{word!r} is not a day{suggestion(word, (*DAYS, *_SETS_OF_DAYS))}")
    start = _DAY_NUMBERS[first]
    end = _DAY_NUMBERS[last or first]
    return [(start + count) % 7 for count in range((end - start) % 7 + 1)]


def turns_around(
    entries: Sequence[ScheduleEntry], wall: float, zone: ZoneInfo
) -> tuple[ScheduleOccurrence, ScheduleOccurrence]:
    """The last turn up to that moment, and the first after it."""
    today = datetime.fromtimestamp(wall, zone).date()
    back = (turn for count in range(8) for turn in reversed(list(_turns(entries, today - timedelta(count), zone))))
    ahead = (turn for count in range(8) for turn in _turns(entries, today + timedelta(count), zone))
    return next(turn for turn in back if turn.wall <= wall), next(turn for turn in ahead if turn.wall > wall)


def _turns(entries: Sequence[ScheduleEntry], day: date, zone: ZoneInfo) -> Iterator[ScheduleOccurrence]:
    for entry in sorted((entry for entry in entries if day.weekday() in entry.days), key=lambda entry: entry.start):
        yield ScheduleOccurrence(
            _first_reached(datetime.combine(day, time()) + timedelta(seconds=entry.start), zone), entry.value
        )


def _first_reached(local: datetime, zone: ZoneInfo) -> float:
    """Return when the clock first reaches a local time.

    A time that summer time skips is reached when the clock jumps. One that comes twice counts the first time.
    """
    while datetime.fromtimestamp(wall := local.replace(tzinfo=zone).timestamp(), zone).replace(tzinfo=None) != local:
        local = local.replace(second=0) + timedelta(minutes=1)
    return wall
