"""Zigbee2MQTT with the house's devices, as a hub sees it over MQTT.

Every message has a device's whole state, and none is retained. A command is echoed, a read is answered, and all states
are repeated at the bridge's start and 30 s after a hub's birth.
"""

import contextlib
import datetime
import json
import sched
from collections import defaultdict

from tests.bench.house import plan
from tests.bench.housebench import House, Room, now
from tests.integrations.mqtt import samples
from tests.support.zigbee_house import USUAL

PORT = 18831
RADIO_SECONDS = 0.04  # until a command is echoed, or a read is answered
REPLAY_AFTER_BIRTH = 30
STATUS, BRIDGE = "homeassistant/status", "zigbee2mqtt/bridge"
# How far a measurement strays from its usual value. None of it is enough to set off a goal.
SWINGS = {
    "temperature": 0.5, "local_temperature": 0.5, "humidity": 3, "pressure": 2, "illuminance": 40, "distance": 3,
    "power": 20, "current": 0.2, "voltage": 3,
    "power_a": 9, "power_b": 9, "power_ab": 9, "current_a": 1, "current_b": 1,
}  # fmt: skip


class Device:
    """A sample's configs under another name and address, and the state that the bridge keeps of it."""

    def __init__(self, placed, address, rows):
        self.placed = placed
        self.topic = f"zigbee2mqtt/{placed.name}"
        self.address = address
        self.configs = dict(self._renamed(row) for row in rows)
        self.usual = {}
        for topic, config in self.configs.items():
            self._rest(topic.split("/")[1], config)
        templates = (text for config in self.configs.values() for name, text in config.items() if "template" in name)
        never_reported = dict.fromkeys(filter(None, map(samples.key, templates)))
        self.state = never_reported | self.usual

    def _renamed(self, row):
        address, name = row["topic"].split("/")[2], json.loads(row["payload"])["device"]["name"]
        text = row["payload"].replace(address, self.address)
        for spelling in name, name.replace("/", "_"), name.replace("/", "_").replace(" ", "_").lower():
            text = text.replace(spelling, self.placed.name)
        config = json.loads(text)
        config["device"]["suggested_area"] = self.placed.room
        return row["topic"].replace(address, self.address), config

    def _rest(self, kind, config):
        """Off, closed, locked, dry and empty, with no key pressed."""
        said = list(samples.states(kind, config))
        said = [*said[1:3], said[0]] if kind == "light" else said[:1] if kind in ("lock", "cover") else said
        for topic, message, _ in said:
            if topic == self.topic:
                self.usual |= {key: None if "action" in key else USUAL.get(key, it) for key, it in message.items()}


class Bridge(House):
    """Its `rooms` are those whose lamps follow a motion sensor. A room is lit or dark once both its lamps are."""

    def __init__(self, size, hub, budget):
        super().__init__(0, PORT, 1, hub, budget)
        self.models = defaultdict(list)
        for row in samples.rows("zigbee2mqtt.jsonl"):
            self.models[row["model"]].append(row)
        self.devices = {
            placed.name: Device(placed, f"0x{number:016x}", self.models[placed.model])
            for number, placed in enumerate(plan.devices(size), 1)
        }
        self.rooms = [Room(wing + name, False, False) for wing in plan.wings(size) for name in plan.PASSAGES]
        self.born_at = None
        self.sent = 0
        self.reads = 0
        self._rooms = {room.name: room for room in self.rooms}
        self._timers = sched.scheduler(now)
        self.client.subscribe([("zigbee2mqtt/+/set/#", 0), ("zigbee2mqtt/+/get", 0), (STATUS, 0)])

    def configs(self):
        return [each for device in self.devices.values() for each in device.configs.items()]

    def announce(self):
        for row in self.models["Zigbee2MQTT bridge"]:
            self.publish(row["topic"], json.loads(row["payload"]))
        for topic, config in self.configs():
            self.publish(topic, config)
        self.come_online()
        for device in self.devices.values():
            self._report_later(device)
        self.wait(60, until=lambda: not self.client.want_write())

    def come_online(self):
        names = {device.address: {"friendly_name": name} for name, device in self.devices.items()}
        info = {"version": "2.14.1", "log_level": "info", "permit_join": False, "restart_required": False}
        self.publish(f"{BRIDGE}/state", {"state": "online"})
        self.publish(f"{BRIDGE}/info", info | {"coordinator": {"meta": {"revision": 1}}, "config": {"devices": names}})
        for device in self.devices.values():
            if "last_seen" in device.usual:  # these samples are from a bridge that also tracks availability
                self.publish(f"{device.topic}/availability", {"state": "online"})
        self.replay()

    def restart(self):
        self.publish(f"{BRIDGE}/state", {"state": "offline"})
        self.wait(2)
        self.come_online()

    def replay(self):
        for device in self.devices.values():
            self._send(device)

    def wait(self, seconds, until=lambda: False):
        """The devices report meanwhile."""
        end = now() + seconds
        while not until():
            due_in = self._timers.run(blocking=False)
            super().wait(0 if due_in is None else min(due_in, RADIO_SECONDS / 4, end - now()), until)
            if now() >= end:
                return

    def report_sensor(self, room):
        self._hear(self.devices[f"{room.name}_motion_1"], occupancy=room.occupied)

    def on_command(self, _client, _data, message):
        arrived = now()
        if message.topic == STATUS:
            self.born_at = arrived if message.payload == b"online" else None
            self._timers.enter(REPLAY_AFTER_BIRTH, 0, self._replay_for, (arrived,))
            return
        _, name, verb, *key = message.topic.split("/")
        device, value = self.devices[name], message.payload.decode()
        with contextlib.suppress(ValueError):
            value = json.loads(value)
        if verb == "get":
            self.reads += 1
        else:
            device.state |= value if isinstance(value, dict) else {key[0] if key else "state": value}
        self._timers.enter(RADIO_SECONDS, 0, self._hear, (device,))
        if verb == "set" and device.placed.kind.name == "light":
            self._note_lamps(self._rooms[device.placed.room], arrived)

    def _note_lamps(self, room, arrived):
        states = {self.devices[f"{room.name}_light_{number}"].state["state"] for number in (1, 2)}
        if len(states) == 1:
            room.lit = states == {"ON"}
            if room.asked_at is not None and room.lit == room.occupied:
                self.reactions.append((room.name, arrived - room.asked_at))
                room.asked_at = None

    def _replay_for(self, birth):
        if birth == self.born_at:
            self.replay()

    def _report_later(self, device):
        self._timers.enter(self.random.expovariate(1 / device.placed.kind.reports_every), 0, self._report, (device,))

    def _report(self, device):
        measured = {
            key: round(device.usual[key] + self.random.uniform(-swing, swing), 1)
            for key, swing in SWINGS.items()
            if isinstance(device.usual.get(key), int | float)
        }
        if "energy" in device.state:
            measured["energy"] = round(device.state["energy"] + 0.01 * (self.random.random() < 0.1), 2)
        self._hear(device, **measured)
        self._report_later(device)

    def _hear(self, device, **values):
        """Any frame from a device moves its link quality, and the time at which it was last seen."""
        device.state |= values | {"linkquality": self.random.randrange(90, 150)}
        if "last_seen" in device.state:
            device.state["last_seen"] = datetime.datetime.now(datetime.UTC).isoformat(timespec="milliseconds")
        self._send(device)

    def _send(self, device):
        self.sent += 1
        self.client.publish(device.topic, json.dumps(device.state, separators=(",", ":"), sort_keys=True))
