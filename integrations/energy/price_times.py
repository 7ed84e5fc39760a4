"""The times in a price file: how they are spelled, and which moments they stand for."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo

from engine_sdk import ContractError

_OFFSETS = {"z": 0, "utc": 0, "gmt": 0, "wet": 0, "west": 1, "bst": 1, "cet": 1, "cest": 2, "eet": 2, "eest": 3}
# In a heading, "CET" is how markets say Central European time with its summer hour.
_HEADING_ZONES = {
    "UTC": "UTC", "GMT": "UTC", "WET": "Europe/Lisbon", "CET": "Europe/Brussels", "EET": "Europe/Helsinki",
}  # fmt: skip
# How the name of each month begins in English, German, Dutch, French and the Scandinavian languages.
_MONTHS = (
    "j[aä]n", "f[eé][bv]", "m[aä]r|maa|mrt", "a[pv]r", "ma[yij]|mei", "jun|juin",
    "jul|juil", "aug|ao[uû]", "sep", "o[ck]t", "nov", "d[eé][csz]",
)  # fmt: skip
_MONTH = rf"(?P<month>{'|'.join(_MONTHS)})[^\W\d]{{0,7}}\.?"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th|\.)?"
_NAMED_DATES = (
    re.compile(rf"(?<![\d:]){_DAY}[-/ ]?{_MONTH},?[-/ ]?(?P<year>\d{{4}}|\d\d)(?![\d:])", re.IGNORECASE),
    re.compile(rf"\b{_MONTH} ?{_DAY},? (?P<year>\d{{4}})(?![\d:])", re.IGNORECASE),
)
_DATE = re.compile(r"(?<![\d.:])(\d{4}|\d\d?)([-./])(\d\d?)\2(\d{4}|\d\d?)(?![\d:])")
_TIME = re.compile(
    r"(?<![\d:])(?P<hour>\d\d?):(?P<minute>\d\d)(?P<seconds>:\d\d(\.\d+)?)?\s*(?P<half>[ap]m)?\s*"
    rf"(\(?(?P<zone>{'|'.join(_OFFSETS)})\b\)?)?",
    re.IGNORECASE,
)
# "00:00-01:00" is an hour, not an offset; so a minus counts only after the seconds or an ISO "T".
_OFFSET = re.compile(r"(?:\+|(?:(?<=\d:\d\d:\d\d)|(?<=\.\d{3})|(?<=T\d\d:\d\d))(-))([01]\d):?([0-5]\d)?(?![\d:])")
_HOURS = re.compile(r"(\d\d?)\s*[-\u2013]\s*(\d\d?)")


@dataclass(frozen=True, slots=True)
class Stamp:
    """When a row's price starts, as it is written."""

    line: int
    date: str
    seconds: int
    """After that date's midnight."""
    offset: timedelta | None
    lasts: int | None
    """By the clock, where the row also gives an end."""


def without_month_names(cell: str) -> str:
    """Rewrite dates such as `Oct 24, 2025` or `24. Oktober 2025` as `2025-10-24`."""

    def in_numbers(found: re.Match[str]) -> str:
        month = next(n for n, name in enumerate(_MONTHS, 1) if re.fullmatch(name, found["month"], re.IGNORECASE))
        return f"{found['year'].rjust(3, '0').rjust(4, '2')}-{month:02}-{found['day']:0>2}"

    for spelling in _NAMED_DATES:
        cell = spelling.sub(in_numbers, cell)
    return cell


def has_date(cell: str) -> bool:
    return bool(_DATE.search(cell))


def tells_time(cell: str) -> bool:
    return has_date(cell) or bool(_TIME.match(cell) or _HOURS.fullmatch(cell))


def zone_in(heading: str) -> ZoneInfo | None:
    named = re.search(rf"({'|'.join(_HEADING_ZONES)})(?![A-Z])(?:\s*([-+]\d\d?))?", heading.upper())
    if named and named[2]:
        return ZoneInfo(f"Etc/GMT{-int(named[2]):+d}") if abs(int(named[2])) <= 12 else None
    return ZoneInfo(_HEADING_ZONES[named[1]]) if named else None


