"""The house as MQTT devices that announce themselves by Home Assistant discovery."""

import contextlib
import json
import logging
import re
from collections.abc import Callable, Mapping
from typing import Any, Self

from engine_sdk import ACTIVITY, AVAILABLE, IDLE, JAMMED, Value
from integrations.simulator.actuator import Actuator
from integrations.simulator.appliances import Humidifier, Thermostat, WaterHeater
from integrations.simulator.device import Device, SimulatedPart
from integrations.simulator.house import House
from integrations.simulator.media import MediaPlayer
from integrations.simulator.motors import GarageDoor, Lock, Motorised
from integrations.simulator.sensors import Button, Contact
from integrations.wire.mqtt import Broker, MqttConnection
from integrations.wire.mqtt_packets import Message

STATUS_TOPIC = "simulator/status"
BRIGHTNESS_SCALE = 254  # as Zigbee has it

_log = logging.getLogger(__name__)

# For each kind, its discovery keys and the last levels of the topics they name.
_TOPICS: Mapping[str, Mapping[str, str]] = {
    "light": {"state_topic": "state", "command_topic": "set/state"},
    "switch": {"state_topic": "on", "command_topic": "set/on"},
    "fan": {
        "state_topic": "on",
        "command_topic": "set/on",
        "percentage_state_topic": "speed",
        "percentage_command_topic": "set/speed",
    },
    "cover": {
        "state_topic": "open",
        "command_topic": "set/open",
        "position_topic": "position",
        "set_position_topic": "set/position",
    },
    "valve": {"state_topic": "open", "command_topic": "set/open"},
    "lock": {"state_topic": "locked", "command_topic": "set/locked"},
    "climate": {
        "mode_state_topic": "mode",
        "mode_command_topic": "set/mode",
        "temperature_state_topic": "setpoint",
        "temperature_command_topic": "set/setpoint",
        "current_temperature_topic": "temperature",
        "action_topic": "action",
    },
    "siren": {"state_topic": "on", "command_topic": "set/state"},
    "humidifier": {
        "state_topic": "on",
        "command_topic": "set/on",
        "target_humidity_state_topic": "target_humidity",
        "target_humidity_command_topic": "set/target_humidity",
    },
    "water_heater": {
        "mode_state_topic": "mode",
        "mode_command_topic": "set/mode",
        "temperature_state_topic": "setpoint",
        "temperature_command_topic": "set/setpoint",
    },
    "button": {"state_topic": "event"},
}
_LIGHT = ("on", "brightness", "color_temperature")
_WORDS: Mapping[tuple[str, str], Mapping[str, Value]] = {
    ("on", "ON"): {"on": True},
    ("on", "OFF"): {"on": False},
    ("open", "OPEN"): {"open": True},
    ("open", "CLOSE"): {"open": False},
    ("open", "STOP"): {"stop": True},
    ("open", "PULSE"): {"pulse": True},
    ("locked", "LOCK"): {"locked": True},
    ("locked", "UNLOCK"): {"locked": False},
}


