"""How soon a scene of 30 lamps has left the real daemon: `python -m tests.bench.scene [--lamps 30] [--runs 10]`.

The lamps are MQTT lights on Mosquitto, and answer each command. The time runs from the cause, which is a request on the
hub's socket or a sensor's message to the broker, until the last lamp's command has come out of the broker.
"""

import argparse
import json
import queue
import socket
import statistics
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import paho.mqtt.client as paho

from tests.support.daemon import Daemon, eventually
from tests.support.mosquitto import Mosquitto

GOALS = """
[scene.dim]
set = {dim}
[scene.bright]
set = {bright}
[follow]
when = "door.open"
maintain = "scene.dim"
otherwise = "scene.bright"
yield_for = "0s"
"""
PAUSE = 1.5


class Lamps:
    def __init__(self, port, count):
        self.names, self.heard = [f"lamp_{n}" for n in range(count)], queue.Queue()
        self.client = paho.Client(paho.CallbackAPIVersion.VERSION2)
        self.client.on_message = lambda _client, _data, message: self.heard.put((time.perf_counter(), message))
        self.client.connect("127.0.0.1", port)
        self.client.socket().setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.client.subscribe("bench/+/set")
        self.client.loop_start()
        for name in self.names:
            self._announce("light", name, schema="json", brightness=True, command_topic=f"bench/{name}/set")
            self.say(name, '{"state": "ON", "brightness": 204}')
        self._announce("binary_sensor", "door", device_class="door")
        self.say("door", "OFF")

    def say(self, name, payload):
        self.client.publish(f"bench/{name}", payload, retain=True)

    def time(self, hub, cause):
        """Milliseconds until every lamp has its command, and the hub's CPU in them. The lamps answer after that."""
        used, began = cpu_ms(hub), time.perf_counter()
        cause()
        got = [self.heard.get(timeout=10) for _ in self.names]
        used = cpu_ms(hub) - used
        assert len({message.topic for _, message in got}) == len(self.names)
        for _, message in got:
            self.say(message.topic.split("/")[1], message.payload)
        time.sleep(PAUSE)
        assert self.heard.empty()
        return (got[-1][0] - began) * 1000, used

    def _announce(self, component, name, **config):
        device = {"identifiers": [name], "name": name}
        config |= {"name": None, "unique_id": name, "device": device, "state_topic": f"bench/{name}"}
        self.client.publish(f"homeassistant/{component}/{name}/config", json.dumps(config), retain=True)


def cpu_ms(hub):
    threads = Path(f"/proc/{hub.process.pid}/task").glob("*/schedstat")
    return sum(int(each.read_text().split()[0]) for each in threads) / 1e6


def report(what, runs):
    times, used = zip(*runs, strict=True)
    spread = f"least {min(times):.1f}, median {statistics.median(times):.1f}, most {max(times):.1f}"
    print(f"{what}, in ms: {spread}; the hub's CPU {statistics.median(used):.1f}")


def main(count, runs):
    with (
        tempfile.TemporaryDirectory() as folder,
        Mosquitto(Path(folder) / "broker") as broker,
        ThreadPoolExecutor() as pool,
    ):
        lamps = Lamps(broker.port, count)
        levels = {"dim": 20, "bright": 80}
        sets = {
            name: json.dumps([f"{it}.brightness == {level}" for it in lamps.names]) for name, level in levels.items()
        }
        with Daemon(Path(folder) / "hub", f'[mqtt]\nhost = "127.0.0.1"\nport = {broker.port}\n') as hub:
            hub.start()
            hub.activate(GOALS.format(**sets))
            eventually(lambda: hub.status("follow") in ("monitoring", "waiting"))
            doors = (("ON", "OFF")[turn % 2] for turn in range(2 * runs))
            report("by a goal", [lamps.time(hub, partial(lamps.say, "door", state)) for state in doors])
            hub.ask("goals.retire", name="follow")
            scenes = (("dim", "bright")[turn % 2] for turn in range(2 * runs))
            report(
                "by a person", [lamps.time(hub, partial(pool.submit, hub.ask, "scenes.set", name=it)) for it in scenes]
            )
        lamps.client.loop_stop()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lamps", type=int, default=30)
    parser.add_argument("--runs", type=int, default=10, help="of each of the two scenes")
    arguments = parser.parse_args()
    main(arguments.lamps, arguments.runs)
