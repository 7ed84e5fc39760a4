"""The properties of a home's entities, in the units that every integration converts to.

| `entity_type` | Family | Properties |
|---|---|---|
| `switch` | `home.switch` | `on` |
| `light` | `home.light` | `on`, `brightness`, `color_temperature`, `color` |
| `fan` | `home.fan` | `on`, `speed`, `preset` |
| `cover` | `home.cover`, or `home.gate` for a garage, gate or door | `open`, `position`, `tilt`, `activity` |
| `valve` | `home.valve` | `open`, `position`, `activity` |
| `lock` | `home.lock` | `locked`, `activity` |
| `climate` | `home.climate` | `mode`, `setpoint`, `temperature`, `action`, `preset`, `fan_mode` |
| `water_heater` | `home.water_heater` | `mode`, `setpoint`, `temperature` |
| `humidifier` | `home.humidifier` | `on`, `target_humidity`, `mode`, `humidity` |
| `media_player` | `home.media`, `home.speech` | `on`, `playing`, `volume`, `muted`, `source`, `title` |
| `siren` | `home.siren` | `on` |
| `number`, `select` | `home.number`, `home.select` | `value` |
| `button` | `home.button`, if it can be pressed from here | `pressed`, `action` (events) |
| `vacuum` | `home.vacuum` | `state` |
| `sensor`, `binary_sensor` | none | its device class, else `value` |

An entity lists only the properties it has. The opposites (`off`, `closed`, `unlocked`) are the vocabulary's.
"""

import functools
from dataclasses import replace

from engine_sdk.handling import IDLE, JAMMED
from engine_sdk.world import PropertySpec, ValueKind

__all__ = [
    "ACTION",
    "BOOLEAN",
    "COLOR",
    "COLOR_TEMPERATURE",
    "LEVEL",
    "MOTOR",
    "PRESSED",
    "SETPOINT",
    "SIREN_SECONDS",
    "TEXT",
    "TRANSITION",
    "activity_of",
    "quantity",
    "setpoint",
]

BOOLEAN = PropertySpec(ValueKind.BOOLEAN)
TEXT = PropertySpec(ValueKind.TEXT)
PRESSED = PropertySpec(ValueKind.BOOLEAN, event=True)
ACTION = PropertySpec(ValueKind.TEXT, event=True)
LEVEL = PropertySpec(ValueKind.NUMBER, "%", 0, 100, tolerance=1.5)
"""Brightness, speed, position or tilt. A device with coarser steps widens the tolerance."""
COLOR_TEMPERATURE = PropertySpec(ValueKind.NUMBER, "K", 500, 50_000, tolerance=50)
COLOR = TEXT
"""`#rrggbb`, in lower case, at full brightness."""
TRANSITION = (0.0, 6000.0)
"""The `limits` of the parameter `transition`, in seconds, for a light that can fade. Others are never sent it."""
SIREN_SECONDS = 900
"""What to tell a siren that takes a duration. Left to itself, a Zigbee siren stops within ten seconds."""
SETPOINT = PropertySpec(ValueKind.NUMBER, "°C", -273.15, tolerance=0.26)
MOTOR = PropertySpec(ValueKind.TEXT, options=(IDLE, "opening", "closing", "locking", "unlocking", "moving", JAMMED))
"""The property `activity`, for a device that says what its motor is doing."""

_QUANTITIES = {
    "temperature": PropertySpec(ValueKind.NUMBER, "°C", -273.15, tolerance=0.5),
    "illuminance": PropertySpec(ValueKind.NUMBER, "lx", 0),
    "humidity": PropertySpec(ValueKind.NUMBER, "%", 0, 100),
    "battery": PropertySpec(ValueKind.NUMBER, "%", 0, 100),
    "power": PropertySpec(ValueKind.NUMBER, "W"),
    "energy": PropertySpec(ValueKind.NUMBER, "kWh"),
}


@functools.lru_cache(maxsize=1024)
def quantity(name: str, unit: str | None = None) -> PropertySpec:
    """A numeric sensor's property. One of a known class, in our unit for it, knows what is impossible."""
    known = _QUANTITIES.get(name)
    return known if known and unit in (None, known.unit) else PropertySpec(ValueKind.NUMBER, unit)


def setpoint(step: float) -> PropertySpec:
    """The setpoint of a thermostat that takes multiples of `step` °C. 0 is for one that does not say."""
    tolerance = max(SETPOINT.tolerance, round(step / 2 + 0.01, 2))
    return replace(SETPOINT, tolerance=tolerance, step=step if step > 0 else None)


def activity_of(state: str) -> str:
    """The `activity` that goes with a state word such as `closing` or `closed`."""
    return state if state in MOTOR.options else IDLE