class MqttDevices:
    """A face of the house on a broker. It keeps reconnecting; use `start` and `stop`, or `async with`."""

    def __init__(
        self, house: House, host: str, port: int, report_health: Callable[[str | None], None] = lambda _: None
    ) -> None:
        self._house = house
        self._report_health = report_health
        self._bases: dict[Device, str] = {}
        self._actuators: dict[str, Actuator] = {}
        self._connection = MqttConnection(
            Broker(host, port),
            self._receive,
            on_subscribed=self._introduce,  # not before, or the first command could find nobody listening
            on_down=lambda cause: report_health(f"The simulated devices cannot reach the broker: {cause}."),
            will=Message(STATUS_TOPIC, b"offline", retained=True),
        )

    def start(self) -> None:
        self._house.faces.append(self)
        self._connection.subscribe("simulator/+/set/+")
        self._connection.start()

    async def stop(self) -> None:
        self._house.faces.remove(self)
        await self._connection.stop()

    async def __aenter__(self) -> Self:
        self.start()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.stop()

    def announced(self, device: Device) -> None:
        if isinstance(device, MediaPlayer):  # discovery has no such component
            return
        base = f"simulator/{_level(device.address)}"
        if (old := self._bases.setdefault(device, base)) != base:
            self._bases[device] = base
            self._actuators.pop(old, None)
            for name in _payloads(device, device.retained):
                self._publish(f"{old}/{name}", "")
        if isinstance(device, Actuator):
            self._actuators[base] = device
        self.reported(device, device.retained)
        for part in device.parts:
            component = "event" if part.entity_type == "button" else part.entity_type
            topic = f"homeassistant/{component}/{_level(device.id)}/{part.name or 'main'}/config"
            self._publish(topic, json.dumps(_config(device, part, base)))

    def reported(self, device: Device, values: Mapping[str, Value]) -> None:
        if device.parts and device in self._bases:
            for name, payload in _payloads(device, values).items():
                self._publish(f"{self._bases[device]}/{name}", payload)

    def happened(self, device: Device, values: Mapping[str, Value]) -> None:
        if device in self._bases:
            self._publish(f"{self._bases[device]}/event", json.dumps({"event_type": values["action"]}), retain=False)

    def rebooted(self, device: Device) -> None:
        """Discovery has no word for it."""

    def _introduce(self) -> None:
        self._report_health(None)
        for device in self._house.find_all(Device):
            self.announced(device)
        self._publish(STATUS_TOPIC, "online")

    def _publish(self, topic: str, payload: str, *, retain: bool = True) -> None:
        with contextlib.suppress(ConnectionError):  # all is said again on reconnecting
            self._connection.publish(topic, payload, retain=retain)

    def _receive(self, message: Message) -> None:
        base, _, name = message.topic.rpartition("/set/")
        if not (device := self._actuators.get(base)):
            return
        try:
            parameters = _parameters(name, message.payload.decode(), device.parts[0])
        except (ValueError, LookupError, TypeError):
            parameters = {}
        if parameters and parameters.keys() <= device.accepts:
            device.command(parameters)
        else:
            _log.warning("The simulated %s did not understand %.80r on %r", device.id, message.payload, message.topic)


def _level(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9_-]", lambda sign: f"-{ord(sign[0]):x}-", name)


def _config(device: Device, part: SimulatedPart, base: str) -> dict[str, Any]:
    identity = f"simulator_{_level(device.id)}"
    about = {"identifiers": [identity], "name": device.name, "model": f"Simulated {type(device).__name__}"}
    return {
        "name": part.name or None,
        "unique_id": f"{identity}_{part.name or 'main'}",
        "device": about | ({"suggested_area": device.area} if device.area else {}),
        "availability": [{"topic": STATUS_TOPIC}, {"topic": f"{base}/{AVAILABLE}"}],
        "availability_mode": "all",
        **{key: f"{base}/{level}" for key, level in _topics(device, part).items()},
        **({"entity_category": "diagnostic"} if part.diagnostic else {}),
        **_abilities(device, part),
    }


def _topics(device: Device, part: SimulatedPart) -> Mapping[str, str]:
    topics = _TOPICS.get(part.entity_type) or {"state_topic": next(iter(part.properties))}
    if part.entity_type == "cover" and "position" not in part.properties:
        topics = {key: level for key, level in topics.items() if "position" not in key}
    if part.family and isinstance(device, Actuator) and not device.reports_state:
        topics = {key: level for key, level in topics.items() if level.startswith("set/")}
    return topics


