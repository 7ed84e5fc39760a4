"""Readings in a word or two, as a tile has room for."""

from collections.abc import Mapping

from engine_sdk import PropertySpec, Value, ValueKind
from hub.sentences.language import CELSIUS, amount, plain, say, template, time_of_day
from hub.words import titled

_OPEN = template("Open"), template("Closed")
_STATES: Mapping[str, tuple[str, str]] = {
    **dict.fromkeys(("on", "value"), (template("On"), template("Off"))),
    **dict.fromkeys(("open", "door", "window", "opening", "garage_door"), _OPEN),
    **dict.fromkeys(("occupancy", "presence"), (template("Someone"), template("Nobody"))),
    "motion": (template("Motion"), template("No motion")),
    "locked": (template("Locked"), template("Unlocked")),
    "moisture": (template("Wet"), template("Dry")),
    "smoke": (template("Smoke"), template("No smoke")),
    "gas": (template("Gas"), template("No gas")),
    "carbon_monoxide": (template("Carbon monoxide"), template("No carbon monoxide")),
    "vibration": (template("Vibration"), template("Still")),
    "playing": (template("Playing"), template("Not playing")),
    "muted": (template("Muted"), template("Sound on")),
    "battery": (template("Battery low"), template("Battery good")),
}
_LABELS = {
    "on": template("State"),
    "color_temperature": template("White"),
    "color": template("Colour"),
    "brightness": template("Brightness"),
    "position": template("Position"),
    "tilt": template("Tilt"),
    "setpoint": template("Target"),
    "target_humidity": template("Target"),
    "speed": template("Speed"),
    "volume": template("Volume"),
    "mode": template("Mode"),
    "preset": template("Preset"),
    "fan_mode": template("Fan"),
    "source": template("Source"),
    "battery": template("Battery"),
    "pm25": template("PM2.5"),
    "carbon_dioxide": template("CO₂"),
}
_TELLING_UNITS = (CELSIUS, "W", "lx", "kWh", "hPa", "V", "A")


def label_of(name: str) -> str:
    return say(_LABELS[name]) if name in _LABELS else titled(name)


def rounded(number: float, unit: str | None) -> str:
    digits = 0 if abs(number) >= 100 or unit in ("%", "lx") else 1 if abs(number) >= 1 or unit == CELSIUS else 2
    return plain(amount(round(float(number), digits), unit)).replace(" ", "\N{NO-BREAK SPACE}")


def in_words(name: str, value: Value, spec: PropertySpec | None) -> str:
    """The value alone."""
    if value is None:
        return say("Unknown")
    if isinstance(value, bool):
        return say(_STATES[name][not value]) if name in _STATES else say("Yes") if value else say("No")
    if isinstance(value, str):
        return option_label(value) if spec and value in spec.options else value.strip()[:80] or say("None")
    if spec and spec.kind in (ValueKind.CLOCK, ValueKind.TIME_OF_DAY):
        return time_of_day(value)
    return rounded(value, spec.unit if spec else None)


def is_telling(name: str, value: Value, spec: PropertySpec | None) -> bool:
    """Whether the value in words says what it is."""
    if isinstance(value, bool):
        return name in _STATES and name != "value"
    return name == "humidity" or (name != "value" and spec is not None and spec.unit in _TELLING_UNITS)


def with_its_name(name: str, label: str, value: Value, spec: PropertySpec | None) -> str:
    """Return the value in words, after its label unless the value says what it is."""
    words = in_words(name, value, spec)
    return words if is_telling(name, value, spec) else say("{reading}: {value}", reading=label, value=words)


def option_label(option: str) -> str:
    """`heat_cool` is "Heat cool". What is not written like a name stays as it is."""
    return titled(option) if option.replace("_", "").isalpha() and option.islower() else option
