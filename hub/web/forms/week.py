"""A weekly schedule as rows, and as a picture of the week. House values and prices both have one."""

import itertools
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple, Self

from pydantic import Field

from hub.goals.schedules import DAYS, EVERY_DAY, parse_days
from hub.sentences.language import WEEKDAYS, plain, say, template, time_of_day
from hub.web.forms.fields import Fields, clock, mistake, typed
from hub.web.forms.levels import clock_field
from hub.words import DAY, fold, parse_time_of_day

_SHADES = 4
_PERCENT = 100 / DAY
_SETS = {DAYS: template("Every day"), DAYS[:5]: template("Weekdays"), DAYS[5:]: template("Weekends")}


class ScheduleRow(Fields):
    start: str = ""
    value: str = ""
    days: list[str] = Field(default_factory=list)
    drawn: bool = False

    @classmethod
    def of(cls, written: Mapping[str, Any], value_key: str) -> Self:
        keys = {fold(key): value for key, value in written.items()}
        days = [DAYS[day] for day in sorted(parse_days(keys["days"]) if "days" in keys else EVERY_DAY)]
        return cls(start=clock_field(str(keys["from"])), value=typed(keys[value_key]), days=days, drawn=True)

    def written(self, value_key: str, value: object) -> dict[str, Any]:
        if not self.days or not set(self.days) <= set(DAYS):
            raise mistake(say("Schedule"), say("tick at least one day in each row"))
        days = {} if len(self.days) == len(DAYS) else {"days": self.days}
        return {"from": clock(say("Schedule"), self.start), value_key: value, **days}

    def words(self, value: str) -> str:
        usual = _SETS.get(tuple(self.days))
        days = say(usual) if usual else ", ".join(say(WEEKDAYS[day])[:3] for day in self.days)
        start = time_of_day(parse_time_of_day(self.start))
        return plain(say("{days} from {time}: {value}", days=days, time=start, value=value))


def tidy(entries: Sequence[ScheduleRow]) -> None:
    """A new row is for the same days as the one above it."""
    for above, entry in itertools.pairwise([ScheduleRow(days=list(DAYS)), *entries]):
        if not entry.drawn:
            entry.days = list(above.days)
            entry.drawn = True


def check(entries: Iterable[ScheduleRow]) -> None:
    values: dict[tuple[str, str], str] = {}
    for entry in entries:
        for day in (day for day in entry.days if values.setdefault((day, entry.start), entry.value) != entry.value):
            when = {"time": time_of_day(parse_time_of_day(entry.start)), "day": say(WEEKDAYS[day])}
            raise mistake(say("Schedule"), say("two rows begin at {time} on {day}", **when))


class Stretch(NamedTuple):
    """A part of a day with one value. Its place and width are percentages."""

    left: float
    width: float
    label: str
    shade: int


def picture(entries: Sequence[ScheduleRow], label: Callable[[str], str]) -> dict[str, list[Stretch]]:
    """Return the stretches of each day of the week. Rows that are not filled in yet are left out."""
    turns: dict[int, str] = {}
    for entry in (entry for entry in entries if entry.value):
        try:
            start = parse_time_of_day(entry.start)
        except ValueError:
            continue
        turns |= {number * DAY + start: entry.value for number, day in enumerate(DAYS) if day in entry.days}
    if not turns:
        return {}
    values = sorted(set(turns.values()), key=_size)
    week: dict[str, list[Stretch]] = {day: [] for day in DAYS}
    value = turns[max(turns)]
    for start, end in itertools.pairwise(sorted({*turns, *range(0, 8 * DAY, DAY)})):
        value = turns.get(start, value)
        shade = round(values.index(value) * (_SHADES - 1) / max(len(values) - 1, 1))
        day = week[DAYS[start // DAY]]
        stretch = Stretch(start % DAY * _PERCENT, 0, label(value), shade)
        if day and day[-1].label == stretch.label:
            stretch = day.pop()
        day.append(stretch._replace(width=stretch.width + (end - start) * _PERCENT))
    return week


def _size(value: str) -> tuple[float, str]:
    try:
        return float(value.replace(",", ".")), ""
    except ValueError:
        return 0, value
