"""This hub, Home Assistant with its hardened automation, and a bare echo script, one after another: `make bench`.

`--workload house` plays a family's Zigbee2MQTT devices in place of the uniform rooms, against the two hubs.
Each run's figures are kept in the results folder, and a run that is already there is not made again.
"""

import argparse
import compileall
import json
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.bench.wear import LOADS

HERE = Path(__file__).parent
HUBS = {
    "engine": "{here}/engine-hub --rooms {rooms} --port 18831 --dir {state}",
    "home-assistant": "{here}/home-assistant --rooms {rooms} --port 18831 --dir {state} --hardened",
    "echo": "{python} {here}/floor_hub.py 18831",
}
# What is measured, where it stands in a run's results, its unit, and the largest share of Home Assistant's allowed.
FIGURES = [
    ("Resident memory, MiB", "memory", "rss_mib", 1, 1 / 5),
    ("Restart to first reaction, s", "restart", "first_reaction_s", 1, 1 / 10),
    ("CPU per 1,000 sensor messages, ms", "per_1000_telemetry", "cpu_ms", 1, 1 / 3),
    ("Written per 1,000 sensor messages, kB", "per_1000_telemetry", "write_bytes", 1000, 1 / 100),
    ("CPU per reaction, ms", "per_reaction", "cpu_ms", 1, 1 / 3),
    ("Written per reaction, kB", "per_reaction", "write_bytes", 1000, 1 / 2),
    ("Reaction, median, ms", "latency", "p50_ms", 1, 2 / 3),
    ("Reaction, 99th percentile, ms", "latency", "p99_ms", 1, 1 / 4),
]
WEAR = [("Written, MB", "wear", "write_bytes", 10**6, None)]
HOUSE = [
    ("Resident memory, MiB", "memory", "rss_mib", 1, None),
    ("Restart to first reaction, s", "restart", "first_reaction_s", 1, None),
    ("CPU for a minute of ordinary traffic, ms", "ordinary", "cpu_ms", 1, None),
    ("CPU per reaction, ms", "reactions", "cpu_ms", 1, None),
    ("Written in ordinary traffic, reactions and the stop, MB", "stop", "write_bytes", 10**6, None),
    ("Reaction, median, ms", "reactions", "p50_ms", 1, None),
    ("Reaction, 99th percentile, ms", "reactions", "p99_ms", 1, None),
    ("Reactions missed", "reactions", "missed", 1, None),
    ("Longest stall while starting, ms of CPU", "starting", "stall_cpu_ms", 1, None),
    ("Longest stall while running, ms of CPU", "running", "stall_cpu_ms", 1, None),
    ("Longest stall while running, ms by the clock", "running", "stall_ms", 1, None),
]
FAULTS = ("dropped_commands", "power_cycle", "crash")


def workload(given, hub):
    """What its results are called, the module that plays it with its arguments, and the figures to show."""
    if given.workload == "house":
        return f"house-{given.size}", f"tests.bench.house --size {given.size} --hub {hub} --dir {{state}}", HOUSE
    rest = f"--rooms {given.rooms} -- {HUBS[hub]}"
    if given.wear:
        return f"{given.wear}-{given.rooms}", f"tests.bench.wear --load {given.wear} {rest}", WEAR
    return f"housebench-{given.rooms}", f"tests.bench.housebench {rest}", FIGURES


def run(script, rooms, result):
    if not result.exists():
        with tempfile.TemporaryDirectory(dir=result.parent) as state, result.with_suffix(".log").open("w") as log:
            words = {"here": HERE, "python": sys.executable, "rooms": rooms, "state": state}
            module, *arguments = (word.format(**words) for word in script.split())
            command = [HERE / "isolated", sys.executable, "-m", module, "--json", result, *arguments]
            path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
            print(f"Running {result.stem}", file=sys.stderr)
            if subprocess.run(command, stdout=log, stderr=log, env=os.environ | {"PATH": path}).returncode:
                result.unlink(missing_ok=True)
                sys.exit(f"The run failed: see {log.name}")
    return json.loads(result.read_text())


def table(results, figures, judged):
    yield ["", *results, "share of Home Assistant's", "aim"]
    for title, phase, key, unit, aim in figures:
        medians = {hub: statistics.median(each[phase][key] for each in runs) / unit for hub, runs in results.items()}
        row = [title, *(f"{each:,.2f}" for each in medians.values()), "", ""]
        if "engine" in medians and medians.get("home-assistant"):
            row[-2] = f"{(share := medians['engine'] / medians['home-assistant']):.3f}"
            row[-1] = f"{aim:.3f}, {'met' if share <= aim else 'MISSED'}" if aim and judged else ""
        yield row
    for fault in FAULTS if figures is FIGURES else ():
        yield [
            f"Rooms right after {fault}",
            *(" ".join(each[fault]["correct"] for each in runs) for runs in results.values()),
        ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workload", choices=("rooms", "house"), default="rooms")
    parser.add_argument("--rooms", type=int, default=200)
    parser.add_argument("--size", type=int, default=1, help="of the house: how many times 200 devices and 30 goals")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--hubs", nargs="+", choices=HUBS, default=list(HUBS))
    parser.add_argument("--wear", choices=LOADS, help="measure only writes, under this load kept up")
    parser.add_argument("--results", type=Path, default=Path("build/bench"))
    given = parser.parse_args()
    given.results.mkdir(parents=True, exist_ok=True)
    # As an installed hub has it, and Home Assistant here. A checkout gets none under PYTHONDONTWRITEBYTECODE.
    for package in "engine_sdk", "firmware_bridge", "hub", "integrations":
        compileall.compile_dir(HERE.parent.parent / package, quiet=1)
    if "home-assistant" in given.hubs:
        subprocess.run([HERE / "home-assistant", "--install"], check=True)
    results = {hub: [] for hub in given.hubs if hub != "echo" or given.workload == "rooms"}
    for number in range(1, given.runs + 1):
        for hub, runs in results.items():
            name, script, figures = workload(given, hub)
            runs.append(run(script, given.rooms, given.results.absolute() / f"{name}-{hub}-{number}.json"))
    for row in table(results, figures, judged=given.rooms == 200):
        print("|", " | ".join(row), "|")


if __name__ == "__main__":
    main()
