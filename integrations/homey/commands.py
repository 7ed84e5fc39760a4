"""From a family's parameters to the capability values that Homey takes, in the order in which to send them."""

from collections.abc import Mapping
from typing import Any

from engine_sdk import ContractError, Value, colour
from integrations.homey.parts import HomeyPart, warmth_of


def writes_for(part: HomeyPart, parameters: Mapping[str, Any], is_on: bool) -> dict[str, Value]:
    """Return the values to write for these parameters, by capability id."""
    kind = part.entity.entity_type
    has = part.writes
    if kind in ("light", "fan"):
        values = _levels(has, parameters, is_on)
    elif kind == "cover":
        values = _cover(has, parameters)
    elif kind == "media_player":
        values = _media(has, parameters)
    elif kind == "climate":
        values = _climate(part, parameters)
    else:
        values = _set_each(part, parameters)
    return {has[name]: round(value, 4) if isinstance(value, float) else value for name, value in values.items()}


def _set_each(part: HomeyPart, parameters: Mapping[str, Any]) -> dict[str, Value]:
    values: dict[str, Value] = {}
    for name, value in parameters.items():
        if (setter := part.setters.get(name)) is None:
            raise ContractError(f"its {name} cannot be set")
        values[setter.capability] = value / 100 if setter.is_share else value
    return values


def _levels(has: Mapping[str, str], parameters: Mapping[str, Any], is_on: bool) -> dict[str, Value]:
    level = "fan_speed" if "fan_speed" in has else "dim"
    percent = parameters.get("brightness", parameters.get("speed"))
    if not parameters.get("on", True) or percent == 0:
        return {"onoff": False} if "onoff" in has else {level: 0}
    # The level goes first, or the lamp would come on at its old one and might pass a power cap.
    values: dict[str, Value] = {} if percent is None else {level: percent / 100}
    if "onoff" not in has:
        values = values or ({} if is_on and len(parameters) > 1 else {level: 1})
    elif not is_on or parameters.keys() == {"on"}:
        values["onoff"] = True
    if "color" in parameters:
        hue, saturation = colour.encode(parameters["color"], "hs")
        values |= {"light_mode": "color", "light_hue": hue / 360, "light_saturation": saturation / 100}
    elif "color_temperature" in parameters:
        values |= {"light_mode": "temperature", "light_temperature": warmth_of(parameters["color_temperature"])}
    return {name: value for name, value in values.items() if name in has}


def _cover(has: Mapping[str, str], parameters: Mapping[str, Any]) -> dict[str, Value]:
    if parameters.get("stop"):
        if "windowcoverings_state" not in has:
            raise ContractError("it cannot be stopped")
        return {"windowcoverings_state": "idle"}
    main = next(iter(has))
    values = dict[str, Value]()
    if "position" in parameters:
        values[main] = parameters["position"] / 100
    elif (opens := parameters.get("open")) is not None:
        if main.endswith("closed"):
            values[main] = not opens
        elif main.endswith("state"):
            values[main] = "up" if opens else "down"
        else:
            values[main] = int(opens)
    if "tilt" in parameters:
        values["windowcoverings_tilt_set"] = parameters["tilt"] / 100
    return values


def _media(has: Mapping[str, str], parameters: Mapping[str, Any]) -> dict[str, Value]:
    """The volume goes before the sound starts."""
    if lacking := sorted(parameters.keys() - has.keys()):
        raise ContractError(f"its {lacking[0]} cannot be set")
    return {
        name: parameters[name] / 100 if name == "volume" else parameters[name] for name in has if name in parameters
    }


def _climate(part: HomeyPart, parameters: Mapping[str, Any]) -> dict[str, Value]:
    values: dict[str, Value] = {}
    if mode := parameters.get("mode"):
        if mode not in part.entity.properties["mode"].options:
            raise ContractError(f"it has no mode {mode!r}")
        values = {"thermostat_mode": mode} if "thermostat_mode" in part.writes else {"onoff": mode != "off"}
    return values | ({"target_temperature": parameters["setpoint"]} if "setpoint" in parameters else {})
