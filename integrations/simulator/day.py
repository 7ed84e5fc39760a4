"""An ordinary day in the example house, by the local clock. The seed and the date decide its details."""

import asyncio
import math
import random
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from functools import partial
from typing import NamedTuple
from zoneinfo import ZoneInfo

from astral import Observer
from astral.sun import elevation

from engine_sdk import PluginContext
from integrations.simulator.appliances import Lamp
from integrations.simulator.device import Device
from integrations.simulator.house import House
from integrations.simulator.motors import Valve
from integrations.simulator.sensors import Button

WEATHER_SECONDS = 300
DAYLIGHT = {"hall": 60, "study": 900, "living_room": 1200, "kitchen": 800, "bedroom": 500, "garden": 60_000}
"""Lux, under a clear sky with the sun overhead."""


class Scene(NamedTuple):
    start: float
    """Minutes after local midnight."""
    minutes: float
    begin: Callable[[], None]
    end: Callable[[], None]
    opening: str = ""
    closing: str = ""

    def covers(self, minute: float) -> bool:
        return self.start <= minute < self.start + self.minutes


async def play_day(house: House, context: PluginContext) -> None:
    """Play the household's day. It reads the clock at every turn, so it can start at any hour and survives a jump."""
    zone = ZoneInfo(context.place.timezone)
    today = None
    scenes: list[Scene] = []
    playing: list[Scene] = []
    while True:
        now = datetime.fromtimestamp(context.clock.wall(), zone)
        minute = now.hour * 60 + now.minute + (now.second + now.microsecond / 1e6) / 60
        if now.date() != today:
            today = now.date()
            chance = random.Random(f"{house.seed} {now.date()}")
            scenes = list(_scenes(house, chance))
            clearness = chance.uniform(0.4, 1)
        _weather(house, _sun_height(now, context), clearness, minute)
        due = [scene for scene in scenes if scene.covers(minute)]
        turns = [(scene.closing, scene.end) for scene in playing if scene not in due]
        turns += [(scene.opening, scene.begin) for scene in due if scene not in playing]
        for words, act in turns:
            if words:
                context.note(words)
            act()
        playing = due
        ahead = (edge - minute for scene in scenes for edge in (scene.start, scene.start + scene.minutes))
        await asyncio.sleep(min([WEATHER_SECONDS, *(minutes * 60 + 0.001 for minutes in ahead if minutes > 0)]))


def _sun_height(now: datetime, context: PluginContext) -> float:
    """Return the sun's height from 0 to 1. A house with no place lies at 50° north, on its time zone's meridian."""
    latitude = context.place.latitude
    longitude = context.place.longitude
    if latitude is None or longitude is None:
        latitude = 50
        longitude = offset.total_seconds() / 240 if (offset := now.utcoffset()) else 0
    observer = Observer(latitude, (longitude + 180) % 360 - 180)
    return max(math.sin(math.radians(elevation(observer, now.astimezone(UTC)))), 0)


def _weather(house: House, sun: float, clearness: float, minute: float) -> None:
    house.outside_temperature = round(9 + 4 * math.cos((minute - 15 * 60) / 1440 * math.tau), 1)
    for name, lux in DAYLIGHT.items():
        house.rooms[name].daylight = round(lux * sun * clearness)


def _scenes(house: House, chance: random.Random) -> Iterator[Scene]:
    rooms = house.rooms
    devices = house.devices

    def around(time: str) -> float:
        return int(time[:2]) * 60 + int(time[3:]) + chance.randint(-10, 10)

    def visit(name: str, start: float, minutes: float) -> Scene:
        room = rooms[name]
        words = name.replace("_", " ")
        return Scene(start, minutes, room.enter, room.leave, f"Someone enters the {words}.", f"They leave the {words}.")

    def spell(thing: object, name: str, value: float, start: float, minutes: float, *words: str) -> Scene:
        """An attribute that has a value for a while, and then is false or zero."""
        begin = partial(setattr, thing, name, value)
        end = partial(setattr, thing, name, type(value)())
        return Scene(start, minutes, begin, end, *words)

    def moment(start: float, act: Callable[[], None], words: str) -> Scene:
        return Scene(start, 1, act, lambda: None, words)

    button = house.find(Button, "bedside_button")
    door = devices["front_door"]
    washer = devices["washer"]
    yield visit("hall", around("03:12"), 1)

    up = around("06:50")
    yield moment(up, button.press, "The bedside button is pressed.")
    yield visit("bathroom", up + 3, 20)
    yield spell(rooms["bathroom"], "showering", True, up + 6, 9, "The shower runs.", "The shower stops.")
    yield spell(house.find(Valve, "main_valve"), "supply", 8, up + 6, 9)
    yield moment(up + 20, button.press, "The bedside button is pressed.")
    yield visit("kitchen", up + 25, 30)
    yield visit("study", around("08:45"), 190)

    wash = around("09:30")
    yield spell(washer, "load", 2000, wash, 20, "The washing machine starts.")
    yield spell(washer, "load", 180, wash + 20, 70, "", "The washing is done.")
    yield spell(
        devices["living_room_window"],
        "open",
        True,
        around("11:00"),
        20,
        "The living room window is opened.",
        "The window is shut.",
    )
    yield visit("kitchen", around("12:25"), 25)
    yield visit("study", around("13:20"), 200)

    out = around("17:05")
    yield visit("hall", out, 2)
    yield spell(door, "open", True, out + 1, 0.25, "Someone goes out by the front door.")
    yield spell(devices["hall_lamp"], "lose_next", 1, out + 45, 2, "The next command to the hall lamp will be lost.")
    yield visit("hall", out + 46, 2)
    yield spell(door, "open", True, out + 46, 12, "The front door is left open.", "The front door is shut.")
    yield visit("kitchen", around("18:30"), 50)
    yield spell(devices["oven"], "load", 2200, around("18:45"), 35, "The oven heats.", "The oven is off.")

    porch = house.find(Device, "porch_lamp")
    evening = around("19:45")
    yield Scene(
        around("20:30"),
        25,
        porch.drop_out,
        porch.come_back,
        "The porch lamp drops off the network.",
        "The porch lamp is back.",
    )
    yield visit("living_room", evening, 160)
    wall_switch = partial(house.find(Lamp, "living_room_lamp").by_hand, on=False)
    yield moment(evening + 90, wall_switch, "Someone turns the living room lamp off at the wall, for a film.")
    yield visit("bathroom", evening + 165, 8)
    yield moment(around("23:10"), partial(_drain, button), "")


def _drain(button: Button) -> None:
    button.battery = max((button.battery or 0) - 3, 1)
