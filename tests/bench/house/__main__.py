"""Play a family's house of Zigbee2MQTT devices against one hub, with a page open.

It needs the broker of `isolated`, so start it with `make bench BENCH="--workload house"`.
"""

import argparse
import asyncio
import contextlib
import json
import math
import multiprocessing
import os
import resource
import signal
import subprocess
import tempfile
from pathlib import Path

from tests.bench.house import plan
from tests.bench.house.bridge import REPLAY_AFTER_BIRTH, Bridge
from tests.bench.house.hubs import HUBS
from tests.bench.housebench import Hub, cost, now, start_up

ORDINARY_SECONDS = 30
REACTION_SECONDS, REACTION_RATE = 25, 8
QUIET_CPU_SHARE = 0.05  # of a core, at the usual size
STARTING = ("first_start", "activate", "restart")
RUNNING = ("open_page", "bridge_restart", "backup", "birth_replay", "ordinary", "reactions")
STOP_SECONDS, BUDGET_SECONDS = 60, 3600


class Run:
    """One hub's way through the phases. Each phase's longest turn of the loop is noted."""

    def __init__(self, name, size, folder, turns):
        self.size = size
        self.turns = turns
        self.hub = Hub([])
        self.house = Bridge(size, self.hub, BUDGET_SECONDS)
        configs = [config for _, config in self.house.configs()]
        sensors = [config["default_entity_id"] for config in configs if config.get("device_class") == "battery"]
        batteries = [entity for entity in sensors if entity.startswith("sensor.")]
        self.subject = HUBS[name](folder, list(plan.rules(size, batteries)), turns)
        self.hub.command = ["bash", "-c", 'exec "$@" &>>"$0"', str(folder / "output.log"), *self.subject.command]
        self.results = {"house": {"devices": len(self.house.devices), "configs": len(configs)}}
        self._page = None
        self._page_bytes = multiprocessing.Value("q")

    @contextlib.contextmanager
    def phase(self, name):
        began, cpu_before = now(), self.hub.counters()["cpu_ms"]
        figures = self.results[name] = {}
        yield figures
        turns = [[float(word) for word in line.split()] for line in self.turns.read_text().splitlines()]
        figures["stall_cpu_ms"] = 1000 * max((cpu for at, cpu, _ in turns if at >= began), default=0)
        figures["stall_ms"] = 1000 * max((passed for at, _, passed in turns if at >= began), default=0)
        figures["phase_cpu_ms"] = max(self.hub.counters()["cpu_ms"] - cpu_before, 0)
        figures["phase_s"] = now() - began
        print(f"{name:15}", *(f"{key}={value:.1f}" for key, value in figures.items()), flush=True)

    def until_quiet(self):
        """Until the hub has used little CPU for a second, or for at most ten."""
        for _ in range(10):
            before = self.hub.counters()["cpu_ms"]
            self.house.wait(1)
            if self.hub.counters()["cpu_ms"] - before < 1000 * QUIET_CPU_SHARE * math.sqrt(self.size):
                return

    def command(self, words):
        with subprocess.Popen(words, stdout=subprocess.DEVNULL) as process:
            self.house.wait(math.inf, until=lambda: process.poll() is not None)
        if process.returncode:
            raise RuntimeError(f"{words[1]} failed")

    def open_page(self, credentials):
        """In a process of its own, so that reading it holds up no device."""

        def received(size):
            self._page_bytes.value += size

        self._page = multiprocessing.get_context("fork").Process(
            target=lambda: asyncio.run(self.subject.hold_page(credentials, received)), daemon=True
        )
        self._page.start()
        self.house.wait(math.inf, until=lambda: self._page_bytes.value or not self._page.is_alive())

    def close_page(self):
        was_open = self._page.is_alive()
        self._page.kill()
        self._page.join()
        if not was_open:
            raise RuntimeError("the page did not stay open")

    def move_in(self):
        house = self.house
        house.announce()
        with self.phase("first_start"):
            self.hub.start()
            house.wait(math.inf, until=lambda: house.born_at)
            house.replay()  # sooner than the bridge would, to keep the run short
            self.until_quiet()
        with self.phase("activate"):
            if self.subject.activate:
                self.command(self.subject.activate)
            house.exercise()
            house.exercise()  # dark again, so that the first reaction after the restart is to someone walking in
            credentials = asyncio.run(self.subject.sign_in())
        self.hub.stop(STOP_SECONDS)
        house.wait(0.2)
        house.born_at = None
        return credentials

    def measure(self, ordinary_seconds):
        house, hub = self.house, self.hub
        credentials = self.move_in()
        with self.phase("restart") as figures:
            figures |= start_up(house)
            house.wait(math.inf, until=lambda: house.born_at)
            self.until_quiet()
        with self.phase("open_page"):
            self.open_page(credentials)
            self.until_quiet()
        with self.phase("bridge_restart"):
            house.restart()
            self.until_quiet()
        with self.phase("backup"):
            if self.subject.backup:
                self.command(self.subject.backup)
        with self.phase("birth_replay"):
            house.wait(house.born_at + REPLAY_AFTER_BIRTH + 0.1 - now())
            self.until_quiet()
        written_before = hub.counters()["write_bytes"] + _written_by_children()
        with self.phase("ordinary") as figures:
            sent, shown = house.sent, self._page_bytes.value
            figures |= cost(house, ordinary_seconds, 0, ordinary_seconds / 60)
            figures |= {"messages": house.sent - sent, "page_bytes": self._page_bytes.value - shown}
        with self.phase("reactions") as figures:
            figures |= self.react()
        self.results["memory"] = hub.memory()
        self.close_page()
        with self.phase("stop") as figures:
            hub.stop(STOP_SECONDS)  # which writes what was held back
            figures["write_bytes"] = _written_by_children() - written_before
        for title, names in ("starting", STARTING), ("running", RUNNING):
            self.results[title] = {
                key: max(self.results[name][key] for name in names) for key in ("stall_cpu_ms", "stall_ms")
            }

    def react(self):
        """From a motion sensor's message to the command for the second of its lamps."""
        house, sent = self.house, REACTION_SECONDS * REACTION_RATE
        house.reactions.clear()
        reads, before, began = house.reads, self.hub.counters()["cpu_ms"], now()
        for number in range(sent):
            house.wait(began + (number + house.random.random()) / REACTION_RATE - now())
            house.flip(house.rooms[number % len(house.rooms)])
        house.wait(2)
        ordinary = self.results["ordinary"]["cpu_ms"] * (now() - began) / 60
        times = sorted(1000 * seconds for _, seconds in house.reactions)
        return {f"p{rank}_ms": times[math.ceil(len(times) * rank / 100) - 1] for rank in (50, 99)} | {
            "cpu_ms": (self.hub.counters()["cpu_ms"] - before - ordinary) / sent,
            "missed": sent - len(times),
            "reads": house.reads - reads,
            "load": os.getloadavg()[0],
        }


def _written_by_children():
    """By those that have ended."""
    return 512 * resource.getrusage(resource.RUSAGE_CHILDREN).ru_oublock


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hub", choices=HUBS, required=True)
    parser.add_argument("--size", type=int, default=1, help="how many times 200 devices")
    parser.add_argument("--ordinary", type=float, default=ORDINARY_SECONDS, help="seconds of ordinary traffic")
    parser.add_argument("--dir", type=Path, required=True, help="an empty folder for the hub's state")
    parser.add_argument("--json", type=Path, required=True)
    given = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # still stop the hub
    with tempfile.NamedTemporaryFile(dir="/dev/shm") as turns:  # in memory, so that it counts as no write
        run = Run(given.hub, given.size, given.dir, Path(turns.name))
        try:
            run.measure(given.ordinary)
        finally:
            run.hub.stop(STOP_SECONDS)
            print((given.dir / "output.log").read_text()[-5000:])
    given.json.write_text(json.dumps(run.results, indent=2) + "\n")


if __name__ == "__main__":
    main()
