"""Real Zigbee2MQTT, and the Zigbee devices behind the pipe that is its radio. They outlive its restarts."""

import contextlib
import json
import os
import signal
import subprocess
import threading
import time
from pathlib import Path

from tests.support.daemon import eventually

INSTALLED = Path(__file__).parents[3] / ".venv/zigbee2mqtt"
"""Where `make zigbee2mqtt` puts it, and Node."""


class Device:
    """Attributes by their Zigbee names, which can be read and written."""

    mains = False

    def __init__(self, name, options, **attributes):
        self.name = name
        self.options = options
        self.attributes = attributes
        self.commands = []

    def read(self):
        return self.attributes

    def obey(self, command, payload):
        if command == "write":
            self.attributes |= payload


class MotionSensor(Device):
    identity = "SONOFF", "SNZB-03P"
    clusters = (0, 1, 1030)

    def __init__(self, name):
        super().__init__(name, {}, occupancy=0)


class Remote(Device):
    identity = "IKEA of Sweden", "TRADFRI on/off switch"
    clusters = (0, 1, 3)

    def __init__(self, name):
        super().__init__(name, {})


class Thermometer(Device):
    identity = "eWeLink", "SNZB-02P"
    clusters = (0, 1, 1026, 1029)

    def __init__(self, name):
        super().__init__(name, {})


class RadiatorValve(Device):
    identity = "SONOFF", "TRVZB"
    clusters = (0, 1, 6, 513)

    def __init__(self, name):
        super().__init__(name, {}, systemMode=4, occupiedHeatingSetpoint=1200, localTemp=1900)

    def heats_to(self, celsius):
        return self.attributes["systemMode"] == 4 and self.attributes["occupiedHeatingSetpoint"] >= celsius * 100


class Plug(Device):
    identity = "SONOFF", "S26R2ZB"
    clusters = (0, 3, 4, 5, 6)
    mains = True

    def __init__(self, name):
        super().__init__(name, {}, onOff=0)

    def obey(self, command, payload):
        self.attributes["onOff"] = int(command == "on")


class Lamp(Device):
    """It reports nothing by itself. A read in the middle of a fade gives the level of that moment."""

    identity = "Philips", "LWB010"
    clusters = (0, 3, 4, 5, 6, 8)
    mains = True

    def __init__(self, name, level=127, **options):
        super().__init__(name, options)
        self._on = False
        self._fade = level, level, 0, 0

    @property
    def level(self):
        start, end, began, seconds = self._fade
        elapsed = time.monotonic() - began
        return end if elapsed >= seconds else round(start + (end - start) * elapsed / seconds)

    @property
    def on(self):
        return self._on and self.level > 0

    def read(self):
        return {"onOff": int(self.on), "currentLevel": max(self.level, 1), "onLevel": 255}

    def obey(self, command, payload):
        if command == "moveToLevelWithOnOff":
            self._fade = self.level if self.on else 1, payload["level"], time.monotonic(), payload["transtime"] / 10
            self._on = self.on or payload["level"] > 0
        elif command in ("on", "off"):
            self._on = command == "on"


class Bridge:
    """Use it as a context manager."""

    def __init__(self, folder, port, *devices):
        assert (INSTALLED / "node_modules/zigbee2mqtt").exists(), "run: make zigbee2mqtt"
        self.folder = folder
        self._devices = dict(enumerate(devices, 2))
        self._process = None
        self._writing = threading.Lock()
        folder.mkdir()
        entries = [_entry(1, "Coordinator", ()) | {"nwkAddr": 0}]
        for address, device in self._devices.items():
            entry = _entry(address, "Router" if device.mains else "EndDevice", device.clusters)
            entry["manufName"], entry["modelId"] = device.identity
            entries.append(entry | {"powerSource": "Mains (single phase)" if device.mains else "Battery"})
        (folder / "database.db").write_text("\n".join(map(json.dumps, entries)))
        settings = {
            "version": 5,
            "mqtt": {"server": f"mqtt://127.0.0.1:{port}"},
            "serial": {"port": "pipe", "adapter": "zstack"},
            "homeassistant": {"enabled": True},
            "availability": {"enabled": True},
            "frontend": {"enabled": False},
            "ota": {"disable_automatic_update_check": True},
            "advanced": {"log_output": ["file"], "log_directory": str(folder / "log")},
            "devices": {
                _ieee(address): {"friendly_name": device.name, **device.options}
                for address, device in self._devices.items()
            },
        }
        (folder / "configuration.yaml").write_text(json.dumps(settings))

    def start(self):
        environment = os.environ | {"ZIGBEE2MQTT_DATA": str(self.folder), "NODE_PATH": str(INSTALLED / "node_modules")}
        command = [INSTALLED / "node/bin/node", Path(__file__).with_name("bridge.js")]
        self._process = subprocess.Popen(command, env=environment, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self._started = threading.Event()
        self._radio = threading.Thread(target=self._answer_frames)
        self._radio.start()
        eventually(lambda: self._started.is_set() or self._process.poll() is not None)
        assert self._started.is_set(), self.log

    @property
    def log(self):
        return (self.folder / "log/log.log").read_text()

    def stop(self, how=signal.SIGTERM):
        with self._process as process:
            process.send_signal(how)
            self._radio.join()
        self._process = None

    def report(self, device, cluster, **values):
        device.attributes |= values
        address = next(address for address, known in self._devices.items() if known is device)
        self._send({"address": address, "cluster": cluster, "values": values})

    def command_from(self, device, cluster, command, **values):
        address = next(address for address, known in self._devices.items() if known is device)
        self._send({"address": address, "cluster": cluster, "command": command, "values": values})

    def _answer_frames(self):
        for line in self._process.stdout:
            frame = json.loads(line)
            if frame.get("started"):
                self._started.set()
                continue
            device = self._devices[frame["address"]]
            if frame["command"] not in ("read", "configReport"):
                device.commands.append((frame["command"], frame["payload"]))
                device.obey(frame["command"], frame["payload"])
            self._send({"id": frame["id"], "values": device.read()})

    def _send(self, message):
        with self._writing, contextlib.suppress(BrokenPipeError):
            os.write(self._process.stdin.fileno(), json.dumps(message).encode() + b"\n")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self._process:
            self.stop(signal.SIGKILL)


def _ieee(address):
    return f"0x{address:016x}"


def _entry(address, kind, clusters):
    """A device as the bridge stores one that it has interviewed and configured."""
    endpoint = {"epId": 1, "profId": 260, "inClusterList": clusters, "outClusterList": [], "clusters": {}}
    return {
        "id": address,
        "type": kind,
        "ieeeAddr": _ieee(address),
        "nwkAddr": address,
        "endpoints": {1: endpoint},
        "interviewState": "SUCCESSFUL",
        "meta": {"configured": "0.0.0"},
        "lastSeen": round(time.time() * 1000),
    }
