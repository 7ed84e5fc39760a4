"""The sun as seen from one place, computed offline, as functions of POSIX seconds."""

from collections.abc import Collection
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from functools import lru_cache, partial

from engine_sdk import PropertySpec, Value, ValueKind
from integrations.context.local_time import first_change, time_of_day

PROPERTIES = {
    "elevation": PropertySpec(ValueKind.NUMBER, "°", -90, 90),
    "azimuth": PropertySpec(ValueKind.NUMBER, "°", 0, 360),
    "up": PropertySpec(ValueKind.BOOLEAN),
    "phase": PropertySpec(ValueKind.TEXT, options=("night", "dawn", "day", "dusk")),
    "sunrise": PropertySpec(ValueKind.TIME_OF_DAY),
    "sunset": PropertySpec(ValueKind.TIME_OF_DAY),
}
HORIZON = -0.833  # degrees: the sun's centre when refraction lifts its upper edge into view
CIVIL_TWILIGHT = -6
REFRESH_SECONDS = 600
STRIDE_SECONDS = 60  # the sun cannot measurably pass a level and return within this
OUT_OF_REACH = 2.7  # degrees: more than the sun moves between refreshes, and more than half of twilight
HALF_DAY = 12 * 3600


class Sun:
    """Works out the sun's readings for one place, and when they next change."""

    def __init__(self, latitude: float, longitude: float, zone: tzinfo) -> None:
        from astral import Observer, sun  # only a hub that has a place pays for the import

        observer = Observer(latitude, longitude)
        self._zone = zone
        self._elevation = partial(sun.elevation, observer, with_refraction=False)
        self._azimuth = partial(sun.azimuth, observer)
        self._noon = partial(sun.noon, observer)
        self._rise_and_set = lru_cache(maxsize=1)(self._find_rise_and_set)

    def readings(self, wall: float) -> dict[str, Value]:
        second = int(wall)
        sunrise, sunset = self._rise_and_set(datetime.fromtimestamp(wall, self._zone).date())
        return {
            "elevation": self._shown(second),
            "azimuth": round(self._azimuth(datetime.fromtimestamp(second, UTC)), 1),
            "up": self._up(second),
            "phase": self._phase(second),
            "sunrise": sunrise,
            "sunset": sunset,
        }

    def next_turn(self, wall: float, thresholds: Collection[float]) -> int:
        """When the phase next turns or the elevation reaches or leaves a threshold; at the latest, a refresh."""

        def aspect(second: int) -> object:
            shown = self._shown(second)
            return self._phase(second), [(shown < threshold, shown > threshold) for threshold in thresholds]

        start = int(wall)
        height = self._height(start)
        if all(abs(height - level) > OUT_OF_REACH for level in (HORIZON, CIVIL_TWILIGHT, *thresholds)):
            return start + REFRESH_SECONDS
        before = aspect(start)
        for end in range(start + STRIDE_SECONDS, start + REFRESH_SECONDS + 1, STRIDE_SECONDS):
            if aspect(end) != before:
                return first_change(aspect, end - STRIDE_SECONDS, end)
        return start + REFRESH_SECONDS

    def _height(self, second: int) -> float:
        return self._elevation(datetime.fromtimestamp(second, UTC))

    def _shown(self, second: int) -> float:
        return round(self._height(second), 2)

    def _up(self, second: int) -> bool:
        return self._height(second) > HORIZON

    def _phase(self, second: int) -> str:
        height = self._height(second)
        if height > HORIZON:
            return "day"
        if height < CIVIL_TWILIGHT:
            return "night"
        return "dawn" if self._height(second + STRIDE_SECONDS) > self._height(second - STRIDE_SECONDS) else "dusk"

    def _find_rise_and_set(self, day: date) -> tuple[float | None, float | None]:
        """Either side of the day's solar noon, so that they agree with `up` and a sunset may fall after midnight."""
        midday = datetime.combine(day, time(12), self._zone)
        noons = (self._noon(day + timedelta(days)) for days in (-1, 0, 1))
        noon = int(min(noons, key=lambda noon: abs(noon - midday)).timestamp())

        def crossing(start: int, end: int) -> float | None:
            if self._up(start) == self._up(end):
                return None
            return time_of_day(first_change(self._up, start, end), self._zone)

        return crossing(noon - HALF_DAY, noon), crossing(noon, noon + HALF_DAY)
