import subprocess
import sys
from asyncio import sleep
from datetime import date
from zoneinfo import ZoneInfo

import pytest
from astral import Observer
from astral.sun import sunrise, sunset

from engine_sdk import EvidenceGrade, Forecaster, Place, check_plugin
from integrations.context import load_plugin
from tests.integrations.lender import AMSTERDAM, Lender

pytestmark = pytest.mark.virtual
HOUR, DAY = 3600, 86400
TROMSO = Place("Europe/Oslo", 69.65, 18.96)


def timeline(hub, entity_id, name):
    """Each report, with the seconds since the first."""
    reports = hub.reports(entity_id, name)
    return [(round(each.observed_at - reports[0].observed_at), each.value) for each in reports]


async def test_the_clock_is_reported_only_at_midnight(tmp_path):
    hub = Lender(tmp_path, "2026-05-31T22:00+02:00")
    plugin = await hub.start(load_plugin())
    await sleep(DAY + 3 * HOUR)
    assert check_plugin(plugin) == ()
    assert [(at, round(now)) for at, now in timeline(hub, "time", "now")] == [
        (0, 22 * HOUR),
        (2 * HOUR, 0),
        (26 * HOUR, 0),
    ]
    assert (hub.values("time", "weekday"), hub.values("time", "month")) == (["sun", "mon", "tue"], [5, 6, 6])
    assert set(hub.entities) == {"time", "sun"}


@pytest.mark.parametrize(
    ("zone", "start", "hours"),
    [
        ("Europe/Amsterdam", "2026-03-29T00:00+01:00", [(0, 0), (2, 3), (23, 0)]),
        ("Europe/Amsterdam", "2026-10-25T00:00+02:00", [(0, 0), (3, 2), (25, 0)]),
        ("America/Santiago", "2026-09-05T22:00-04:00", [(0, 22), (2, 1), (25, 0)]),  # midnight itself is skipped
        ("America/Santiago", "2026-04-04T22:00-03:00", [(0, 22), (2, 23), (3, 0)]),
    ],
)
async def test_daylight_saving_is_reported_as_it_happens(tmp_path, zone, start, hours):
    hub = Lender(tmp_path, start, Place(zone))
    await hub.start(load_plugin())
    await sleep(26 * HOUR)
    assert [(at / HOUR, round(now) / HOUR) for at, now in timeline(hub, "time", "now")] == hours


async def test_nothing_is_known_until_the_clock_is_trusted_and_a_jump_is_followed(tmp_path):
    hub = Lender(tmp_path)
    hub.clock.set("1970-01-01T00:00Z", trusted=False)
    plugin = await hub.start(load_plugin())
    await sleep(DAY)
    assert [(each.value, each.grade) for each in hub.heard] == [(None, EvidenceGrade.UNKNOWN)] * 12
    for wall, trusted in (
        ("2026-06-21T13:00+02:00", True),
        ("2026-06-21T02:00+02:00", True),
        ("2026-06-21T13:00Z", False),
    ):
        hub.clock.set(wall, trusted=trusted)
        await sleep(1)
    assert hub.values("time", "now") == [None, 13 * HOUR, 2 * HOUR, None]
    assert hub.values("sun", "up") == [None, True, False, None]
    await plugin.stop()
    hub.clock.set("2026-06-21T13:00Z")
    await sleep(DAY)
    assert hub.value("time", "now") is None


@pytest.mark.parametrize(
    "place",
    [
        AMSTERDAM,
        Place("Pacific/Auckland", -36.85, 174.76),
        Place("Pacific/Kiritimati", 1.87, -157.4),
        Place("UTC", 0, 0),
    ],
)
async def test_the_sun_turns_at_the_sunrise_and_sunset_it_announced(tmp_path, place):
    zone, day = ZoneInfo(place.timezone), date(2026, 6, 21)
    rise, fall = (event(Observer(place.latitude, place.longitude), day, zone) for event in (sunrise, sunset))
    hub = Lender(tmp_path, rise.replace(hour=0, minute=0, second=0, microsecond=0).isoformat(), place)
    await hub.start(load_plugin())
    await sleep(DAY - 1)
    [up], [down] = hub.values("sun", "sunrise"), hub.values("sun", "sunset")
    assert timeline(hub, "sun", "up") == [(0, False), (up, True), (down, False)]
    assert hub.values("sun", "phase") == ["night", "dawn", "day", "dusk", "night"]
    assert [up, down] == pytest.approx(
        [each.hour * HOUR + each.minute * 60 + each.second for each in (rise, fall)], abs=45
    )


@pytest.mark.parametrize(
    ("start", "phases"),
    [("2026-06-21T00:00+02:00", ["day"]), ("2026-12-21T00:00+01:00", ["night", "dawn", "dusk", "night"])],
)
async def test_a_polar_day_has_no_sunrise_or_sunset(tmp_path, start, phases):
    hub = Lender(tmp_path, start, TROMSO)
    await hub.start(load_plugin())
    await sleep(DAY - 1)
    assert hub.values("sun", "sunrise") == hub.values("sun", "sunset") == [None]
    assert hub.values("sun", "phase") == phases


async def test_a_sunset_may_fall_after_midnight(tmp_path):
    hub = Lender(tmp_path, "2026-06-21T12:00Z", Place("Atlantic/Reykjavik", 64.15, -21.94))
    await hub.start(load_plugin())
    assert 0 < hub.value("sun", "sunset") < 600


async def test_elevation_is_reported_just_past_each_threshold(tmp_path):
    hub = Lender(tmp_path)
    [provider] = (await hub.start(load_plugin())).providers
    assert isinstance(provider, Forecaster)
    provider.watch({("sun", "elevation"): frozenset({-4, 12.345}), ("other", "value"): frozenset({3})})
    await sleep(DAY)
    heights = hub.values("sun", "elevation")
    rising, falling = heights[: heights.index(max(heights))], heights[heights.index(max(heights)) :]
    assert (next(each for each in rising if each > -4), next(each for each in falling if each < -4)) == (-3.99, -4.01)
    assert (next(each for each in rising if each > 12.345), next(each for each in falling if each < 12.345)) == (
        12.35,
        12.34,
    )
    assert len(heights) < 170


async def test_without_a_place_the_sun_and_weather_are_unknown_and_the_time_is_not(tmp_path):
    hub = Lender(tmp_path, place=Place("UTC"))
    await hub.start(load_plugin(), share_location=True, weather_url="http://127.0.0.1:9")
    assert {each.entity_id for each in hub.heard if each.evidence() is not None} == {"time"}
    assert hub.health == ["There is no weather: it needs latitude and longitude under [home]."]


async def test_loading_imports_nothing_heavy():
    program = "import sys, integrations.context as c; c.load_plugin(); print({'astral', 'aiohttp'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "set()\n"  # noqa: ASYNC221
