"""Steady traffic, while devices that were never seen before arrive and old ones leave."""

import itertools
from collections import deque
from pathlib import Path

import psutil

from tests.bench.housebench import Room, discovery
from tests.faults.site import open_site


def arrive(house, room):
    for topic, config in discovery(room.name):
        house.publish(topic, config)
    house.report_sensor(room)
    house.report_light(room)


def leave(house, room):
    for topic in [each for each in house.retained if f"/{room.name}/" in each]:
        house.retained.remove(topic)
        house.client.publish(topic, retain=True)


def back_up(hub):
    assert hub.ask("log.verify")
    Path(hub.ask("backups.create")["path"]).unlink()


def measure(site):
    """At rest, and the least of a few looks: a question has a task and a handle while it lasts."""
    site.until(lambda: not (site.house.wrong() or site.hub.ask("attempts.list")["attempts"]))
    hub, looks = psutil.Process(site.hub.process.pid), []
    for _ in range(5):
        site.house.wait(0.1)
        handles, health = hub.num_fds(), site.hub.ask("health.show")
        looks.append((round(site.memory, 1), health["tasks"], handles, health["entities"]))
    return tuple(map(min, *looks))


def test_nothing_grows_while_devices_come_and_go(tmp_path, full):
    periods, visits, seconds = (6, 120, 5) if full else (2, 10, 0.2)
    with open_site(tmp_path, 50 if full else 10) as site:
        house, guests, returning = site.house, deque(), itertools.cycle(site.rooms)
        site.hub.start()
        site.activate()
        taken = []
        for period in range(periods):
            for visit in range(visits):
                guests.append(Room(f"guest_{period}_{visit}", False, False))
                arrive(house, guests[-1])
                if len(guests) > 5:
                    leave(house, guests.popleft())
                leave(house, away := next(returning))
                house.play(seconds, telemetry=20, flips=5)
                arrive(house, away)
            if full and not period:
                # The first backup leaves a file handle. These reuse it, as must the automatic one at the hour's end.
                for _ in range(12):
                    back_up(site.hub)
            taken.append(measure(site))
            print("\n{} MiB, {} tasks, {} file handles, {} entities".format(*taken[-1]), end="", flush=True)
        (memory, *counts), (memory_after, *counts_after) = taken[len(taken) // 2 - 1], taken[-1]
        assert memory_after <= memory + 1 and counts_after == counts
        assert site.all_follow()


def test_backups_give_their_memory_back(tmp_path):
    with open_site(tmp_path, 50) as site:
        site.hub.start()
        site.activate()
        site.house.play(10, flips=100)
        before, *_ = measure(site)
        for _ in range(8):
            back_up(site.hub)
        assert site.memory < before + 1.5
