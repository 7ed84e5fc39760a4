"""A brisk story for watching in real time. It waits for the hub, and tells only what really happened."""

import asyncio
from collections.abc import Callable

from integrations.simulator.appliances import Lamp, Relay
from integrations.simulator.house import House, Room
from integrations.simulator.motors import Valve
from integrations.simulator.phone import Phone
from integrations.simulator.remote import Remote

Narrator = Callable[[str], None]


async def play_demo(house: House, tell: Narrator, workshop: Room | None = None) -> None:
    await asyncio.sleep(3)
    while True:
        await _hall(house.rooms["hall"], house.find(Lamp, "hall_lamp"), tell)
        await _study(house.rooms["study"], house.find(Lamp, "study_lamp"), tell)
        await _leak(house.rooms["kitchen"], house.find(Valve, "main_valve"), tell)
        if workshop:
            await _workshop(workshop, tell)
        await _sofa(house.find(Remote, "sofa_remote"), house.find(Lamp, "living_room_lamp"), tell)
        await _going_out(house, tell)
        await asyncio.sleep(10)


async def _hall(hall: Room, lamp: Lamp, tell: Narrator) -> None:
    tell("Someone enters the hall.")
    hall.enter()
    if await _within(3, lambda: lamp.on):
        tell("The hall lamp is lit.")
    await asyncio.sleep(2)
    tell("They leave the hall.")
    hall.leave()
    lamp.lose_next = 1
    if await _within(10, lambda: not lamp.lose_next):
        tell(f"A command to the hall lamp is lost on the way, so it stays {'on' if lamp.on else 'off'}.")
        if lamp.on and await _within(20, lambda: not lamp.on):
            tell("The hub noticed and sent it again: the hall lamp is off.")
    lamp.lose_next = 0
    await asyncio.sleep(2)


async def _study(study: Room, lamp: Lamp, tell: Narrator) -> None:
    async def settle() -> None:
        await _within(30, lambda: 350 <= study.lux <= 450)
        tell(f"The study has {study.lux:.0f} lux, for {study.watts:.0f} W.")
        await asyncio.sleep(4)

    study.daylight = 100
    tell("Someone sits down in the study, which has 100 lux of daylight.")
    study.enter()
    await settle()
    tell("The sun comes out: 300 lux of daylight.")
    study.daylight = 300
    await settle()
    if lamp.on:
        tell("They switch the study lamp off at the wall.")
        lamp.by_hand(on=False)
        if not await _within(6, lambda: lamp.on):
            tell("The study lamp stays off.")
    tell("They leave the study.")
    study.leave()
    await asyncio.sleep(4)


async def _leak(kitchen: Room, valve: Valve, tell: Narrator) -> None:
    if not valve.open:
        return
    tell("A pipe bursts under the kitchen sink.")
    valve.supply = 6
    kitchen.wet = True
    if await _within(10, lambda: not valve.flow):
        tell("The main valve is shut and the water has stopped.")
    await asyncio.sleep(5)
    tell("The pipe is mended and the floor mopped.")
    valve.supply = 0
    kitchen.wet = False


async def _workshop(workshop: Room, tell: Narrator) -> None:
    strip = workshop.house.find(Lamp, "bench_strip")
    extractor = workshop.house.find(Relay, "extractor")
    tell("Someone enters the workshop, whose motion sensor is paired with a Homey.")
    workshop.enter()
    if await _within(5, lambda: strip.on and extractor.on):
        tell("The WLED strip is lit, and the Shelly has started the extractor.")
    await asyncio.sleep(4)
    tell("They leave the workshop.")
    workshop.leave()
    await asyncio.sleep(4)


async def _sofa(remote: Remote, lamp: Lamp, tell: Narrator) -> None:
    tell("Someone on the sofa presses the remote's right arrow, for the evening scene.")
    await remote.click("right")
    if await _within(3, lambda: lamp.on):
        tell(f"The living room lamp is at {lamp.brightness:.0f} % and {lamp.color_temperature:.0f} K.")
    await asyncio.sleep(3)
    tell("They hold the upper key for two seconds.")
    await remote.hold("on", 2)
    await asyncio.sleep(1)
    if lamp.on:
        tell(f"The lamp is at {lamp.brightness:.0f} %.")
    await asyncio.sleep(3)


async def _going_out(house: House, tell: Narrator) -> None:
    lamp = house.find(Lamp, "living_room_lamp")
    phones = {who: house.find(Phone, f"{who}_phone") for who in ("teenager", "parent")}
    was_lit = lamp.on
    for who, phone in phones.items():
        await asyncio.sleep(2)
        tell(f"The {who} goes out.")
        phone.home = False
    if was_lit and await _within(5, lambda: not lamp.on):
        tell("Nobody is home, and the living room lamp is off.")
    await asyncio.sleep(4)
    tell("They both come home.")
    for phone in phones.values():
        phone.home = True


async def _within(seconds: float, condition: Callable[[], bool]) -> bool:
    for _ in range(round(seconds * 10)):
        await asyncio.sleep(0.1)
        if condition():
            return True
    return False
