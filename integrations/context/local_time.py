"""The local clock and calendar, as functions of POSIX seconds."""

from bisect import bisect_left
from collections.abc import Callable
from datetime import datetime, tzinfo

from engine_sdk import PropertySpec, Value, ValueKind

WEEKDAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
PROPERTIES = {
    "now": PropertySpec(ValueKind.CLOCK),
    "weekday": PropertySpec(ValueKind.TEXT, options=WEEKDAYS),
    "month": PropertySpec(ValueKind.NUMBER, minimum=1, maximum=12),
    "day": PropertySpec(ValueKind.NUMBER, minimum=1, maximum=31),
    "date": PropertySpec(ValueKind.TEXT),
    "fortnight": PropertySpec(ValueKind.NUMBER, minimum=1, maximum=2),
}
LONGEST_DAY = 26 * 3600


def readings(wall: float, zone: tzinfo) -> dict[str, Value]:
    local = datetime.fromtimestamp(wall, zone)
    return {
        "now": time_of_day(wall, zone),
        "weekday": WEEKDAYS[local.weekday()],
        "month": local.month,
        "day": local.day,
        "date": f"{local:%m-%d}",
        # Not the week's number, which is odd twice running after a year of 53 weeks. Day 1 was a Monday.
        "fortnight": (local.toordinal() - 1) // 7 % 2 + 1,
    }


def time_of_day(wall: float, zone: tzinfo) -> float:
    """What the clock on the wall shows, which on a daylight-saving day is not the time since midnight."""
    local = datetime.fromtimestamp(wall, zone)
    return local.hour * 3600 + local.minute * 60 + local.second + local.microsecond / 1e6


def next_turn(wall: float, zone: tzinfo) -> int:
    """The next midnight or daylight-saving change."""

    def face(second: int) -> object:
        local = datetime.fromtimestamp(second, zone)
        return local.date(), local.utcoffset()

    return first_change(face, int(wall), int(wall) + LONGEST_DAY)


def first_change(aspect: Callable[[int], object], start: int, end: int) -> int:
    """The first second at which something differs from what it was at `start`, given that it does not turn back."""
    before = aspect(start)
    return start + bisect_left(range(start, end), True, key=lambda second: aspect(second) != before)
