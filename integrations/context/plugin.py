"""Reports each reading at the moment it turns, and sleeps in between."""

import asyncio
from collections.abc import Mapping
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from zoneinfo import ZoneInfo

from engine_sdk import (
    Clock,
    EntityV1,
    EvidenceGrade,
    Mirror,
    ObservationV1,
    Plugin,
    PluginContext,
    PropertySpec,
    ReadingKey,
    Value,
    load_static_manifest,
)
from integrations.context import local_time, sun, weather

JUST_AFTER = 0.002  # seconds, so that a timer never fires before the turn it waits for


class TimeAndSunProvider(Mirror):
    """A `Forecaster` and `Recomputer` of the time and the sun."""

    _clock: Clock
    _zone: ZoneInfo

    def __init__(self, plugin_id: str) -> None:
        super().__init__("context.provider", plugin_id, "context")
        self._sun: sun.Sun | None = None
        self._thresholds: frozenset[float] = frozenset()
        self._timers: dict[str, asyncio.TimerHandle] = {}
        self.add("time", local_time.PROPERTIES)
        self.add("sun", sun.PROPERTIES)

    def add(self, name: str, properties: Mapping[str, PropertySpec], silent_after: float = 0) -> None:
        self.put(EntityV1(name, self.target_id, "context", name, properties, silent_after=silent_after))

    def open(self, context: PluginContext) -> None:
        place = context.place
        self._clock, self._zone = context.clock, ZoneInfo(place.timezone)
        if place.latitude is not None and place.longitude is not None:
            self._sun = sun.Sun(place.latitude, place.longitude, self._zone)
        self.tell_time()

    def close(self) -> None:
        while self._timers:
            self._timers.popitem()[1].cancel()

    def watch(self, thresholds: Mapping[ReadingKey, frozenset[float]]) -> None:
        before = self._thresholds
        self._thresholds = thresholds.get(("sun", "elevation"), frozenset())
        if self._thresholds != before and "sun" in self._timers:
            self._tell_sun()

    def readings_at(
        self, entity_id: str, wall: float, thresholds: Mapping[ReadingKey, frozenset[float]]
    ) -> tuple[Mapping[str, Value], float] | None:
        if entity_id == "time":
            return local_time.readings(wall, self._zone), local_time.next_turn(wall, self._zone)
        if entity_id == "sun" and self._sun:
            return self._sun.readings(wall), self._sun.next_turn(wall, thresholds.get(("sun", "elevation"), ()))
        return None

    def tell(self, entity_id: str, values: Mapping[str, Value], grade: EvidenceGrade = EvidenceGrade.OBSERVED) -> None:
        now = self._clock.now()
        for name, value in values.items():
            self.report(ObservationV1(entity_id, name, value, now, EvidenceGrade.UNKNOWN if value is None else grade))

    def tell_time(self) -> None:
        self.close()
        if self._clock.trusted():
            wall = self._clock.wall()
            loop = asyncio.get_running_loop()
            self.tell("time", local_time.readings(wall, self._zone), EvidenceGrade.DERIVED)
            wait = local_time.next_turn(wall, self._zone) - wall
            self._timers["time"] = loop.call_later(wait + JUST_AFTER, self.tell_time)
        else:
            self.tell("time", dict.fromkeys(local_time.PROPERTIES))
        self._tell_sun()

    def _tell_sun(self) -> None:
        if timer := self._timers.pop("sun", None):
            timer.cancel()
        if not (self._sun and self._clock.trusted()):
            self.tell("sun", dict.fromkeys(sun.PROPERTIES))
            return
        wall = self._clock.wall()
        readings = self._sun.readings(wall).items()
        news = {
            name: value for name, value in readings if not (last := self.latest("sun", name)) or last.value != value
        }
        self.tell("sun", news, EvidenceGrade.DERIVED)
        wait = self._sun.next_turn(wall, self._thresholds) - wall
        self._timers["sun"] = asyncio.get_running_loop().call_later(wait + JUST_AFTER, self._tell_sun)


class Context(Plugin):
    """The plugin: the time and the sun, and the weather if the owner shares the home's location."""

    def __init__(self) -> None:
        manifest = load_static_manifest(Path(__file__).parent)
        self._provider = TimeAndSunProvider(manifest.id)
        self._running = ExitStack()
        super().__init__(manifest, providers=[self._provider])

    async def start(self, context: PluginContext) -> None:
        self._provider.open(context)
        self._running.callback(self._provider.close)
        self._running.callback(context.clock.subscribe(self._provider.tell_time))
        if context.settings.get("share_location"):
            self._start_weather(context)

    async def stop(self) -> None:
        self._running.close()

    def _start_weather(self, context: PluginContext) -> None:
        self._provider.add("weather", weather.PROPERTIES, weather.STALE_SECONDS)
        report = partial(self._provider.tell, "weather")
        place = context.place
        report(dict.fromkeys(weather.PROPERTIES))
        if place.latitude is None or place.longitude is None:
            context.report_health("There is no weather: it needs latitude and longitude under [home].")
            return
        url = context.settings.get("weather_url", weather.DEFAULT_URL)
        ask = partial(weather.fetch, url, place.latitude, place.longitude)
        self._running.callback(asyncio.create_task(weather.follow(ask, report, context.report_health)).cancel)


def load_plugin() -> Context:
    return Context()
