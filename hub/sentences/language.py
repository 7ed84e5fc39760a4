"""The one way to text for people: templates with named fields, and the forms of times, amounts and lists.

Every template passes `say` or `say_for`, and one that is kept in a table is marked with `template`. So
`xgettext -ksay -ksay_for:1,2 -ktemplate` finds them all. The page's templates also have `say_marked`, and its menus
have their text in each `Link`.
"""

import gettext
from collections.abc import Sequence
from datetime import datetime

from hub.sentences import formats
from hub.words import DAY, printable, spell

MAX_LISTED = 5
MAX_QUOTED = 200
MAX_SENTENCE = 400
CELSIUS = "°C"
CELSIUS_APART = "Δ°C"
"""The unit of a difference between two temperatures."""

_AS_TYPED = "\x02"  # stands before text that `sentence` must not give a capital
_translations = gettext.NullTranslations()


def template(text: str) -> str:
    """Marks a template that is given to `say` later."""
    return text


def say(text: str, /, **fields: object) -> str:
    """Fields are filled in once, so braces in a label stay as they are."""
    return _translations.gettext(text).format(**fields)


def say_for(one: str, several: str, count: float, /, **fields: object) -> str:
    """The template that fits the count, which is also its field `count`."""
    return _translations.ngettext(one, several, 1 if count == 1 else max(round(count), 2)).format(count=count, **fields)


def as_typed(text: str) -> str:
    """A label or a device's own text, on one line, which keeps its spelling even at the start of a sentence."""
    return _AS_TYPED + _cut(printable(" ".join(text.split())), MAX_QUOTED)


def sentence(text: str) -> str:
    """The text as it is shown: with a capital, and within the limit."""
    return _cut(plain(text[:1].upper() + text[1:]), MAX_SENTENCE)


def plain(text: str) -> str:
    """A part of a sentence as it is shown."""
    return text.replace(_AS_TYPED, "")


def _cut(text: str, limit: int) -> str:
    return text if len(text) <= limit else f"{text[: limit - 1]}…"


def all_of(items: Sequence[str]) -> str:
    """`a, b and c`, or `a, b, c and 7 more`."""
    return _listed(items, template("{first} and {last}"))


def one_of(items: Sequence[str]) -> str:
    return _listed(items, template("{first} or {last}"))


def _listed(items: Sequence[str], pair: str) -> str:
    shown = list(dict.fromkeys(items))
    if len(shown) > MAX_LISTED:
        shown[MAX_LISTED - 1 :] = [say("{count} others", count=len(shown) - MAX_LISTED + 1)]
    return say(pair, first=", ".join(shown[:-1]), last=shown[-1]) if shown[1:] else "".join(shown)


def amount(number: float, unit: str | None = None) -> str:
    if unit in (CELSIUS, CELSIUS_APART):
        return temperature(number, apart=unit == CELSIUS_APART)
    if unit == "°":
        return say("{number}°", number=spell(number))
    return say("{number} {unit}", number=spell(number), unit=as_typed(unit)) if unit else spell(number)


def temperature(celsius: float, *, apart: bool = False) -> str:
    """`apart` is for a difference, which another scale converts without its offset."""
    fahrenheit = formats.current().fahrenheit
    if apart:
        degrees = round(celsius * 1.8, 1) if fahrenheit else celsius
        return say_for("{number} degree", "{number} degrees", degrees, number=spell(degrees))
    if fahrenheit:
        return say("{number} °F", number=spell(round(formats.in_fahrenheit(celsius), 1)))
    return say("{number} °C", number=spell(celsius))


def time_of_day(seconds: float) -> str:
    hours, minutes = divmod(int(seconds) % DAY // 60, 60)
    if formats.current().twelve_hours:
        form = template("{hours}:{minutes:02} AM") if hours < 12 else template("{hours}:{minutes:02} PM")
        return say(form, hours=hours % 12 or 12, minutes=minutes)
    return say("{hours:02}:{minutes:02}", hours=hours, minutes=minutes)


def moment(then: datetime, now: datetime) -> str:
    """A time, with its day unless that is today."""
    time = time_of_day(then.hour * 3600 + then.minute * 60)
    days = (then.date() - now.date()).days
    if days == 0:
        return time
    if days == 1:
        return say("{time} tomorrow", time=time)
    return say("{time} on {date}", time=time, date=day_of_year(then.month, then.day))


def day_of_year(month: int, day: int) -> str:
    return say("{day} {month}", day=day, month=say(MONTHS[month - 1]))


def span(seconds: float) -> str:
    """`10 minutes`, `1 hour and 30 minutes`."""
    days, rest = divmod(round(seconds), DAY) if seconds > DAY else (0, round(seconds))
    hours, rest = divmod(rest, 3600)
    minutes, rest = divmod(rest, 60)
    parts = [
        days and say_for("{count} day", "{count} days", days),
        hours and say_for("{count} hour", "{count} hours", hours),
        minutes and say_for("{count} minute", "{count} minutes", minutes),
        rest and say_for("{count} second", "{count} seconds", rest),
    ]
    return all_of([part for part in parts if part]) or say("{count} seconds", count=spell(float(seconds)))


def stretch(seconds: float) -> str:
    """A span as it follows "the last": `hour`, `10 minutes`."""
    single = {60.0: template("minute"), 3600.0: template("hour")}
    return say(single[seconds]) if seconds in single else span(seconds)


MONTHS = (
    template("January"), template("February"), template("March"), template("April"), template("May"),
    template("June"), template("July"), template("August"), template("September"), template("October"),
    template("November"), template("December"),
)  # fmt: skip
WEEKDAYS = {
    "mon": template("Monday"), "tue": template("Tuesday"), "wed": template("Wednesday"), "thu": template("Thursday"),
    "fri": template("Friday"), "sat": template("Saturday"), "sun": template("Sunday"),
}  # fmt: skip
