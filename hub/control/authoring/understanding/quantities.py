"""Numbers as people write them: `1,500 W`, `6.5kW`, `half an hour`, `twenty past six`, `8-9pm`."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from hub.words import DAY, spell

Kind = Literal["number", "time", "duration", "lux", "watts", "percent", "degrees", "kelvin", "times"]
HOUR = 3600
NOON = DAY // 2

_SMALL = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen"
_ONES = {word: value for value, word in enumerate(f"{_SMALL} seventeen eighteen nineteen".split())}
_TENS = {"twenty": 20, "thirty": 30, "forty": 40, "fifty": 50, "sixty": 60, "seventy": 70, "eighty": 80, "ninety": 90}
_UNITS: dict[str, tuple[Kind, float]] = {
    "seconds?|secs?|s": ("duration", 1),
    "minutes?|mins?|m": ("duration", 60),
    "hours?|hrs?|h": ("duration", HOUR),
    "days?(?! ?,? ?(?:and )?\\d+ (?:at )?night)": ("duration", DAY),  # but not in "21 day, 17 night"
    "lux|lx": ("lux", 1),
    "kilo ?watts?|kw": ("watts", 1000),
    "watts?|w": ("watts", 1),
    "%|per ?cent|pct": ("percent", 1),
    "(?:°|degrees?|deg)? ?(?:kelvin|k)": ("kelvin", 1),
    "(?:°|degrees?|deg)? ?(?:celsius|centigrade|c|fahrenheit|f)|°|degrees?|degs?": ("degrees", 1),
    "times|x(?!\\d)|openings": ("times", 1),
}
_OTHERS = """hundred thousand quarter midnight noon twice dozen oclock percent seconds minutes mins secs hours watts
kilowatts degrees celsius fahrenheit times"""
SPELLED = frozenset([*_ONES, *_TENS, *_OTHERS.split()])
"""The words that `read` knows."""

_TO_99 = rf"(?:(?:{'|'.join(_TENS)})(?:[ -]?(?:{'|'.join(list(_ONES)[1:10])})\b)?|(?:{'|'.join(_ONES)})\b)"
_TO_999 = rf"(?:(?:(?:{_TO_99}|a) )?hundred(?: (?:and )?{_TO_99}(?! hundred))?|{_TO_99})"
_IN_WORDS = rf"\b(?:(?:(?:{_TO_999}|a) )?thousand(?: (?:and )?{_TO_999}(?! thousand))?|{_TO_999})\b"
_NUMBER = r"\d{1,9}(?:\.\d+)?"
_UNIT = rf"(?:{'|'.join(_UNITS)})(?![a-z])"
_HALF_OF_DAY = r"(?:[ap]m\b|in the (?:morning|afternoon|evening)|at night|tonight)"
_AT = r"(?:at|from|until|untill|till?|by|for|between|before|after)"

# In order, each rewrites a way of saying something as digits and a unit.
_REWRITES = [
    (r"(?<![a-z])([ap])\.m\b\.?", r"\1m"),
    (r"(?<=\d)[, ](?=000\b)|(?<=\d),(?=\d{3}(?!\d))|(?<=\d)\.(?=\d00 ?(?:w|lux|lx|k\b))", ""),
    (r"(?<=\d),(?=\d\d?(?![\d:]))", "."),
    (r"(\d) point (\d)", r"\1.\2"),
    (r"\b([1-9])( to | and | or |-)([1-9]00\b)(?= ?(?:lux|lx))", r"\g<1>00\2\3"),  # "three to four hundred lux"
    (r"\b(\d+h)(\d+m)", r"\1 \2"),
    (r"\b(?:an?|1) (hour|minute) and a half", r"1.5 \1"),
    (r"(\d) and a half|(\d) ?½", r"\1\2.5"),
    (r"\b3 quarters of an hour", "45 min"),
    (r"\b(?:a )?quarter(?: of)?(?: an)?[ -]hour", "15 min"),
    (r"\b(?:a )?half(?: an)?[ -]hour", "30 min"),
    (r"\bhalf a minute", "30 s"),
    (r"\b(?:a )?couple(?: of)? (?=min|hour|sec)", "2 "),
    (r"\b(?:an?|per|the|any|each) (hour|minute|min)\b", r"1 \1"),
    (r"(?<=times )(?:in )?(?:a|per) day\b", "1 day"),
    (r"\btwice\b(?! a (?:week|day))", "2 times"),
    (r"\b(?:a )?dozen\b", "12"),
    (r"\bto half(?: brightness| way)?\b(?! past| \d)|\bhalf ?way\b|\bhalf brightness", "50%"),
    (r"\b(?:12 )?midnight\b", "12:00am"),
    (r"\b(?:12 )?noon\b|(?:(?<=at )|(?<=until )|(?<=till ))midday\b", "12:00pm"),
    (r"\bhalf (?:past )?(\d\d?)\b", r"\1:30"),
    (r"\b(?:a )?quarter (past|after|to) (?=\d)", r"15 min \1 "),
    (r"\b(\d\d?) (past) (?=\d)", r"\1 min \2 "),
    (rf"\b(at|by|until|till?) (5|10|20|25) to (?=(?:1[0-2]|[1-9])\b(?![:.]\d| ?{_UNIT}))", r"\1 \2 min to "),
    (r"\b(\d\d?) ?oclock", r"\1:00"),
    (r"\b(\d\d?)[hu]([0-5]\d)\b(?! ?m)", r"\1:\2"),
    (rf"\b(\d\d?)\.([0-5]\d)(?!\d| ?{_UNIT})", r"\1:\2"),
    (rf"\b(\d\d?) (?:oh )?([0-5]\d)(?= ?{_HALF_OF_DAY})(?! at night)", r"\1:\2"),
    (rf"\b({_AT} (?:1[0-2]|[1-9])) ([1-5][05])\b(?![:.]\d| ?{_UNIT})", r"\1:\2"),
    (r"\b(\d\d?)([0-5]\d)(?= ?[ap]m\b)", r"\1:\2"),
    (r"\b(0\d)([0-5]\d)\b", r"\1:\2"),
    (r"\b(until|till?) (2[0-3])([0-5]\d)\b", r"\1 \2:\3"),
    (r"(?<=\d)-(?=[a-z])", " "),
]
_QUANTITY = re.compile(
    rf"""(?<![a-z\d])(?:
      (?:(?P<offset>\d\d?)\ min(?:ute)?s?\ (?P<way>past|to)\ (?=(?:1[0-2]|[1-9])(?!\d|\ ?{_UNIT.replace(" ", "[ ]")})))?
      (?P<hour>2[0-4]|[01]?\d)
      (?(offset)|(?=:[0-5]\d|\ ?[ap]m\b|\ in\ the\ (?:morning|afternoon|evening)|\ tonight))
      (?::(?P<minute>[0-5]\d))?\ ?(?P<half>[ap]m\b)?
    | (?P<number>{_NUMBER})(?:\ ?(?P<unit>{_UNIT.replace(" ", "[ ]")})|(?![a-z\d]))
    )""",
    re.VERBOSE,
)


@dataclass(frozen=True)
class Quantity:
    kind: Kind
    value: float
    """A time is in seconds after midnight, and a duration in seconds."""
    said: str
    either_half: bool = False
    """For a time such as 7:30, which may be in the morning or in the evening."""

    @property
    def is_mild(self) -> bool:
        """Whether it is a bare number that could be a room's temperature."""
        return self.kind == "number" and 14 <= self.value <= 26


