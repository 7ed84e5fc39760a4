"""Switches, and the settings of a device."""

from collections.abc import Iterator, Mapping
from typing import Any

from engine_sdk import Role, Value
from engine_sdk.properties import BOOLEAN, PRESSED
from engine_sdk.roles import DEVICE_CLASS
from integrations.matter.clusters import ON, RELAYS, Cluster
from integrations.matter.kinds.kind import Invoke, MatterKind, Order, Write, choice, word_for
from integrations.matter.node import label_of

START_UP = Cluster.ON_OFF, 0x4003
CURRENT_MODE = Cluster.MODE_SELECT, 3
IDENTIFY_TIME = Cluster.IDENTIFY, 0
MAX_OPTIONS = 255

_AT_POWER_UP = {"off": 0, "on": 1, "toggle": 2}
_AS_BEFORE = "previous"
_IDENTIFY_SECONDS = 10


class MatterSwitch(MatterKind):
    """An on/off switch. If the device is no relay, such as an oven, the switch is a setting, which no group moves."""

    entity_type = "switch"
    state = (ON,)

    def describe(self) -> None:
        self.properties["on"] = BOOLEAN
        if self.endpoint.types & RELAYS:
            self.attributes[DEVICE_CLASS] = "outlet"
        else:
            self.role = Role.SETTING
            self.name = "switch"

    def read(self) -> Mapping[str, Value]:
        return {"on": self.endpoint.flag(ON)}

    def orders(self, parameters: Mapping[str, Any]) -> Iterator[Order]:
        yield Invoke(Cluster.ON_OFF, "On" if parameters["on"] else "Off")


class PowerOnBehavior(MatterKind):
    entity_type = "select"
    found_by = START_UP
    name = "power on behavior"
    role = Role.SETTING
    state = (START_UP,)

    def describe(self) -> None:
        self.properties["value"] = choice((*_AT_POWER_UP, _AS_BEFORE))

    def read(self) -> Mapping[str, Value]:
        is_unset = self.endpoint.values[START_UP] is None
        return {"value": _AS_BEFORE if is_unset else word_for(self.endpoint.integer(START_UP), _AT_POWER_UP)}

    def orders(self, parameters: Mapping[str, Any]) -> Iterator[Order]:
        yield Write(START_UP, _AT_POWER_UP.get(self.chosen("value", parameters)))


class MatterMode(MatterKind):
    """A choice that the maker has defined."""

    entity_type = "select"
    found_by = CURRENT_MODE
    key = "mode"
    role = Role.SETTING
    state = (CURRENT_MODE,)

    def describe(self) -> None:
        self.name = self.endpoint.text((Cluster.MODE_SELECT, 0)) or "mode"
        offered = self.endpoint.records((Cluster.MODE_SELECT, 2))[:MAX_OPTIONS]
        self._modes = {label_of(option.get("0")): option["1"] for option in offered if type(option.get("1")) is int}
        self.properties["value"] = choice(filter(None, self._modes))

    def read(self) -> Mapping[str, Value]:
        return {"value": word_for(self.endpoint.integer(CURRENT_MODE), self._modes) or None}

    def orders(self, parameters: Mapping[str, Any]) -> Iterator[Order]:
        yield Invoke(Cluster.MODE_SELECT, "ChangeToMode", {"newMode": self._modes[self.chosen("value", parameters)]})


class MatterIdentify(MatterKind):
    """A button that makes the device blink or beep."""

    entity_type = "button"
    name = "identify"
    role = Role.SETTING

    def describe(self) -> None:
        self.properties["pressed"] = PRESSED
        self.attributes[DEVICE_CLASS] = "identify"

    def orders(self, parameters: Mapping[str, Any]) -> Iterator[Order]:
        yield Invoke(Cluster.IDENTIFY, "Identify", {"identifyTime": _IDENTIFY_SECONDS})
