"""How large a full history of 1,000 readings is: `python -m tests.bench.history`.

One day of each house goes through the hub's own thinning, stage by stage. What each stage leaves is then written to a
store for as many days as the stage lasts, the oldest stage in front of newer rows, as a hub would write it.
"""

import asyncio
import random
import sqlite3
import tempfile
import time
from contextlib import closing
from pathlib import Path

from hub.store.history import KEEP
from hub.store.store import Store
from hub.store.thinning import STAGES, thin_day
from hub.words import DAY

FIRST_DAY = 20_000 * DAY
HOUSES = {
    "1,000 busy numbers": (1000, 0),
    "300 busy numbers, 700 doors": (300, 10),
    "300 busy numbers, 700 motion sensors": (300, 400),
}
"""How many numbers never rest, and how often each other reading changes in a day."""


def one_day(numbers, changes):
    chance = random.Random(0)
    for series in range(1, 1001):
        if series <= numbers:
            for at in range(chance.randrange(300_000), DAY * 1000, 300_000):
                value = round(chance.uniform(10, 3000), 4)
                yield FIRST_DAY * 1000 + at, series, value, value - 1.1, value + 1.1
        else:
            for turn, at in enumerate(sorted(chance.sample(range(DAY * 1000), changes))):
                yield FIRST_DAY * 1000 + at, series, turn % 2 == 0, None, None


async def measure(folder, numbers, changes):
    async with Store.open(folder) as store:
        store.execute("INSERT INTO history VALUES (?, ?, ?, ?, ?)", sorted(one_day(numbers, changes)))
        seconds = 0.0
        for index, stage in enumerate(STAGES):
            began = time.process_time()
            await thin_day(store, FIRST_DAY, stage, lambda: True)
            seconds += time.process_time() - began
            with closing(sqlite3.connect(store.path)) as database, database:
                database.execute("ATTACH ? AS days", (str(folder / "days.db"),))
                database.execute(f"CREATE TABLE days.stage{index} AS SELECT * FROM history")
    with closing(sqlite3.connect(store.path, isolation_level=None)) as database:
        database.executescript("PRAGMA synchronous = OFF; PRAGMA journal_mode = OFF; DELETE FROM history; VACUUM")
        database.execute("ATTACH ? AS days", (str(folder / "days.db"),))
        last = KEEP // DAY
        for index, days in (1, range(last - 15, last - 1)), (0, range(last - 1, last + 1)), (2, range(last - 15)):
            copy = f"INSERT INTO history SELECT at + ?, series, value, low, high FROM days.stage{index}"
            database.executemany(copy, [(day * DAY * 1000,) for day in days])
        kept = [
            database.execute(f"SELECT count(*) FROM days.stage{index} WHERE series = ?", (series,)).fetchone()[0]
            for series in (1, 1000)
            for index in (1, 2)
        ]
        began = time.process_time()
        database.execute("SELECT * FROM history WHERE series = 1000").fetchall()
        reading = time.process_time() - began
    return (
        f"{store.path.stat().st_size / 1e6:.0f} MB; thinning takes {seconds:.1f} s of CPU a day, and reading a year "
        f"{reading:.1f} s; points a day after 2 and 15 days: the first reading {kept[:2]}, the last {kept[2:]}"
    )


if __name__ == "__main__":
    for name, house in HOUSES.items():
        with tempfile.TemporaryDirectory() as scratch:
            print(f"{name}: {asyncio.run(measure(Path(scratch), *house))}", flush=True)
