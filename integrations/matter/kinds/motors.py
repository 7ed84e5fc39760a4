"""What moves: covers, valves, locks and fans."""

from collections.abc import Iterator, Mapping
from typing import Any

from engine_sdk import ACTIVITY, IDLE, ContractError, Role, Value
from engine_sdk.properties import BOOLEAN, LEVEL, MOTOR
from integrations.matter.clusters import ON, Attribute, Cluster
from integrations.matter.kinds.climate import SYSTEM_MODE
from integrations.matter.kinds.kind import Invoke, MatterKind, Order, Write, choice, word_for

COVER_STATUS, _LIFT, _TILT = ((Cluster.WINDOW_COVERING, number) for number in (10, 14, 15))
_HAS_LIFT = 1
_KNOWS_LIFT = 4
_KNOWS_TILT = 16
_MOVEMENTS = {IDLE: 0, "opening": 1, "closing": 2}

VALVE_STATE, _VALVE_TARGET, _VALVE_LEVEL = ((Cluster.VALVE, number) for number in (4, 5, 6))
_HAS_LEVEL = 2
_CLOSED = 0
_OPEN = 1
_ON_ITS_WAY = 2

LOCK_STATE = (Cluster.DOOR_LOCK, 0)
_NEEDS_PIN = (Cluster.DOOR_LOCK, 0x33)
_LOCKED: Mapping[int | None, bool] = {1: True, 2: False, 3: False}  # one that is not fully locked is neither

FAN_MODE, _FAN_SEQUENCE, _FAN_SETTING, _FAN_SPEED = ((Cluster.FAN, number) for number in range(4))
_FAN_MODES = {"low": 1, "medium": 2, "high": 3, "auto": 5}
_SEQUENCES: Mapping[int | None, str] = dict(
    enumerate(("low medium high", "low high", "low medium high auto", "low high auto", "high auto"))
)


class MatterCover(MatterKind):
    """Matter counts how far it is closed, in hundredths of a percent."""

    entity_type = "cover"
    found_by = COVER_STATUS
    state = COVER_STATUS, _LIFT, _TILT

    def describe(self) -> None:
        self._features = self.endpoint.features(Cluster.WINDOW_COVERING)
        self.properties |= {"open": BOOLEAN, ACTIVITY: MOTOR}
        if self._features & _KNOWS_LIFT:
            self.properties["position"] = LEVEL
        if self._features & _KNOWS_TILT:
            self.properties["tilt"] = LEVEL

    def read(self) -> Mapping[str, Value]:
        status = self.endpoint.integer(COVER_STATUS)
        activity = None if status is None else word_for(status & 3, _MOVEMENTS)
        position = self._percent_open(_LIFT)
        tilt = self._percent_open(_TILT)
        opening = position if self._features & _HAS_LIFT else tilt
        is_open = None if opening is None else opening > 0 or activity == "opening"
        return {"open": is_open, "position": position, "tilt": tilt, ACTIVITY: activity}

    def orders(self, parameters: Mapping[str, Any]) -> Iterator[Order]:
        cluster = Cluster.WINDOW_COVERING
        if parameters.get("stop"):
            yield Invoke(cluster, "StopMotion")
            return
        closed = {name: round((100 - parameters[name]) * 100) for name in parameters.keys() & {"position", "tilt"}}
        if "position" in closed:
            yield Invoke(cluster, "GoToLiftPercentage", {"liftPercent100thsValue": closed["position"]})
        elif "open" in parameters:
            yield Invoke(cluster, "UpOrOpen" if parameters["open"] else "DownOrClose")
        if "tilt" in closed:
            yield Invoke(cluster, "GoToTiltPercentage", {"tiltPercent100thsValue": closed["tilt"]})

    def _percent_open(self, attribute: Attribute) -> float | None:
        closed = self.endpoint.number(attribute)
        return round(100 - closed / 100, 1) if closed is not None and 0 <= closed <= 10_000 else None


