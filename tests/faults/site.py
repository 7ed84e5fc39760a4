"""A real hub, a real Mosquitto, and the benchmark's rooms, each with a light that must follow its occupancy."""

import contextlib
import json
import math
import sqlite3
import statistics

import psutil

from hub.commands.pacing import ECHO_WINDOW, MAX_BURST
from tests.bench.housebench import House, Hub
from tests.support.daemon import Daemon
from tests.support.mosquitto import Mosquitto

GOAL = """
[{0}]
when = "{0}.occupancy"
maintain = "{0}.lights.on"
otherwise = "{0}.lights.off"
yield_for = "0s"
"""


class Site:
    def __init__(self, hub, broker, rooms):
        self.hub, self.broker, self.house = hub, broker, None
        self.connect(rooms)

    def connect(self, rooms=0):
        """The devices connect and announce themselves, as they are."""
        before, self.house = self.house, House(rooms, self.broker.port, 1, Hub([]), math.inf)
        if before:
            self.house.rooms = before.rooms
        self.rooms = self.house.rooms
        self.house.announce()

    def until(self, condition, seconds=60):
        """The devices answer meanwhile."""
        self.house.wait(seconds, until=condition)
        assert condition(), "the condition never came true"
        return True

    def activate(self, more=""):
        goals = "".join(GOAL.format(room.name) for room in self.rooms if f"[{room.name}]" not in more)
        self.hub.activate(goals + more)

    def all_follow(self, rooms=None):
        for room in (rooms := rooms or self.rooms):
            self.house.flip(room)
        return self.until(lambda: all(room.lit == room.occupied for room in rooms))

    def pace(self, rooms, rounds):
        """The median and the longest reaction. Every reaction must come; the figures are only reported."""
        self.house.reactions.clear()
        # Any faster, and the figures would show the hub's limit on switching one light to and fro.
        pause = 1.1 * ECHO_WINDOW / MAX_BURST / len(rooms)
        for _ in range(rounds):
            for room in rooms:
                self.all_follow([room])
                self.house.wait(pause)
        taken = [1000 * seconds for _, seconds in self.house.reactions]
        return f"median {statistics.median(taken):.1f} ms, longest {max(taken):.0f} ms"

    @property
    def problems(self):
        return " ".join(self.hub.ask("status")["problems"])

    @property
    def memory(self):
        """MiB"""
        return psutil.Process(self.hub.process.pid).memory_info().rss / 2**20

    def on_disk(self, kind):
        """The bodies of journal entries, read behind the hub's back."""
        uri = f"{(self.hub.directory / 'state/engine.db').as_uri()}?mode=ro"
        with contextlib.closing(sqlite3.connect(uri, uri=True)) as store:
            return [json.loads(body) for (body,) in store.execute("SELECT body FROM journal WHERE kind = ?", [kind])]


@contextlib.contextmanager
def open_site(folder, rooms, settings="", env=None):
    broker = Mosquitto(folder / "broker")
    with broker, Daemon(folder / "hub", f'[mqtt]\nhost = "127.0.0.1"\nport = {broker.port}\n{settings}', env) as hub:
        yield Site(hub, broker, rooms)
