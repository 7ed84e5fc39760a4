"""What a thermostat can do, going by its modes, its step and its range."""

import math
from typing import Any

from engine_sdk import EntityV1

UP = 1
DOWN = -1
USUAL_STEP = 0.5
LOWEST_REST = 5.0  # °C. Some valves go down to 0, which would let a room freeze.
_USUAL_RANGE = (5.0, 35.0)
_MODES = {UP: ("heat", "heat_cool", "auto"), DOWN: ("cool", "heat_cool", "auto")}


def modes_of(thermostat: EntityV1) -> tuple[str, ...]:
    spec = thermostat.properties.get("mode")
    return spec.options if spec else ()


def mode_for(thermostat: EntityV1, way: int) -> str | None:
    modes = modes_of(thermostat)
    one_way = way == DOWN and "cool" not in modes  # a radiator's `auto` is a heating schedule
    return next((mode for mode in _MODES[way] if mode in modes and not (one_way and mode == "auto")), None)


def can_drive(thermostat: EntityV1, way: int) -> bool:
    """Return whether the thermostat can move the temperature that way.

    One that has only a setpoint heats, unless its owner says that it cools.
    """
    if modes_of(thermostat):
        return mode_for(thermostat, way) is not None
    cools = thermostat.attributes.get("does") in ("cool", "lower")
    return "setpoint" in thermostat.properties and way == (DOWN if cools else UP)


def setpoint_for(thermostat: EntityV1, wanted: float, way: int) -> float:
    """The nearest that it takes. Of two that are as near, the one further in the way that it drives."""
    step = _step(thermostat)
    steps = way * math.floor(way * wanted / step + 0.5 + 1e-9)
    low, high = thermostat.limits.get("setpoint", (-math.inf, math.inf))
    return min(max(round(steps * step, 3), low), high)


def parameters_for(thermostat: EntityV1, wanted: float, way: int) -> dict[str, Any]:
    """What has it drive the temperature that way, up to `wanted`."""
    mode = {"mode": mode_for(thermostat, way)} if len(modes_of(thermostat)) > 1 else {}
    return mode | ({"setpoint": setpoint_for(thermostat, wanted, way)} if "setpoint" in thermostat.properties else {})


def rest_without_off(thermostat: EntityV1) -> dict[str, Any] | None:
    """The setpoint at which one that has no `off` does nothing. None for any other."""
    if "off" in modes_of(thermostat) or "setpoint" not in thermostat.properties:
        return None
    low, high = thermostat.limits.get("setpoint", _USUAL_RANGE)
    if can_drive(thermostat, DOWN) and not can_drive(thermostat, UP):
        return {"setpoint": high}
    setpoint = setpoint_for(thermostat, LOWEST_REST, UP) if low < LOWEST_REST else low
    # At its lowest setpoint, one that is left cooling would run flat out.
    mode = {"mode": mode_for(thermostat, UP)} if can_drive(thermostat, DOWN) else {}
    return mode | {"setpoint": setpoint}


def _step(thermostat: EntityV1) -> float:
    spec = thermostat.properties.get("setpoint")
    return spec.step if spec and spec.step else USUAL_STEP