def _abilities(device: Device, part: SimulatedPart) -> dict[str, Any]:
    if part.entity_type in ("sensor", "binary_sensor"):
        name, spec = next(iter(part.properties.items()))
        return {
            "device_class": device.kind if isinstance(device, Contact) and name == "open" else name,
            **({"unit_of_measurement": spec.unit} if spec.unit else {}),
            **({"expire_after": round(device.silent_after)} if device.silent_after else {}),
        }
    if part.entity_type == "light":
        return {
            "schema": "json",
            "supported_color_modes": [_color_mode(part.properties)],
            "brightness_scale": BRIGHTNESS_SCALE,
            **({"color_temp_kelvin": True} if "color_temperature" in part.properties else {}),
        }
    if isinstance(device, GarageDoor):
        pulses = dict.fromkeys(("payload_open", "payload_close", "payload_stop"), "PULSE")
        return {"device_class": "garage", **(pulses if device.one_button else {})}
    if isinstance(device, Thermostat):
        return {"modes": device.modes, "min_temp": device.SETPOINTS[0], "max_temp": device.SETPOINTS[1]}
    if isinstance(device, WaterHeater):
        return {"modes": device.MODES, "min_temp": device.SETPOINTS[0], "max_temp": device.SETPOINTS[1]}
    if isinstance(device, Humidifier):
        kind = "dehumidifier" if device.dries else "humidifier"
        return {"device_class": kind, "min_humidity": device.TARGETS[0], "max_humidity": device.TARGETS[1]}
    return {"event_types": device.ACTIONS, "device_class": "button"} if isinstance(device, Button) else {}


def _color_mode(properties: Mapping[str, object]) -> str:
    return (
        "color_temp" if "color_temperature" in properties else "brightness" if "brightness" in properties else "onoff"
    )


def _light_state(said: Mapping[str, Value]) -> str:
    light: dict[str, Value] = {"state": "ON" if said["on"] else "OFF", "color_mode": _color_mode(said)}
    if isinstance(level := said.get("brightness"), int | float):
        light["brightness"] = round(level / 100 * BRIGHTNESS_SCALE)
    if "color_temperature" in said:
        light["color_temp"] = said["color_temperature"]
    return json.dumps(light)


def _motor_state(device: Motorised) -> dict[str, str]:
    """One word tells both what the motor does and where the device is. Discovery has none for a jammed cover."""
    said = device.retained
    activity = str(said.get(ACTIVITY, IDLE))
    if isinstance(device, Lock):
        return {"locked": activity.upper() if activity != IDLE else "LOCKED" if said["locked"] else "UNLOCKED"}
    if activity == JAMMED:
        return {"open": "stopped"}
    return {"open": activity if activity != IDLE else "open" if said["open"] else "closed"}


def _payloads(device: Device, values: Mapping[str, Value]) -> dict[str, str]:
    """Return payloads by the last level of their topics.

    Each property has its own topic, but a light's properties share one, as do a motor's.
    """
    kind = device.parts[0].entity_type if device.parts else ""
    payloads = {}
    for name, value in values.items():
        if name == AVAILABLE:
            payloads[name] = "online" if value else "offline"
        elif kind == "light" and name in _LIGHT:
            payloads["state"] = _light_state(device.retained)
        elif isinstance(device, Motorised) and name in ("open", "locked", ACTIVITY):
            payloads |= _motor_state(device)
        elif isinstance(device, Contact) and name == device.kind:
            continue  # its device class says this
        elif isinstance(value, bool):
            payloads[name] = "ON" if value else "OFF"
        else:
            payloads[name] = f"{value:.10g}" if isinstance(value, float) else str(value)
    return payloads


def _parameters(name: str, text: str, part: SimulatedPart) -> Mapping[str, Value]:
    if name == "state":
        light = json.loads(text)
        level = {"brightness": _percent(light["brightness"] * 100 / BRIGHTNESS_SCALE)} if "brightness" in light else {}
        colour = {"color_temperature": float(light["color_temp"])} if "color_temp" in light else {}
        return {**_WORDS["on", light["state"]], **level, **colour}
    if name in ("speed", "position"):
        return {name: _percent(float(text))}
    if name in part.limits and part.limits[name][0] <= float(text) <= part.limits[name][1]:
        return {name: float(text)}
    return {name: text} if name == "mode" else _WORDS[name, text]


def _percent(level: float) -> float:
    if not 0 <= level <= 100:
        raise ValueError(level)
    return level