class MatterValve(MatterKind):
    entity_type = "valve"
    found_by = VALVE_STATE
    state = VALVE_STATE, _VALVE_TARGET, _VALVE_LEVEL
    has_timer = True

    def describe(self) -> None:
        self.properties |= {"open": BOOLEAN, ACTIVITY: MOTOR}
        if self.endpoint.features(Cluster.VALVE) & _HAS_LEVEL:
            self.properties["position"] = LEVEL

    def read(self) -> Mapping[str, Value]:
        state = self.endpoint.integer(VALVE_STATE)
        if state not in (_CLOSED, _OPEN, _ON_ITS_WAY):
            return {}
        way = "closing" if self.endpoint.integer(_VALVE_TARGET) == _CLOSED else "opening"
        position = 0 if state == _CLOSED else self.endpoint.number(_VALVE_LEVEL)
        return {"open": state != _CLOSED, "position": position, ACTIVITY: way if state == _ON_ITS_WAY else IDLE}

    def orders(self, parameters: Mapping[str, Any]) -> Iterator[Order]:
        if parameters.get("stop"):
            raise ContractError("it cannot be stopped on its way")
        level = round(parameters.get("position", 100))
        if not parameters.get("open", True) or level == 0:
            yield Invoke(Cluster.VALVE, "Close")
            return
        payload = {"targetLevel": level} if "position" in parameters else {}
        payload |= {"openDuration": parameters["off_after"]} if "off_after" in parameters else {}
        yield Invoke(Cluster.VALVE, "Open", payload)


class MatterLock(MatterKind):
    entity_type = "lock"
    found_by = LOCK_STATE
    state = (LOCK_STATE,)

    def describe(self) -> None:
        self.properties["locked"] = BOOLEAN

    def read(self) -> Mapping[str, Value]:
        return {"locked": _LOCKED.get(self.endpoint.integer(LOCK_STATE))}

    def orders(self, parameters: Mapping[str, Any]) -> Iterator[Order]:
        if self.endpoint.flag(_NEEDS_PIN):
            raise ContractError("it needs a code, which the hub cannot send")
        yield Invoke(Cluster.DOOR_LOCK, "LockDoor" if parameters["locked"] else "UnlockDoor", timed=True)


class MatterFan(MatterKind):
    """The fan of an air conditioner is one of its settings."""

    entity_type = "fan"
    found_by = FAN_MODE
    state = FAN_MODE, _FAN_SETTING, _FAN_SPEED, ON

    def describe(self) -> None:
        self.properties |= {"on": BOOLEAN, "speed": LEVEL}
        if presets := _SEQUENCES.get(self.endpoint.integer(_FAN_SEQUENCE)):
            self.properties["preset"] = choice(presets.split())
        if SYSTEM_MODE in self.endpoint.values:
            self.role = Role.SETTING
            self.name = "fan"
        self._has_switch = ON in self.endpoint.values and self.role is Role.MAIN

    def read(self) -> Mapping[str, Value]:
        endpoint = self.endpoint
        mode = endpoint.integer(FAN_MODE)
        setting = endpoint.number(_FAN_SETTING)
        on = None if mode is None else mode != 0 and (not self._has_switch or endpoint.flag(ON))
        speed = endpoint.number(_FAN_SPEED) if setting is None else setting  # on automatic, nothing is set
        return {"on": on, "speed": 0 if on is False else speed, "preset": word_for(mode, _FAN_MODES)}

    def orders(self, parameters: Mapping[str, Any]) -> Iterator[Order]:
        speed = parameters.get("speed")
        if not parameters.get("on", True) or speed == 0:
            yield Invoke(Cluster.ON_OFF, "Off") if self._has_switch else Write(FAN_MODE, 0)
            return
        if self._has_switch:
            yield Invoke(Cluster.ON_OFF, "On")
        if "preset" in parameters:
            yield Write(FAN_MODE, _FAN_MODES[self.chosen("preset", parameters)])
        elif speed or not self.endpoint.integer(FAN_MODE):
            yield Write(_FAN_SETTING, max(round(speed or self.asked.get("speed") or 50), 1))
