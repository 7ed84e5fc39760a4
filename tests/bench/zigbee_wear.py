"""How much does the Zigbee process write in a day? Half an hour of reports, without the pauses, times 48.

python -m tests.bench.zigbee_wear

The house has 18 meters that change every 30 s, 20 thermometers that change every 5 minutes, and 144 visits to rooms a
day. Counted is what SQLite adds to its log, which at most doubles when the log is copied into the database.
"""

import asyncio
import struct
import tempfile
from pathlib import Path

from integrations.simulator.as_conbee import ConBee
from tests.support.daemon import NO_BROKER, Daemon
from tests.support.zigbee import KEY, device, until

TEMPERATURE, OCCUPANCY, ELECTRICITY, POWER = 0x0402, 0x0406, 0x0B04, 0x050B


def logged(folder):
    """SQLite's index has the size of a page, and how many the log holds. The log starts anew after 1,000."""
    size, pages = struct.unpack_from("=HI", next(folder.rglob("devices.db-shm")).read_bytes(), 14)
    return size, pages


async def measure(folder):
    meters = [device(n, 0x0053, [ELECTRICITY], {(1, ELECTRICITY, POWER): 0}) for n in range(1, 19)]
    airs = [device(n, 0x0302, [TEMPERATURE], {(1, TEMPERATURE, 0): 0}, on_battery=True) for n in range(20, 40)]
    motion = device(40, 0x0107, [OCCUPANCY], {(1, OCCUPANCY, 0): 0}, on_battery=True)
    nodes, pages = [*meters, *airs, motion], 0
    async with ConBee() as stick:
        stick.form(KEY)
        with Daemon(folder, f'{NO_BROKER}[zigbee]\nport = "{stick.address}"\nradio = "deconz"\n') as hub:

            async def has(count):
                await asyncio.sleep(0.5)
                listed = await asyncio.to_thread(hub.ask, "zigbee.list")
                return listed and len(listed["devices"]) >= count

            await asyncio.to_thread(hub.start)
            await until(lambda: has(0))
            await asyncio.to_thread(hub.ask, "zigbee.permit")
            for count, node in enumerate(nodes, 1):
                stick.pair(node)
                if count % 10 == 0 or node is motion:
                    await until(lambda count=count: has(count))
            await asyncio.sleep(5)
            await asyncio.to_thread(hub.ask, "backups.create")
            size, before = logged(folder)
            for turn in range(1, 61):
                for meter in meters:
                    meter.change(1, ELECTRICITY, {POWER: turn})
                for air in airs if turn % 10 == 0 else ():
                    air.change(1, TEMPERATURE, {0: 2000 + turn})
                if turn % 10 == 0:
                    motion.change(1, OCCUPANCY, {0: turn // 10 % 2})
                await asyncio.sleep(0.3)
                if turn == 60:
                    await asyncio.to_thread(hub.ask, "backups.create")  # it writes what waits, as the timer would
                _, now = logged(folder)
                pages, before = pages + (now - before if now >= before else now), now
            await asyncio.to_thread(hub.stop)
    print(f"{pages} pages in half an hour: {pages * size * 48 / 1e6:.1f} MB a day")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        asyncio.run(measure(Path(folder)))
