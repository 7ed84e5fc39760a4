"""Sensors, wall switches and buttons. Tasmota names no units: they follow from the keys."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from engine_sdk.properties import ACTION, BOOLEAN, PRESSED, TEXT, quantity
from engine_sdk.units import Unit, unit_for
from integrations.mqtt.components import values
from integrations.mqtt.components.base import Component
from integrations.mqtt.components.sensors import MqttRemote
from integrations.mqtt.payload import Payload, tidy
from integrations.mqtt.tasmota.node import MAX_OUTPUTS, TasmotaNode, body, first
from integrations.mqtt.templates import Path

_MEANINGS = {
    key: (name, unit)
    for keys, name, unit in (
        ("Temperature", "temperature", "°C"),
        ("DewPoint", "dew_point", "°C"),
        ("Humidity", "humidity", "%"),
        ("Moisture", "moisture", "%"),
        ("Battery", "battery", "%"),
        ("Illuminance Ambient", "illuminance", "lx"),
        ("Pressure SeaPressure", "pressure", "hPa"),
        ("Power ActivePower", "power", "W"),
        ("ApparentPower", "apparent_power", "VA"),
        ("ReactivePower", "reactive_power", "var"),
        ("Factor", "power_factor", None),
        ("Total Today Yesterday Energy TotalTariff ImportActive ExportActive ExportTariff", "energy", "kWh"),
        ("Voltage", "voltage", "V"),
        ("Current CurrentNeutral", "current", "A"),
        ("ImportReactive ExportReactive", "reactive_energy", "kvarh"),
        ("Frequency", "frequency", "Hz"),
        ("CarbonDioxide eCO2", "carbon_dioxide", "ppm"),
        ("TVOC", "volatile_organic_compounds_parts", "ppb"),
        ("PM1", "pm1", "µg/m³"),
        ("PM2.5", "pm25", "µg/m³"),
        ("PM10", "pm10", "µg/m³"),
        ("Distance", "distance", "cm"),
        ("Weight", "weight", "kg"),
        ("CF1 CF2.5 CF10", "value", "µg/m³"),
        ("CCT", "value", "K"),
        ("PhaseAngle", "value", "°"),
    )
    for key in keys.split()
}
_SIDELINES = frozenset({"ESP32", "Today", "Yesterday", "TotalTariff", "ExportTariff", "TotalStartTime", "Period", "Id"})
_RELATIVE_ENERGY = ("AS3935", "LD2410")  # a strength, not kWh
# Values of `SwitchMode`.
_STATELESS = (0, 7, 8, 11, 12)
_PRESSED = (0, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12)
_HOLD_IS_DOUBLE = (8, 9, 10)
_ON_ONLY = (13, 14)
_ON_ONLY_SECONDS = 1
_BUTTON_ACTIONS = ("single", "double", "triple", "quad", "penta", "hold", "clear")
_HECTOPASCALS = {"mmHg": 1.333224, "inHg": 33.8639}


def readings(sample: Any, path: Path = ()) -> Iterator[tuple[Path, Any]]:
    """The path and value of each reading in a message."""
    if isinstance(sample, dict | list) and len(path) < 4:
        for step, value in sample.items() if isinstance(sample, dict) else enumerate(sample):
            if path or (isinstance(value, dict) and not re.fullmatch(r"(Shutter|Button|Switch)\d+", str(step))):
                yield from readings(value, (*path, step))
    elif path and not isinstance(sample, dict | list):
        yield path, sample


def is_diagnostic(path: Path) -> bool:
    return not _SIDELINES.isdisjoint(path)


class TasmotaSensor(Component):
    entity_type = "sensor"

    def __init__(self, node: TasmotaNode, path: Path, example: Any, sample: Any) -> None:
        key = next(step for step in reversed(path) if isinstance(step, str))
        meaning = _MEANINGS.get(key) or _MEANINGS.get(key.rstrip("0123456789"))  # analog pins are numbered
        name, unit = meaning if meaning and not (key == "Energy" and path[0] in _RELATIVE_ENERGY) else ("value", None)
        self._pick = first(path)
        self._unit_key = {"°C": "TempUnit", "hPa": "PressureUnit"}.get(unit or "", "")
        self._their_unit = str(sample.get(self._unit_key, ""))
        for topic in node.sensor_topics:
            if name == "value" and isinstance(example, str):
                self.reads(name, TEXT, topic, self._pick, values.text)
            else:
                spec = quantity(name, unit)
                self.reads(name, spec, topic, self._convert, values.measure(Unit(unit), spec))

    def _convert(self, payload: Payload) -> str | None:
        """The owner can change the unit at any time, and each message names it."""
        said = self._pick(payload)
        if not self._unit_key or not said or (number := values.number(said)) is None:
            return said
        self._their_unit = str(body(payload).get(self._unit_key, self._their_unit))
        if self._unit_key == "TempUnit":
            return str(unit_for(self._their_unit[:20], "temperature").ours(number))
        return str(Unit("hPa", _HECTOPASCALS.get(self._their_unit, 1)).ours(number))


class WallSwitch(Component):
    """A wall switch. Its `SwitchMode` says whether it has a state, is pressed, or both."""

    def __init__(self, node: TasmotaNode, key: str, mode: Any) -> None:
        self.entity_type = "button" if mode in _STATELESS else "binary_sensor"
        parse = values.words((node.on, True), (node.off, False), others_ignored=True)
        action = first((key, "Action"))
        if mode in _ON_ONLY:  # telemetry gives the level of its pin, which is no new signal
            self.reads("value", BOOLEAN, node.result, action, parse)
            self.resets_after = _ON_ONLY_SECONDS
        elif mode not in _STATELESS:
            for topic in dict.fromkeys((node.result, *node.sensor_topics)):
                self.reads("value", BOOLEAN, topic, first((key,), (key, "Action")), parse)
        if mode in _PRESSED:
            toggle = str(node.entry("state", 2) or "TOGGLE")
            hold = str(node.entry("state", 3) or "HOLD")
            meanings = (toggle, "single"), (hold, "double" if mode in _HOLD_IS_DOUBLE else "hold")
            self.has("pressed", PRESSED)
            spec = replace(ACTION, options=tuple(name for _, name in meanings))
            self.reads("action", spec, node.result, action, values.words(*meanings, others_ignored=True))


def controls(node: TasmotaNode, sample: Any) -> Iterator[tuple[str, Component]]:
    """The wall switches and buttons that the device reports, by their keys."""
    for place in range(MAX_OUTPUTS):
        key = tidy(str(node.entry("swn", place) or f"Switch{place + 1}"))
        if node.entry("swc", place) not in (None, -1) or isinstance(sample.get(key), str):
            yield key, WallSwitch(node, key, node.entry("swc", place))
        if node.entry("btn", place) == 1:
            key = f"Button{place + 1}"
            yield key, MqttRemote(node.result, first((key, "Action")), lambda said: tidy(said.lower()), _BUTTON_ACTIONS)
