"""Days and stretches of time, as a list or a plot names them."""

from datetime import date, datetime

from hub.sentences.language import WEEKDAYS, day_of_year, say, template, time_of_day

_NEAR = {-1: template("yesterday"), 0: template("today"), 1: template("tomorrow")}
_FAR = 300  # days, past which a date could be taken for one of another year


def clock(then: datetime) -> str:
    return time_of_day(then.hour * 3600 + then.minute * 60)


def weekday(day: date) -> str:
    return say(list(WEEKDAYS.values())[day.weekday()])


def day_name(day: date, today: date) -> str:
    """`today`, `yesterday`, `Tuesday 3 March`."""
    apart = (day - today).days
    if apart in _NEAR:
        return say(_NEAR[apart])
    form = template("{weekday} {date}") if abs(apart) < _FAR else template("{weekday} {date} {year}")
    return say(form, weekday=weekday(day), date=day_of_year(day.month, day.day), year=day.year)


def day_and_time(then: datetime, today: date) -> str:
    return say("{day} {time}", day=day_name(then.date(), today), time=clock(then))


def stretch(start: datetime, end: datetime, today: date) -> str:
    """`today 22:00 to tomorrow 02:00`, or `today 13:00 to 15:00`."""
    last = clock(end) if end.date() == start.date() else day_and_time(end, today)
    return say("{start} to {end}", start=day_and_time(start, today), end=last)
