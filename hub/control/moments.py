"""Moments as the owner types them: `03:12`, `yesterday 03:12`, `2026-12-09 03:12`, or `2h` for that long ago."""

import re
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta, tzinfo

from hub.errors import Cause, Refusal
from hub.words import DAY, parse_duration, parse_time_of_day

_FORMS = '"03:12", "yesterday 03:12", "2026-12-09 03:12", or "2h" for that long ago'


@dataclass(frozen=True)
class TypedTime:
    """POSIX seconds. What was typed covers a span: `03:12` is that whole minute."""

    start: float
    end: float


def parse_moment(typed: str, now: datetime) -> TypedTime:
    text = " ".join(typed.lower().split())
    try:
        if text == "now":
            return TypedTime(now.timestamp(), now.timestamp())
        if re.match(r"\d{4}-", text):
            return _not_before_1970(_dated(text, now.tzinfo))
        if match := re.fullmatch(r"(today|yesterday)? ?(\d+:[\d:]+)?", text or "?"):
            return _recent(match[1], match[2], now)
        then = now.timestamp() - parse_duration(text.removesuffix(" ago"))
    except (ValueError, OverflowError):
        raise Refusal(Cause.INVALID_VALUE, f"{typed[:80]!r} is not a time; write it as {_FORMS}") from None
    return _not_before_1970(TypedTime(then, then))


def _not_before_1970(moment: TypedTime) -> TypedTime:
    """Nothing is recorded that early, and the year 1 cannot be shown in every time zone."""
    return TypedTime(max(moment.start, 0), max(moment.end, 0))


def parse_setting_of_clock(typed: str, zone: tzinfo) -> float:
    try:
        moment = _dated(typed.strip(), zone)
    except (ValueError, OverflowError):
        moment = None
    if moment is None or moment.end - moment.start > 60:
        raise Refusal(Cause.INVALID_VALUE, f'{typed[:80]!r} is not a date and time; write it as "2026-12-09 14:30"')
    return moment.start


def _dated(text: str, zone: tzinfo | None) -> TypedTime:
    then = datetime.fromisoformat(re.sub(r"(?<=[ t])(\d:)", r"0\1", text, count=1).upper())
    start = (then if then.tzinfo else then.replace(tzinfo=zone)).timestamp()
    return TypedTime(start, start + (DAY if ":" not in text else 1 if re.search(r"\d:\d\d:\d\d", text) else 60))


def _recent(day: str | None, clock: str | None, now: datetime) -> TypedTime:
    def on(which: date) -> float:
        seconds = parse_time_of_day(clock) if clock else 0
        return (datetime.combine(which, time(), now.tzinfo) + timedelta(seconds=seconds)).timestamp()

    start = on(now.date())
    if day == "yesterday" or (day is None and start > now.timestamp()):
        start = on(now.date() - timedelta(days=1))
    return TypedTime(start, start + (DAY if clock is None else 60 if clock.count(":") == 1 else 1))
