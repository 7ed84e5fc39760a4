"""Gives each new device its goal from the `for_each` tables that move nothing. The others wait for the owner."""

import asyncio
from dataclasses import replace

from hub.control.authoring import device_tables
from hub.control.hub import Hub
from hub.goals.each_device import DeviceTable
from hub.goals.files import ParsedGoal
from hub.world.world import Delta

ALL_PARTS_ARRIVE = 2.0  # seconds; a device's parts are announced one by one


async def cover_new_devices(hub: Hub) -> None:
    """Runs for as long as the hub does."""
    arrived = asyncio.Event()
    waiting = set(hub.layout.devices)

    def notice(delta: Delta, now: float) -> None:
        if delta.rearranged and hub.device_tables:
            waiting.update(id for id in delta.rearranged if id in hub.layout.devices)
            arrived.set()

    hub.feed.listeners.append(notice)
    while True:
        await asyncio.sleep(ALL_PARTS_ARRIVE)
        arrived.clear()
        devices = sorted(waiting)
        waiting.clear()
        async with hub.changing_goals:
            for name, table in list(hub.device_tables.items()):
                await _cover(hub, name, table, devices)
        await arrived.wait()


async def _cover(hub: Hub, name: str, table: DeviceTable, devices: list[str]) -> None:
    if table.valid_until is not None and hub.clock.wall() >= table.valid_until:
        return
    covered = set(table.covered)
    parsed = table.parsed(name)
    found: dict[str, list[ParsedGoal]] = {}
    for device in (id for id in devices if id not in covered):
        await asyncio.sleep(0)
        parsed_goals = device_tables.expand_for(hub, parsed, [device]).parsed_goals.get(device)
        if parsed_goals and all(device_tables.moves_nothing(hub, parsed) for parsed in parsed_goals):
            found[device] = [parsed for parsed in parsed_goals if parsed.id not in hub.heart.goals]
    if not found:
        return
    from hub.control.authoring import setup  # not at the start, as most hubs never need it here

    history = await setup.load_versions(hub)
    added = [
        device
        for device, parsed_goals in found.items()
        if setup.add_goals(hub, parsed_goals, table.valid_until, history)
    ]
    device_tables.keep(hub, name, replace(table, covered=(*table.covered, *added)))
    await hub.store.commit(sync=True)