def read(text: str) -> list[str | Quantity]:
    """The lower-case text in pieces: its quantities, and what stands between them."""
    text = re.sub(_IN_WORDS, _as_digits, text)
    for pattern, replacement in _REWRITES:
        text = re.sub(pattern, replacement, text)
    pieces: list[str | Quantity] = []
    for piece in _pieces(text):
        match [*pieces[-2:], piece]:
            case [Quantity("duration") as large, "" | " " | " and ", Quantity("duration") as small] if (
                large.value > small.value
            ):
                pieces[-2:] = [Quantity("duration", large.value + small.value, f"{large.said} {small.said}")]
            case _:
                pieces.append(piece)
    return pieces


def _pieces(text: str) -> Iterator[str | Quantity]:
    end = 0
    for found in _QUANTITY.finditer(text):
        yield text[end : found.start()]
        yield _time(found) if found["hour"] else _amount(found)
        end = found.end()
    yield text[end:]


def _as_digits(found: re.Match[str]) -> str:
    before = found.string[: found.start()]
    after = found.string[found.end() :]
    is_counted = re.match(rf"[ -]?(?:{_UNIT}|[ap]m\b|oclock|and a half|point)", after) or (
        re.search(rf"\b(?:{_AT}|past|to|point) $", before) and not after.startswith(" of")
    )
    if found[0] == "one" and not is_counted:  # as in "no one" and "one of us"
        return found[0]
    thousands = rest = 0
    for word in re.findall("|".join([*_TENS, *reversed(_ONES), "hundred", "thousand"]), found[0]):
        if word == "thousand":
            thousands = (rest or 1) * 1000
            rest = 0
        else:
            rest = (rest or 1) * 100 if word == "hundred" else rest + (_ONES | _TENS)[word]
    return str(thousands + rest)


def _time(found: re.Match[str]) -> Quantity:
    hour = int(found["hour"])
    minute = int(found["minute"] or 0)
    either_half = not found["half"] and 1 <= hour <= 12 and not found["hour"].startswith("0")
    if found["half"] and hour <= 12:
        hour = hour % 12 + 12 * (found["half"] == "pm")
    minute += int(found["offset"] or 0) * (-1 if found["way"] == "to" else 1)
    return Quantity("time", (hour * HOUR + minute * 60) % DAY, found[0].strip(), either_half)


def _amount(found: re.Match[str]) -> Quantity:
    value = float(found["number"])
    unit = found["unit"]
    if not unit:
        return Quantity("number", value, found[0])
    kind, factor = next(meaning for pattern, meaning in _UNITS.items() if re.fullmatch(pattern, unit))
    if unit == "k" and value < 100:  # 5k is 5000 of whatever is meant
        return Quantity("number", value * 1000, found[0])
    if kind == "degrees" and re.search(r"(?:[a-z] -|minus )$", found.string[: found.start()]):
        value = -value
    if kind == "degrees" and unit.endswith(("f", "fahrenheit")):
        value = round((value - 32) / 1.8 * 2) / 2
    return Quantity(kind, float(spell(value * factor)), found[0])
