"""What do 100 Zigbee devices cost in memory, and how soon does motion reach a lamp? The real hub, zha and zigpy-deconz.

python -m tests.bench.zigbee [--rounds N]

The devices are 98 of the real samples, a motion sensor and a lamp. The time is from the sensor's frame on the stick's
socket to the command's.
"""

import argparse
import asyncio
import statistics
import tempfile
import time
from pathlib import Path

import psutil

from integrations.simulator.as_conbee import ConBee
from integrations.simulator.zigbee_node import ON_OFF
from tests.support.daemon import NO_BROKER, Daemon
from tests.support.zigbee import KEY, device, lamp, node_of, samples, until

OCCUPANCY = 0x0406
GOAL = '[by_motion]\nwhen = "sensor.occupancy"\nmaintain = "bulb.on"\notherwise = "bulb.off"\n'
APART = 0.6


async def measure(folder, rounds):
    bulb = lamp(1, model="bulb")
    sensor = device(2, 0x0107, [OCCUPANCY], {(1, OCCUPANCY, 0): 0}, model="sensor", on_battery=True)
    every = samples()
    nodes = [bulb, sensor, *(node_of(every[n * len(every) // 98]) for n in range(98))]
    async with ConBee() as stick:
        stick.form(KEY)
        with Daemon(folder, f'{NO_BROKER}[zigbee]\nport = "{stick.address}"\n') as hub:

            async def has(count):
                await asyncio.sleep(0.5)
                listed = await asyncio.to_thread(hub.ask, "zigbee.list")
                return listed and len(listed["devices"]) >= count

            def show_memory(when):
                main = psutil.Process(hub.process.pid)
                sizes = [each.memory_info().rss / 2**20 for each in (main, *main.children())]
                print(
                    f"{when}: hub {sizes[0]:.0f} MiB + Zigbee {sum(sizes[1:]):.0f} MiB = {sum(sizes):.0f} MiB resident"
                )

            await asyncio.to_thread(hub.start)
            await until(lambda: has(0))
            for first in range(0, len(nodes), 10):
                await asyncio.to_thread(hub.ask, "zigbee.permit")
                for node in nodes[first : first + 10]:
                    stick.pair(node)
                await until(lambda first=first: has(first + 10))
            show_memory("After 100 have joined")
            await asyncio.to_thread(hub.stop)
            await asyncio.to_thread(hub.start)
            await until(lambda: has(len(nodes)))
            await asyncio.to_thread(hub.activate, GOAL)
            await asyncio.sleep(15)
            times = await reactions(sensor, bulb, rounds)
            show_memory("After a restart and the reactions")
            await asyncio.to_thread(hub.stop)
    print(f"Reaction: least {min(times):.1f} ms, median {statistics.median(times):.1f} ms")


async def reactions(sensor, bulb, rounds):
    arrivals, obey, times = asyncio.Queue(), bulb.obey, []

    def obey_and_tell(command):
        if command.cluster == ON_OFF:
            arrivals.put_nowait(time.perf_counter())
        obey(command)

    bulb.obey = obey_and_tell
    for turn in range(1, rounds + 1):
        began = time.perf_counter()
        sensor.change(1, OCCUPANCY, {0: turn % 2})
        times.append(1000 * (await asyncio.wait_for(arrivals.get(), 30) - began))
        await asyncio.sleep(APART)
    return times


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=60)
    with tempfile.TemporaryDirectory() as folder:
        asyncio.run(measure(Path(folder), parser.parse_args().rounds))


if __name__ == "__main__":
    main()
