"""The service calls that several domains share. Each call is a service's name and its data."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

from engine_sdk import colour
from engine_sdk.units import Unit

Parameters = Mapping[str, Any]
Calls = Iterator[tuple[str, dict[str, Any]]]
Caller = Callable[[Parameters], Calls]
"""From a family's parameters to the calls that carry them out, in order."""


def switched(parameters: Parameters) -> Calls:
    if not parameters.get("on", True) or parameters.get("speed") == 0:
        yield "turn_off", {"transition": parameters["transition"]} if "transition" in parameters else {}
        return
    fields: Mapping[str, tuple[str, Callable[[Any], Any]]] = {
        "brightness": ("brightness", lambda percent: max(round(percent * 2.55), 1)),
        "color_temperature": ("color_temp_kelvin", round),
        "color": ("rgb_color", lambda color: list(colour.encode(color, "rgb"))),
        "transition": ("transition", float),
        "speed": ("percentage", round),
        "preset": ("preset_mode", str),
    }
    yield "turn_on", {key: convert(parameters[name]) for name, (key, convert) in fields.items() if name in parameters}


def moved(thing: str, parameters: Parameters) -> Calls:
    if parameters.get("stop"):
        yield f"stop_{thing}", {}
        return
    if "position" in parameters:
        yield f"set_{thing}_position", {"position": round(parameters["position"])}
    elif "open" in parameters:
        yield f"{'open' if parameters['open'] else 'close'}_{thing}", {}
    if "tilt" in parameters:
        yield "set_cover_tilt_position", {"tilt_position": round(parameters["tilt"])}


def set_each(entity_type: str, unit: Unit, parameters: Parameters) -> Calls:
    """One call for each parameter. A mode or a preset goes first, as it may bring a setpoint of its own."""
    if "locked" in parameters:
        yield "lock" if parameters["locked"] else "unlock", {}
    if "pressed" in parameters:
        yield "press", {}
    if "mode" in parameters and entity_type == "water_heater":
        yield "set_operation_mode", {"operation_mode": parameters["mode"]}
    elif "mode" in parameters:
        yield "set_hvac_mode", {"hvac_mode": parameters["mode"]}
    if "preset" in parameters:
        yield "set_preset_mode", {"preset_mode": parameters["preset"]}
    if "fan_mode" in parameters:
        yield "set_fan_mode", {"fan_mode": parameters["fan_mode"]}
    if "setpoint" in parameters:
        yield "set_temperature", {"temperature": unit.theirs(parameters["setpoint"])}
    if "value" in parameters and entity_type == "select":
        yield "select_option", {"option": parameters["value"]}
    elif "value" in parameters:
        yield "set_value", {"value": unit.theirs(parameters["value"])}
