"""Text as owners type and read it: names, durations, times of day and values."""

import bisect
import difflib
import keyword
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:  # the command line needs this file, and starts twice as fast without the SDK
    from engine_sdk import EntityV1, PropertySpec, Value

MAX_NAME = 80
MAX_DURATION = 10 * 366 * 86_400
DAY = 86_400
_NEIGHBOURS = 12

# Letters that Unicode does not take apart into a letter and an accent.
_PLAIN = str.maketrans({"ø": "o", "æ": "ae", "œ": "oe", "ł": "l", "đ": "d", "ð": "d", "þ": "th", "\u0131": "i"})
_OPPOSITES = {"on": "off", "open": "closed", "locked": "unlocked"}
_UNITS = {"d": DAY, "h": 3600, "m": 60, "s": 1}
_SPAN = r"(\d+(?:\.\d+)?) *(d(?:ays?)?|h(?:ours?|rs?)?|m(?:in(?:ute)?s?)?|s(?:ec(?:ond)?s?)?) *"


def fold(text: str) -> str:
    """Lower case, without accents, and with one `_` for every run of other signs."""
    if not text.isascii():
        parts = unicodedata.normalize("NFKD", text).casefold().translate(_PLAIN)
        text = unicodedata.normalize("NFC", "".join(part for part in parts if not unicodedata.combining(part)))
    return re.sub(r"[\W_]+", "_", text.lower()).strip("_")[:MAX_NAME]


def slug(text: str) -> str:
    """A name that a condition can hold; empty if the text has no letter or digit."""
    name = fold(text)
    return f"d_{name}" if name[:1].isdigit() or keyword.iskeyword(name) or name in ("true", "false") else name


def titled(name: str) -> str:
    """What to show for a name of which nobody typed another spelling: `hall_lamp` is `Hall lamp`."""
    return re.sub(r"^d_(?=\d)", "", name).replace("_", " ").replace(".", " ").capitalize()


def as_label(typed: str) -> str:
    """The text as it is shown, on one line. Empty if it is a bare name such as `hall_lamp`."""
    label = printable(" ".join(typed.split()))[:MAX_NAME]
    return "" if label == slug(typed) else label


def suggestion(wrong: str, valid: Iterable[str]) -> str:
    """The end of a sentence about a wrong name, with the nearest right one."""
    nearest = difflib.get_close_matches(wrong[:MAX_NAME], list(valid), n=1, cutoff=0)
    return f"; the nearest is {nearest[0]!r}" if nearest else ""


class NameIndex:
    """Suggests among many names at a cost that does not grow with their number."""

    def __init__(self, names: Iterable[str]) -> None:
        self._forwards = sorted(names)
        self._backwards = sorted(name[::-1] for name in self._forwards)

    def near(self, wrong: str) -> set[str]:
        """The names that begin or end most like it, since a slip leaves one of its ends whole."""
        if len(self._forwards) <= 4 * _NEIGHBOURS:
            return set(self._forwards)
        return {*_around(self._forwards, wrong), *(name[::-1] for name in _around(self._backwards, wrong[::-1]))}


def _around(ordered: Sequence[str], text: str) -> Sequence[str]:
    place = bisect.bisect(ordered, text)
    return ordered[max(place - _NEIGHBOURS, 0) : place + _NEIGHBOURS]


def parse_duration(text: object) -> float:
    typed = " ".join(text.lower().split()) if isinstance(text, str) else ""
    if not re.fullmatch(f"(?:{_SPAN}){{1,4}}", typed):
        raise ValueError(f'{text!r:.80} is not a duration; write it in quotes with a unit, as "30s", "5m" or "1h30m"')
    seconds = sum(float(number) * _UNITS[unit[0]] for number, unit in re.findall(_SPAN, typed))
    if seconds > MAX_DURATION:
        raise ValueError(f"{text!r:.80} is longer than ten years")
    return seconds


def duration(seconds: float) -> str:
    """The two largest units: `1h5m`, `40s`."""
    rest = round(seconds)
    parts: list[str] = []
    for unit, size in _UNITS.items():
        count, rest = divmod(rest, size)
        if count or parts:
            parts.append(f"{count}{unit}" if count else "")
    return "".join(parts[:2]) or "0s"


def parse_time_of_day(text: str) -> int:
    """Seconds after midnight."""
    match = re.fullmatch(r"([01]?\d|2[0-3]|24(?=:00$)):([0-5]\d)(?::([0-5]\d))?", text.strip())
    if not match:
        raise ValueError(f'{text!r} is not a time of day; write it on the 24-hour clock, as "06:30"')
    return int(match[1]) * 3600 + int(match[2]) * 60 + int(match[3] or 0)


def presentable(value: "Value", spec: "PropertySpec | None") -> "Value":
    """The value as JSON shows it: a time of day is `HH:MM:SS`."""
    if spec and spec.kind in ("clock", "time_of_day") and isinstance(value, int | float):
        minutes, seconds = divmod(int(value) % DAY, 60)
        return f"{minutes // 60:02}:{minutes % 60:02}:{seconds:02}"
    return value


def spell(value: object, unit: str | None = None) -> str:
    if value is None:
        return "unknown"
    if isinstance(value, bool):
        return str(value).lower()
    text = f"{round(value, 3):.10g}" if isinstance(value, float) else str(value)
    return f"{text} {unit}" if unit else text


def phrase(parameters: Mapping[str, object], entity: "EntityV1 | None" = None) -> str:
    """A command's parameters as one would say them: `on, brightness 40`. Given the entity, a time is `06:30`."""

    def one(name: str, value: object) -> str:
        spec = entity.properties.get(name) if entity else None
        if spec and spec.kind == "time_of_day" and isinstance(value, int | float):
            value = str(presentable(value, spec)).removesuffix(":00")
        if name == "value":  # a number, a choice or a house value has no other
            return ("on" if value else "off") if isinstance(value, bool) else one("", value).lstrip()
        if isinstance(value, bool):
            return name if value else _OPPOSITES.get(name, f"not {name}")
        text = printable(spell(value))
        if not text.strip():
            return f"no {name}" if name else "nothing"
        return f"{name} {text[:57]}..." if len(text) > 60 else f"{name} {text}"

    return ", ".join(one(name, value) for name, value in parameters.items())


def listing(items: Sequence[str], most: int = 4) -> str:
    """`a, b and c`, or `a, b, c, d and 7 more`."""
    shown = [*items[:most], f"{len(items) - most} more"] if len(items) > most + 1 else list(items)
    return " and ".join(filter(None, (", ".join(shown[:-1]), *shown[-1:])))


def printable(text: str) -> str:
    """The text with nothing in it that a terminal or log would act on. A no-break space, as before a unit, stays."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() or c == "\xa0" else ascii(c)[1:-1] for c in text)
