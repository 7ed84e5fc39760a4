"""What moves: covers, valves, locks and fans."""

from collections.abc import Mapping
from typing import Any, ClassVar

import aioesphomeapi as api

from engine_sdk import ACTIVITY, IDLE, ContractError, Value
from engine_sdk.properties import BOOLEAN, LEVEL, MOTOR, activity_of
from integrations.esphome.kinds.kind import EsphomeKind, choice, percent

_WAYS_IN = ("door", "garage", "gate")
_OPERATIONS = {0: IDLE, 1: "opening", 2: "closing"}
# One that is still unlocking, or is jammed, is not known to be either.
_LOCKED = {"locked": True, "unlocked": False, "open": False, "opening": False, "locking": False}


class EsphomeValve(EsphomeKind):
    platform = "valve"
    info_type: ClassVar[type[api.EntityInfo]] = api.ValveInfo
    state_type: ClassVar[type[api.EntityState]] = api.ValveState

    def describe(self) -> None:
        self.properties |= {"open": BOOLEAN, ACTIVITY: MOTOR}
        if self.info.supports_position:
            self.properties["position"] = LEVEL

    def read(self, state: api.ValveState | api.CoverState) -> Mapping[str, Value]:
        activity = _OPERATIONS[state.current_operation] if state.current_operation is not None else None
        is_open = None if not 0 <= state.position <= 1 else state.position > 0 or activity == "opening"
        tilt = getattr(state, "tilt", 0)
        return {"open": is_open, "position": percent(state.position), "tilt": percent(tilt), ACTIVITY: activity}

    def command(self, client: api.APIClient, parameters: Mapping[str, Any]) -> None:
        client.valve_command(**self._movement(parameters), **self.address)

    def _movement(self, parameters: Mapping[str, Any]) -> dict[str, Any]:
        if parameters.get("stop"):
            if not self.info.supports_stop:
                raise ContractError("it cannot be stopped on its way")
            return {"stop": True}
        shares = {name: parameters[name] / 100 for name in ("position", "tilt") if name in parameters}
        return ({"position": float(parameters["open"])} if "open" in parameters else {}) | shares


class EsphomeCover(EsphomeValve):
    platform = "cover"
    info_type = api.CoverInfo
    state_type = api.CoverState

    def describe(self) -> None:
        super().describe()
        if self.device_class in _WAYS_IN:
            self.family = "home.gate"
        elif self.info.supports_tilt:
            self.properties["tilt"] = LEVEL

    def command(self, client: api.APIClient, parameters: Mapping[str, Any]) -> None:
        client.cover_command(**self._movement(parameters), **self.address)


class EsphomeLock(EsphomeKind):
    platform = "lock"
    info_type = api.LockInfo
    state_type = api.LockEntityState

    def describe(self) -> None:
        self.properties |= {"locked": BOOLEAN, ACTIVITY: MOTOR}

    def read(self, state: api.LockEntityState) -> Mapping[str, Value]:
        word = state.state.name.lower() if state.state else ""
        return {"locked": _LOCKED.get(word), ACTIVITY: activity_of(word)}

    def command(self, client: api.APIClient, parameters: Mapping[str, Any]) -> None:
        if self.info.requires_code:
            raise ContractError("it needs a code, which the hub cannot send")
        order = api.LockCommand.LOCK if parameters["locked"] else api.LockCommand.UNLOCK
        client.lock_command(command=order, **self.address)


class EsphomeFan(EsphomeKind):
    platform = "fan"
    info_type = api.FanInfo
    state_type = api.FanState
    _speed_asked: float | None = None

    def describe(self) -> None:
        self.properties["on"] = BOOLEAN
        if self.info.supports_speed and self.info.supported_speed_count > 0:
            self.properties["speed"] = LEVEL
        if self.info.supported_preset_modes:
            self.properties["preset"] = choice(self.info.supported_preset_modes)

    def read(self, state: api.FanState) -> Mapping[str, Value]:
        """Return the fan's readings.

        It has few levels, so the level that was sent reads as the speed that was asked.
        """
        level = state.speed_level if state.state else 0
        asked = self._speed_asked
        speed = (
            asked if asked and self._level(asked) == level else percent(level / (self.info.supported_speed_count or 1))
        )
        return {"on": state.state, "speed": speed, "preset": state.preset_mode or None}

    def command(self, client: api.APIClient, parameters: Mapping[str, Any]) -> None:
        speed = parameters.get("speed")
        if not parameters.get("on", True) or speed == 0:
            client.fan_command(state=False, **self.address)
            return
        self._speed_asked = speed or self._speed_asked
        preset = self.chosen("preset", parameters) if "preset" in parameters else None
        client.fan_command(state=True, speed_level=speed and self._level(speed), preset_mode=preset, **self.address)

    def _level(self, speed: float) -> int:
        return max(round(speed / 100 * int(self.info.supported_speed_count)), 1)
