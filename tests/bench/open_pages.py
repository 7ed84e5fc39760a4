"""Five pages open in Chromium on a daemon with 1,000 entities: how soon a change shows, and what they cost the hub.

    python -m tests.bench.open_pages [--rooms 200] [--rounds 6] [--pages / / /rooms/room_0 /goals /devices]

Rounds with the pages open and closed take turns, so that a machine which gets busier slows both alike. The browsers run
on the hub's machine, which counts against it. The exit code is 1 if a target is missed.
"""

import argparse
import asyncio
import itertools
import shutil
import statistics
import sys
import tempfile
import time
from pathlib import Path

import psutil
from playwright.async_api import async_playwright

from integrations.simulator.over_mqtt import MqttDevices
from tests.bench.web import GOAL, build
from tests.hub.web.browser import FLAGS, PHONE
from tests.hub.web.client import PASSWORD, Client, code_of, url_of
from tests.support.daemon import Daemon
from tests.support.mosquitto import Mosquitto, until

PAGES = "/", "/", "/rooms/room_0", "/goals", "/devices"
PER_ROUND, CHANGES, APART = 25, 40, 0.3
NOTE_THE_FRAME = """() => {
  const lights = document.querySelector("#room-room_0 .switch");
  window.shown = new Promise((resolve) => new MutationObserver(
    () => requestAnimationFrame(() => resolve(Date.now()))
  ).observe(lights, { attributeFilter: ["aria-checked"] }));
}"""
LOADED = """() => performance.getEntriesByType("resource")
  .filter((each) => /[.](css|js)[?]/.test(each.name)).reduce((sum, each) => sum + each.decodedBodySize, 0)"""


async def reaction(house, number):
    """Milliseconds from someone entering a room to its lamp getting the command."""
    lamp, room, began = house.devices[f"lamp_{number}"], house.rooms[f"room_{number}"], house.now
    room.enter()
    await asyncio.sleep(APART)
    await until(lambda: lamp.commands and lamp.commands[-1].at >= began, 30)
    room.leave()
    return (lamp.commands[-1].at - began) * 1000


async def change_shown(lamp, pages):
    """Milliseconds from a lamp being switched by hand until the last of the pages draws it."""
    await asyncio.sleep(APART)
    for page in pages:
        await page.evaluate(NOTE_THE_FRAME)
    began = time.time() * 1000
    lamp.by_hand(on=not lamp.on)
    async with asyncio.timeout(30):
        return max([await page.evaluate("window.shown") for page in pages]) - began


async def signed_in_pages(browser, daemon, count):
    async with Client(url_of(daemon)) as client:
        await client.post("/claim", code=code_of(daemon), password=PASSWORD)
        cookies = [{"name": it.key, "value": it.value, "url": client.url} for it in client.http.cookie_jar]
    contexts = [await browser.new_context(viewport=PHONE) for _ in range(count)]
    for context in contexts:
        await context.add_cookies(cookies)
    return [await context.new_page() for context in contexts]


async def measure(house, daemon, browser, options):
    process, pages = psutil.Process(daemon.process.pid), await signed_in_pages(browser, daemon, len(options.pages))
    rooms = itertools.cycle(range(1, options.rooms))
    times, cpu, memory = {False: [], True: []}, {False: 0, True: 0}, 0
    for is_open in (False, True) * options.rounds:
        for page, path in zip(pages, options.pages, strict=True):
            await page.goto(url_of(daemon) + path if is_open else "about:blank")
        await asyncio.sleep(2)
        before = sum(process.cpu_times()[:2])
        times[is_open] += [await reaction(house, next(rooms)) for _ in range(PER_ROUND)]
        cpu[is_open] += (sum(process.cpu_times()[:2]) - before) * 1000 / (PER_ROUND * options.rounds)
        memory = max(memory, process.memory_info().rss)
    showing = [page for page in pages if await page.locator("#room-room_0").count()]
    shown = sorted([await change_shown(house.devices["lamp_0"], showing) for _ in range(CHANGES)])
    for is_open, label in (False, "closed"), (True, "open"):
        median, slow = statistics.median(times[is_open]), statistics.quantiles(times[is_open], n=10)[-1]
        print(
            f"pages {label}: reaction median {median:.2f} ms, 90 % {slow:.2f} ms; {cpu[is_open]:.1f} ms of CPU a visit"
        )
    print(f"a change shows: median {statistics.median(shown):.0f} ms")
    return [
        ("the slowest change shows after, ms", shown[-1], 200),
        ("style and script, kB", await pages[0].evaluate(LOADED) / 1000, 80),
        ("the hub's memory, MiB", max(memory, process.memory_info().rss) / 2**20, 90),
        (
            "the median reaction is slower by, %",
            100 * statistics.median(times[True]) / statistics.median(times[False]) - 100,
            20,
        ),
    ]


async def main(folder, options):
    house = build(options.rooms)
    for number in range(options.rooms):
        house.devices[f"motionsensor_{number}"].clears_after = 3.5 * APART  # its lamp goes off between two reactions
    with (
        Mosquitto(folder / "broker") as broker,
        Daemon(folder / "hub", f"[mqtt]\nhost = '127.0.0.1'\nport = {broker.port}") as daemon,
    ):
        daemon.start()
        async with MqttDevices(house, "127.0.0.1", broker.port), async_playwright() as playwright:
            await asyncio.to_thread(daemon.activate, "".join(map(GOAL.format, range(options.rooms))))
            print(f"{daemon.ask('health.show')['entities']} entities, {options.rooms} goals")
            browser = await playwright.chromium.launch(executable_path=shutil.which("chromium"), args=FLAGS.split())
            figures = await measure(house, daemon, browser, options)
            await browser.close()
    house.close()
    for what, figure, target in figures:
        print(f"{what:<38}{figure:7.1f}   target {target:<4}{'met' if figure <= target else 'MISSED'}")
    return any(figure > target for _, figure, target in figures)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rooms", type=int, default=200)
    parser.add_argument("--rounds", type=int, default=6)
    parser.add_argument("--pages", nargs="+", default=PAGES, help="One must be Home or /rooms/room_0.")
    with tempfile.TemporaryDirectory() as folder:
        sys.exit(asyncio.run(main(Path(folder), parser.parse_args())))
