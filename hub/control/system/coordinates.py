"""A latitude or longitude as maps show it: `52.37`, `52,37° N`, `S 33.9`, `4°54'14.9"E`."""

import re
from typing import Literal

from hub.errors import Cause, Refusal
from hub.sentences.language import say, template

Axis = Literal["latitude", "longitude"]

_SIDES = {"latitude": ("n", "s", 90), "longitude": ("e", "w", 180)}
_ADVICE = {
    "latitude": template("the latitude is a number from -90 to 90, such as 52.37 or 33.87° S"),
    "longitude": template("the longitude is a number from -180 to 180, such as 4.90 or 9.14° W"),
}
_SIDE = "north|south|east|west|[nsew]"
_NUMBER = r"\d{1,3}(?:[.,]\d{1,20})?"
_ANGLE = re.compile(
    rf"(?P<before>{_SIDE})? ?(?P<sign>[-+\u2212\u2013])? ?(?P<degrees>{_NUMBER}) ?[°º˚]?"
    rf"(?: ?(?<!\d)(?P<minutes>{_NUMBER}) ?['\u2032\u2019]?"
    rf"(?: ?(?<!\d)(?P<seconds>{_NUMBER}) ?(?:[\"\u2033\u201d]|'')?)?)?"
    rf" ?(?P<after>{_SIDE})?"
)
_BETWEEN_THE_TWO = re.compile(r"(?<=[ns]),? +(?=\d)| *; *|, +|,(?=-?\d+\.)")


def parse_place(latitude: str, longitude: str) -> tuple[float | None, float | None]:
    """Parse a latitude and a longitude. Both may have been pasted into the first field."""
    if not longitude and len(both := _BETWEEN_THE_TWO.split(latitude.lower()[:200], maxsplit=1)) == 2:
        latitude, longitude = both
    if not (latitude or longitude):
        return None, None
    return _angle(latitude, "latitude"), _angle(longitude, "longitude")


def _angle(typed: str, axis: Axis) -> float:
    positive, negative, most = _SIDES[axis]
    if found := _ANGLE.fullmatch(" ".join(typed.lower().split())):
        degrees, minutes, seconds = (
            float((found[part] or "0").replace(",", ".")) for part in ("degrees", "minutes", "seconds")
        )
        angle = degrees + minutes / 60 + seconds / 3600
        side = (found["before"] or found["after"] or "")[:1]
        is_negative = found["sign"] not in (None, "+")
        agrees = side in ("", negative) or (side == positive and not is_negative)
        if agrees and angle <= most and max(minutes, seconds) < 60 and not (found["before"] and found["after"]):
            return round(-angle if is_negative or side == negative else angle, 6)
    raise Refusal(Cause.INVALID_VALUE, say(_ADVICE[axis]))
