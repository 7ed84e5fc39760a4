"""How long a week's replay takes, and how long it keeps the hub waiting: `python -m tests.bench.replay`.

Each room has a motion sensor with 400 changes a day and a hygrometer that never rests, among 300 other busy numbers.
"""

import asyncio
import random
import tempfile
import time
from pathlib import Path

from integrations.simulator import Hygrometer, Lamp, MotionSensor
from tests.support.home import DAY, Home

ROOMS = 10
GOAL = """
[light{0}]
when = "room{0}.occupancy and (sun.elevation < 5 or room{0}.humidity > 70)"
linger = "2m"
maintain = "room{0}.lights.on"
otherwise = "room{0}.lights.off"
"""


def a_week(until):
    chance = random.Random(0)
    week = range(int(until - 7 * DAY) * 1000, int(until) * 1000)
    for room in range(ROOMS):
        for turn, at in enumerate(sorted(chance.sample(week, 7 * 400))):
            yield at, f"simulator:motion{room}", "occupancy", turn % 2 == 0, None, None
    for number in range(ROOMS + 300):
        for at in week[chance.randrange(300_000) :: 300_000]:
            value = chance.uniform(40, 80)
            yield at, f"simulator:damp{number}", "humidity", value, value - 1, value + 1


async def measure(home, goals):
    files = {"new.toml": "".join(GOAL.format(room) for room in range(goals))}
    began, waits = time.process_time(), []
    replay = asyncio.create_task(home.ask("setup", files=files, replay="7d"))
    while not replay.done():
        before = time.thread_time()
        await asyncio.sleep(0.001)
        waits.append(time.thread_time() - before)
    result, seconds = replay.result()["replay"], time.process_time() - began
    waits.sort()
    print(
        f"{goals} goals: {seconds:.1f} s of CPU, fired {sum(goal['fired'] for goal in result['goals'])} times, "
        f"complete: {result['complete']}; a timer of 1 ms waits for {waits[len(waits) * 99 // 100] * 1000:.1f} ms of "
        f"work at the 99th percentile, and {waits[-1] * 1000:.0f} ms at most"
    )


async def main(folder):
    home = Home(folder)
    for index in range(ROOMS):
        room = home.house.room(f"room{index}")
        Lamp(room, f"lamp{index}")
        MotionSensor(room, f"motion{index}")
        Hygrometer(room, f"damp{index}")
    await home.start()
    await asyncio.sleep(1)
    rows, store = sorted(a_week(home.hub.clock.wall() - 2)), home.hub.store
    store.execute("INSERT OR IGNORE INTO series (entity, property) VALUES (?, ?)", list({row[1:3] for row in rows}))
    store.execute(
        "INSERT INTO history VALUES (?, (SELECT id FROM series WHERE entity = ? AND property = ?), ?, ?, ?)", rows
    )
    await store.commit(sync=True)
    del rows
    for goals in 1, ROOMS:
        await measure(home, goals)
    await home.close()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        asyncio.run(main(Path(scratch)))
