"""From a family's parameters to Home Assistant's service calls, each a service's name and its data."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

from engine_sdk import colour
from engine_sdk.properties import SIREN_SECONDS
from engine_sdk.units import Unit

Parameters = Mapping[str, Any]
Calls = Iterator[tuple[str, dict[str, Any]]]


def calls_for(entity_type: str, parameters: Parameters, unit: Unit) -> Calls:
    if entity_type == "siren" and parameters["on"]:
        yield "turn_on", {"duration": SIREN_SECONDS}  # Home Assistant leaves that out for a siren that takes none
    elif entity_type in ("switch", "light", "fan", "siren"):
        yield from _switched(parameters)
    elif entity_type == "humidifier":
        yield from _humidified(parameters)
    elif entity_type in ("cover", "valve"):
        yield from _moved(entity_type, parameters)
    elif entity_type == "vacuum":
        yield parameters["command"], {}
    else:
        setters = _setters(entity_type, unit)
        yield from (call(parameters[name]) for name, call in setters.items() if name in parameters)


def _switched(parameters: Parameters) -> Calls:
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


def _humidified(parameters: Parameters) -> Calls:
    if "on" in parameters:
        yield "turn_on" if parameters["on"] else "turn_off", {}
    if "mode" in parameters:
        yield "set_mode", {"mode": parameters["mode"]}
    if "target_humidity" in parameters:
        yield "set_humidity", {"humidity": round(parameters["target_humidity"])}


def _moved(thing: str, parameters: Parameters) -> Calls:
    if parameters.get("stop"):
        yield f"stop_{thing}", {}
        return
    if "position" in parameters:
        yield f"set_{thing}_position", {"position": round(parameters["position"])}
    elif "open" in parameters:
        yield f"{'open' if parameters['open'] else 'close'}_{thing}", {}
    if "tilt" in parameters:
        yield "set_cover_tilt_position", {"tilt_position": round(parameters["tilt"])}


def _setters(entity_type: str, unit: Unit) -> Mapping[str, Callable[[Any], tuple[str, dict[str, Any]]]]:
    """In the order in which to call them: a mode or a preset may bring a setpoint of its own."""
    return {
        "locked": lambda locked: ("lock" if locked else "unlock", {}),
        "pressed": lambda _: ("press", {}),
        "mode": lambda mode: (
            ("set_operation_mode", {"operation_mode": mode})
            if entity_type == "water_heater"
            else ("set_hvac_mode", {"hvac_mode": mode})
        ),
        "preset": lambda preset: ("set_preset_mode", {"preset_mode": preset}),
        "fan_mode": lambda mode: ("set_fan_mode", {"fan_mode": mode}),
        "setpoint": lambda degrees: ("set_temperature", {"temperature": unit.theirs(degrees)}),
        "value": lambda value: (
            ("select_option", {"option": value})
            if entity_type == "select"
            else ("set_value", {"value": unit.theirs(value)})
        ),
    }
