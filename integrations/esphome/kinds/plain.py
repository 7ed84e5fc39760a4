"""The kinds that hold one value, or none."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, ClassVar

import aioesphomeapi as api

from engine_sdk import Value
from engine_sdk.properties import ACTION, BOOLEAN, PRESSED, TEXT, quantity
from engine_sdk.roles import DEVICE_CLASS
from engine_sdk.units import unit_for
from integrations.esphome.kinds.kind import EsphomeKind, choice, short
from integrations.wire.errors import text_of

MAX_TEXT = 255
_OPENINGS = ("door", "garage_door", "opening", "window")


class EsphomeSwitch(EsphomeKind):
    platform = "switch"
    info_type = api.SwitchInfo
    state_type = api.SwitchState

    def describe(self) -> None:
        self.properties["on"] = BOOLEAN
        if self.device_class:
            self.attributes[DEVICE_CLASS] = self.device_class

    def read(self, state: api.SwitchState) -> Mapping[str, Value]:
        return {"on": state.state}

    def command(self, client: api.APIClient, parameters: Mapping[str, Any]) -> None:
        client.switch_command(state=parameters["on"], **self.address)


class EsphomeButton(EsphomeKind):
    platform = "button"
    info_type = api.ButtonInfo
    has_state = False

    def describe(self) -> None:
        self.properties["pressed"] = PRESSED
        if self.device_class:
            self.attributes[DEVICE_CLASS] = self.device_class

    def command(self, client: api.APIClient, parameters: Mapping[str, Any]) -> None:
        client.button_command(**self.address)


class EsphomeEvent(EsphomeKind):
    platform = "event"
    info_type = api.EventInfo
    state_type = api.Event
    has_state = False
    is_commanded = False

    def describe(self) -> None:
        self.entity_type = "button"
        self.properties["pressed"] = PRESSED
        self.properties["action"] = replace(ACTION, options=choice(map(text_of, self.info.event_types)).options)


class EsphomeNumber(EsphomeKind):
    platform = "number"
    info_type = api.NumberInfo
    state_type = api.NumberState

    def describe(self) -> None:
        info = self.info
        unit = self._unit = unit_for(text_of(info.unit_of_measurement, 40), self.device_class)
        step = short(info.step * unit.factor) if 0 < info.step < math.inf and not unit.zero else None
        self.properties["value"] = replace(quantity("value", unit.name), step=step, tolerance=(step or 0.01) / 2)
        self.limit("value", unit.ours(short(info.min_value)), unit.ours(short(info.max_value)))

    def read(self, state: api.NumberState) -> Mapping[str, Value]:
        return {"value": self._unit.ours(short(state.state))}

    def command(self, client: api.APIClient, parameters: Mapping[str, Any]) -> None:
        client.number_command(state=self._unit.theirs(parameters["value"]), **self.address)


class EsphomeSelect(EsphomeKind):
    platform = "select"
    info_type = api.SelectInfo
    state_type = api.SelectState

    def describe(self) -> None:
        self.properties["value"] = choice(self.info.options)

    def read(self, state: api.SelectState) -> Mapping[str, Value]:
        return {"value": state.state}

    def command(self, client: api.APIClient, parameters: Mapping[str, Any]) -> None:
        client.select_command(state=self.chosen("value", parameters), **self.address)


class EsphomeSensor(EsphomeKind):
    platform = "sensor"
    info_type = api.SensorInfo
    state_type = api.SensorState
    is_commanded = False

    def describe(self) -> None:
        self._unit = unit_for(text_of(self.info.unit_of_measurement, 40), self.device_class)
        name = self.device_class or "value"
        self.properties[name] = quantity(name, self._unit.name)

    def read(self, state: api.SensorState) -> Mapping[str, Value]:
        return dict.fromkeys(self.properties, self._unit.ours(short(state.state)))


class EsphomeBinarySensor(EsphomeKind):
    platform = "binary_sensor"
    info_type = api.BinarySensorInfo
    state_type = api.BinarySensorState
    is_commanded = False

    def describe(self) -> None:
        self.properties[self.device_class or "value"] = BOOLEAN
        if self.device_class in _OPENINGS:
            self.properties["open"] = BOOLEAN

    def read(self, state: api.BinarySensorState) -> Mapping[str, Value]:
        return dict.fromkeys(self.properties, state.state)


class TextSensor(EsphomeKind):
    platform = "text_sensor"
    info_type: ClassVar[type[api.EntityInfo]] = api.TextSensorInfo
    state_type: ClassVar[type[api.EntityState]] = api.TextSensorState
    is_commanded = False

    def describe(self) -> None:
        self.entity_type = "sensor"
        self.properties["value"] = TEXT

    def read(self, state: api.TextSensorState | api.TextState) -> Mapping[str, Value]:
        return {"value": text_of(state.state, MAX_TEXT)}


class EsphomeText(TextSensor):
    """A text entity, which the hub only reads."""

    platform = "text"
    info_type = api.TextInfo
    state_type = api.TextState

    def describe(self) -> None:
        self.properties["value"] = TEXT
        self.is_secret = self.info.mode is api.TextMode.PASSWORD
