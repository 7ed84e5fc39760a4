"""What does a process of its own add to a plugin's reaction? Two real hubs take turns, alike but for `[process]`.

python -m tests.bench.boundary [--rounds N]
"""

import argparse
import contextlib
import json
import socket
import statistics
import tempfile
import time
from pathlib import Path

import psutil

from tests.bench.bell import PAIRS
from tests.support.daemon import NO_BROKER, Daemon, install_package

GOAL = '[ring{0}]\nwhen = "key{0}.value"\nmaintain = "bell{0}.on"\notherwise = "bell{0}.off"\n'
APART = 0.05


@contextlib.contextmanager
def running(folder, more_manifest):
    package = install_package(Path(__file__).with_name("bell"), "Bells", folder / "site")
    with (package / "engine-plugin.toml").open("a") as manifest:
        manifest.write(more_manifest)
    hub = Daemon(folder / "hub", f"{NO_BROKER}[bell]", {"PYTHONPATH": str(package.parent)})
    with hub, socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as house:
        house.bind(str(hub.directory / "house"))
        house.settimeout(30)
        hub.start()
        hub.activate("".join(map(GOAL.format, range(PAIRS))))
        yield hub, house


def reaction(hub, house, round):
    time.sleep(APART)
    began = time.perf_counter()
    house.sendto(bytes([round % PAIRS, round // PAIRS % 2 == 0]), str(hub.directory / "plugin"))
    house.recv(1)
    return 1000 * (time.perf_counter() - began)


def processes(hub):
    return [process := psutil.Process(hub.process.pid), *process.children()]


def cpu_seconds(hub):
    return sum(sum(each.cpu_times()[:2]) for each in processes(hub))


def measure(folder, rounds):
    with running(folder / "a", "") as inside, running(folder / "b", "[process]\n") as beside:
        hubs = {"in the hub": inside, "in its own process": beside}
        times = {name: [] for name in hubs}
        time.sleep(10)
        before = {name: cpu_seconds(hub) for name, (hub, _) in hubs.items()}
        for number in range(rounds):
            for name, (hub, house) in hubs.items():
                times[name].append(reaction(hub, house, number))
        return {
            name: {
                "median_ms": round(statistics.median(times[name]), 2),
                "p90_ms": round(statistics.quantiles(times[name], n=10)[-1], 2),
                "cpu_ms_each": round(1000 * (cpu_seconds(hub) - before[name]) / rounds, 2),
                "resident_mib": round(sum(each.memory_info().rss for each in processes(hub)) / 2**20),
            }
            for name, (hub, _) in hubs.items()
        }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=600)
    with tempfile.TemporaryDirectory() as folder:
        print(json.dumps(measure(Path(folder), parser.parse_args().rounds), indent=2))
