"""How soon does a press reach a lamp, beside how soon motion does? The real hub, through Mosquitto.

python -m tests.bench.presses [--rounds N]
"""

import argparse
import json
import queue
import socket
import statistics
import tempfile
import time
from pathlib import Path

import paho.mqtt.client as mqtt

from tests.support.daemon import Daemon
from tests.support.mosquitto import Mosquitto

GOALS = """
    [by_motion]
    when = "motion.occupancy"
    maintain = "motion_lamp.on"
    otherwise = "motion_lamp.off"

    [by_hand]
    remote = "key"
    controls = "key_lamp"
"""
PAIRS = 5  # each in turn, so that a remote's presses are far enough apart not to count as a stuck key
APART = 0.16


def announce(client, kind, name, **config):
    device = {"identifiers": [name], "name": name}
    config = {"name": None, "unique_id": name, "state_topic": name, "device": device, **config}
    client.publish(f"homeassistant/{kind}/{name}/config", json.dumps(config), retain=True)


def measure(folder, rounds):
    arrivals, times = queue.SimpleQueue(), {"motion": [], "press": []}

    def obey(client, _, message):
        arrivals.put(time.perf_counter())
        client.publish(message.topic.removesuffix("/set"), message.payload)

    with Mosquitto(folder / "broker") as broker:
        client = mqtt.Client(mqtt.CallbackAPIVersion.VERSION2)
        client.on_message = obey
        client.connect("127.0.0.1", broker.port)
        client.socket().setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        client.subscribe("+/set")
        client.loop_start()
        for pair in range(PAIRS):
            announce(client, "binary_sensor", f"motion{pair}", device_class="occupancy")
            announce(client, "event", f"key{pair}", event_types=["on", "off"])
            for lamp in f"motion{pair}_lamp", f"key{pair}_lamp":
                announce(client, "light", lamp, command_topic=f"{lamp}/set")
            for name in f"motion{pair}", f"motion{pair}_lamp", f"key{pair}_lamp":
                client.publish(name, "OFF", retain=True)
        with Daemon(folder / "hub", f'[mqtt]\nhost = "127.0.0.1"\nport = {broker.port}\n') as hub:
            hub.start()
            numbered = (GOALS.replace("motion", f"motion{n}").replace("key", f"key{n}") for n in range(PAIRS))
            hub.activate("".join(text.replace("by_hand", f"by_hand{n}") for n, text in enumerate(numbered)))
            time.sleep(2)
            for turn in range(rounds):
                pair, state = turn % PAIRS, "OFF" if turn // PAIRS % 2 else "ON"
                causes = {
                    "motion": (f"motion{pair}", state),
                    "press": (f"key{pair}", json.dumps({"event_type": state.lower()})),
                }
                for cause, (topic, payload) in causes.items():
                    began = time.perf_counter()
                    client.publish(topic, payload)
                    times[cause].append(1000 * (arrivals.get(timeout=10) - began))
                    time.sleep(APART)
        client.loop_stop()
    return times


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=200)
    with tempfile.TemporaryDirectory() as folder:
        times = measure(Path(folder), parser.parse_args().rounds)
    for cause, taken in times.items():
        print(f"{cause:6} median {statistics.median(taken):.2f} ms, p95 {statistics.quantiles(taken, n=20)[-1]:.2f} ms")


if __name__ == "__main__":
    main()
