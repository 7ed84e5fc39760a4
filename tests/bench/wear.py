"""What a hub writes under one of the benchmark's loads, kept up, and in stopping. Use it as `housebench.py`."""

import argparse
import json
import math
import resource
from pathlib import Path

from tests.bench.housebench import FULL, REACTION_RATE, TELEMETRY_RATE, House, Hub, start_up

LOADS = {
    "sensors": {"seconds": 20 * 60, "telemetry": TELEMETRY_RATE},
    "reactions": {"seconds": 5 * 60, "flips": REACTION_RATE},
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--load", choices=LOADS, required=True)
    parser.add_argument("--rooms", type=int, default=200)
    parser.add_argument("--json", type=Path, required=True)
    parser.add_argument("command", nargs="+")
    arguments = parser.parse_args()
    hub = Hub(arguments.command)
    house = House(arguments.rooms, 18831, 1, hub, math.inf)
    try:
        house.announce()
        start_up(house)
        house.wait(60)
        before = hub.counters()["write_bytes"]
        house.play(**LOADS[arguments.load])
    finally:
        hub.stop(FULL.stop)  # which flushes what was held back, and checkpoints
    written = 512 * resource.getrusage(resource.RUSAGE_CHILDREN).ru_oublock - before
    arguments.json.write_text(json.dumps({"wear": {"write_bytes": written}}))


if __name__ == "__main__":
    main()