def stamp_of(line: int, cells: Sequence[str]) -> Stamp:
    """Parse the cells that hold the date, the start and perhaps the end."""
    text = " ".join(f"{hours[1]}:00 {hours[2]}:00" if (hours := _HOURS.fullmatch(cell)) else cell for cell in cells)
    day = _DATE.search(text)
    rest = _DATE.sub(" ", text)
    offset = _OFFSET.search(rest)
    times = list(_TIME.finditer(_OFFSET.sub(" ", rest)))
    if not (day and times):
        raise ContractError(f"line {line}: {text[:60]!r} is no date and time; write them as 2026-03-29 14:00")
    start, *ends = (_seconds(line, time) for time in times[:2])
    shift = timedelta(hours=_OFFSETS[zone.lower()]) if (zone := times[0]["zone"]) else None
    if offset:
        shift = timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0)) * (-1 if offset[1] else 1)
    lasts = (ends[0] - start) % 86_400 if ends else 0
    return Stamp(line, day[0], start, shift, lasts + (lasts % 300 == 240) * 60 or None)  # an end of 00:59 means 01:00


def _seconds(line: int, time: re.Match[str]) -> int:
    hour = int(time["hour"])
    minute = int(time["minute"])
    if minute > 59 or hour * 60 + minute > 24 * 60:
        raise ContractError(f"line {line}: {time[0].strip()!r} is no time of day")
    if time["half"]:
        hour = hour % 12 + 12 * (time["half"].lower() == "pm")
    return hour * 3600 + minute * 60


def clock_times(stamps: Sequence[Stamp], order: str | None) -> list[datetime]:
    """What a wall clock showed at each. `order` is the owner's word on 01/02/2026: `dmy` or `mdy`."""
    written = dict.fromkeys(stamp.date for stamp in stamps)
    readings = [
        {text: _date(text, date_order) for text in written} for date_order in ([order] if order else ["dmy", "mdy"])
    ]
    days, *others = sorted(readings, key=_implausibility)
    if wrong := next((stamp for stamp in stamps if days[stamp.date] is None), None):
        raise ContractError(f"line {wrong.line}: {wrong.date} is no date")
    if others and others[0] != days and _implausibility(others[0]) == _implausibility(days):
        raise ContractError(
            f"line {stamps[0].line}: {stamps[0].date} may have the day or the month first; "
            'set date_order = "dmy" or "mdy"'
        )
    midnights = {text: datetime.combine(day, datetime.min.time()) for text, day in days.items() if day}
    return [midnights[stamp.date] + timedelta(seconds=stamp.seconds) for stamp in stamps]


def _implausibility(days: dict[str, date | None]) -> tuple[int, bool]:
    """How many are no dates, and whether the rest leave gaps. Read the wrong way, days in a row are months apart."""
    real = {day for day in days.values() if day}
    return [*days.values()].count(None), bool(real) and (max(real) - min(real)).days >= len(real)


def _date(text: str, order: str) -> date | None:
    first, second, third = map(int, re.split(r"\D", text))
    if first > 999:
        year = first
        month = second
        day = third
    else:
        year = third if third > 999 else 2000 + third
        month, day = (second, first) if order == "dmy" or "." in text else (first, second)
    try:
        return date(year, month, day) if 2000 <= year < 2200 else None
    except ValueError:
        return None


def moments(stamps: Sequence[Stamp], clocks: Sequence[datetime], zone: tzinfo) -> list[float | None]:
    """Return the POSIX times of rows that come oldest first. A time that the clocks skipped gives None."""
    seen: set[datetime] = set()
    found: list[float | None] = []
    for stamp, clock in zip(stamps, clocks, strict=True):
        # The hour that comes twice in autumn is told apart only by the order of its rows.
        local = clock.replace(tzinfo=zone if stamp.offset is None else timezone(stamp.offset), fold=clock in seen)
        seen.add(clock)
        exists = local.astimezone(UTC).astimezone(local.tzinfo).replace(tzinfo=None) == clock
        found.append(local.timestamp() if exists else None)
    return found
