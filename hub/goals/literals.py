"""Colours and days of the year as people type them, and the one spelling that their readings use."""

import re
from datetime import date

from hub.words import suggestion

_MONTHS = ("january", "february", "march", "april", "may", "june", "july", "august", "september", "october", "november",
           "december")  # fmt: skip
_LEAP_YEAR = 2000


def parse_colour(typed: str) -> str:
    """`#rrggbb` from that, `#rgb` or a CSS name. Raises `ValueError`.

    A lamp's colour says nothing of its brightness, so a name stands for its hue at full brightness.
    """
    import webcolors  # few houses name a colour, so the others do not load it

    text = re.sub(r"[\s_-]", "", typed.lower())
    if re.fullmatch("#([0-9a-f]{3}){1,2}", text):
        return str(webcolors.normalize_hex(text))
    if text not in (names := webcolors.names()):
        raise ValueError(f"{typed[:80]!r} is no CSS colour name or #rrggbb{suggestion(text, names)}")
    channels = webcolors.name_to_rgb(text)
    if not any(channels):
        raise ValueError("a lamp cannot be black; switch it off instead")
    return "#" + bytes(round(255 * channel / max(channels)) for channel in channels).hex()


def parse_day_of_year(typed: str) -> str:
    """Parse `12-24`, `12-4`, `24 Dec` or `December 24` into the form `12-24`. Raises `ValueError`."""
    text = typed.strip().lower()
    month = day = 0
    if numbers := re.fullmatch(r"(\d\d?)-(\d\d?)", text):
        month = int(numbers[1])
        day = int(numbers[2])
    elif re.fullmatch(r"\d\d?(st|nd|rd|th|\.)? *[a-z]{3,}|[a-z]{3,}\.? *\d\d?(st|nd|rd|th)?", text):
        word = re.findall("[a-z]{3,}", text)[0]
        month = next((number for number, name in enumerate(_MONTHS, 1) if name.startswith(word)), 0)
        day = int(re.findall(r"\d+", text)[0])
    try:
        return f"{date(_LEAP_YEAR, month, day):%m-%d}"
    except ValueError:
        raise ValueError(f'{typed[:80]!r} is no day of the year; write the month first, as "12-24"') from None
