"""A channel as one of the home's devices: what it is, what its state says, and what a command asks of it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from engine_sdk import AVAILABLE, ContractError, Device, EntityV1, PropertySpec, Value, ValueKind
from engine_sdk.properties import BOOLEAN, LEVEL, SETPOINT, TEXT, quantity
from firmware_bridge.messages import UNKNOWN, Channel, Fault, Job, JobStatus, Kind, State, Stop

TARGET = "controller"
ARM = "controller.arm"
_TYPES = {
    Kind.SWITCH: ("switch", "home.switch"),
    Kind.VALVE: ("valve", "home.valve"),
    Kind.DIMMER: ("light", "home.light"),
    Kind.THERMOSTAT: ("climate", "home.climate"),
    Kind.ARM: ("arm", ARM),
    Kind.COUNTER: ("sensor", None),
    Kind.SENSOR: ("sensor", None),
    Kind.CONTACT: ("binary_sensor", None),
}
_SWITCHED = {Kind.SWITCH: "on", Kind.VALVE: "open"}
_MODE = PropertySpec(ValueKind.TEXT, options=("off", "heat"))
_FAULT = PropertySpec(ValueKind.TEXT, options=tuple(fault.name.lower() for fault in Fault))


@dataclass(frozen=True, slots=True)
class JobTerms:
    """What the hub adds to a command to make a job of it."""

    job: int
    lease_ms: int
    fade_ms: int
    last_level: int | None
    """What a dimmer was last set to, other than off."""


def measured(channel: Channel) -> str:
    """The property of a channel that only measures."""
    name = channel.quantity.strip().lower().replace(" ", "_")
    return name if re.fullmatch(r"[a-z][a-z0-9_]*", name) and name != AVAILABLE else "value"


def entity_of(board: str, firmware: str, address: str, channel: Channel) -> EntityV1:
    id = f"{TARGET}:{board}/{channel.name.casefold()}"
    (entity_type, family) = _TYPES[channel.kind]
    longest = _longest_timer(channel)
    limits: dict[str, tuple[float, float]] = {"off_after": (1, longest)} if longest else {}
    if channel.kind is Kind.THERMOSTAT:
        limits["setpoint"] = channel.minimum / channel.divisor, channel.maximum / channel.divisor
    elif channel.kind is Kind.DIMMER:
        limits["brightness"] = max(channel.minimum / channel.divisor, 1), channel.maximum / channel.divisor
    return EntityV1(
        id=id,
        target_id=TARGET,
        entity_type=entity_type,
        name="",
        properties=_properties(channel),
        families=(family,) if family and channel.max_lease_ms else (),
        device=Device(id, f"{board} {channel.name}", model=firmware),
        limits=limits,
        origin=f"{address}#{channel.name}",
        has_timer=bool(longest),
        attributes={"places": list(channel.options)} if channel.kind is Kind.ARM else {},
    )


def _longest_timer(channel: Channel) -> int:
    """Return the longest off-timer in seconds. A timed run ends in the safe state, so it counts only if that is off."""
    timed = channel.kind in (*_SWITCHED, Kind.DIMMER) and channel.safe == 0
    return min(channel.max_lease_ms, channel.max_run_ms or channel.max_lease_ms) // 1000 if timed else 0


def _properties(channel: Channel) -> dict[str, PropertySpec]:
    name = measured(channel)
    match channel.kind:
        case Kind.SWITCH | Kind.VALVE:
            return {_SWITCHED[channel.kind]: BOOLEAN}
        case Kind.DIMMER:
            return {"on": BOOLEAN, "brightness": LEVEL}
        case Kind.THERMOSTAT:
            temperature = quantity("temperature")
            return {"mode": _MODE, "setpoint": SETPOINT, "temperature": temperature, "action": TEXT, "fault": _FAULT}
        case Kind.ARM:
            return {"state": PropertySpec(ValueKind.TEXT, options=("idle", "moving", "holding")), "fault": _FAULT}
        case Kind.CONTACT:
            return {name: BOOLEAN}
        case Kind.COUNTER:
            return {name: quantity(name, channel.unit or None), f"{name}_gaps": PropertySpec(ValueKind.NUMBER)}
        case Kind.SENSOR if channel.options:
            return {name: PropertySpec(ValueKind.TEXT, options=channel.options)}
        case _:
            return {name: quantity(name, channel.unit or None)}


def readings_of(channel: Channel, state: State) -> dict[str, Value]:
    """A counter has none: the hub keeps its total."""
    value = None if state.value == UNKNOWN else state.value / channel.divisor
    running = state.status is JobStatus.RUNNING
    fault = state.fault.name.lower()
    match channel.kind:
        case Kind.SWITCH | Kind.VALVE:
            return {_SWITCHED[channel.kind]: state.driven}
        case Kind.DIMMER:
            return {"on": state.driven, "brightness": value}
        case Kind.THERMOSTAT:
            return {
                "mode": "heat" if running else "off",
                "setpoint": state.target / channel.divisor,
                "temperature": value,
                "action": "heating" if state.driven else "idle" if running else "off",
                "fault": fault,
            }
        case Kind.ARM:
            return {"state": "moving" if running else "holding" if state.value else "idle", "fault": fault}
        case Kind.CONTACT:
            return {measured(channel): None if value is None else bool(value)}
        case Kind.SENSOR if channel.options:
            return {measured(channel): dict(enumerate(channel.options)).get(state.value)}
        case Kind.SENSOR:
            return {measured(channel): value}
        case _:
            return {}


def request_for(channel: Channel, state: State, parameters: Mapping[str, Any], terms: JobTerms) -> Job | Stop:
    """Turn parameters into a job or a stop. The controller itself judges the limits.

    Raises `ContractError` for a parameter that the channel does not have.
    """
    known = {"pick", "place"} if channel.kind is Kind.ARM else {*_properties(channel), "off_after"}
    if unknown := parameters.keys() - known:
        raise ContractError(f"it has no {' or '.join(sorted(unknown))}")
    run_ms = parameters.get("off_after", 0) * 1000
    detail = 0
    if channel.kind is Kind.THERMOSTAT:
        mode = parameters.get("mode", "heat" if state.status is JobStatus.RUNNING else "off")
        target = _scaled(parameters["setpoint"], channel) if "setpoint" in parameters else state.target
        if _option(mode, _MODE.options) == 0:
            return Stop(channel.channel, target)
    elif channel.kind is Kind.DIMMER:
        level = _scaled(parameters["brightness"], channel) if "brightness" in parameters else terms.last_level
        target = (level or channel.maximum) if parameters.get("on", True) else 0
        detail = terms.fade_ms
    elif channel.kind is Kind.ARM:
        target = _option(parameters["place"], channel.options)
        detail = _option(parameters["pick"], channel.options)
    else:
        target = int(parameters.get(_SWITCHED[channel.kind], True))
    # A timed run is bounded already, so its lease covers it, and it ends on time whatever becomes of the hub.
    lease_ms = min(max(terms.lease_ms, run_ms), channel.max_lease_ms)
    return Job(channel.channel, terms.job, target, lease_ms, run_ms, detail)


def _scaled(value: float, channel: Channel) -> int:
    if abs(scaled := round(value * channel.divisor)) >= 2**31:
        raise ContractError(f"{value:g} is more than it can be told")
    return scaled


def _option(word: str, options: tuple[str, ...]) -> int:
    for index, option in enumerate(options):
        if option.casefold() == word.strip().casefold():
            return index
    raise ContractError(f"it knows {', '.join(options)}, but not {word!r}")
