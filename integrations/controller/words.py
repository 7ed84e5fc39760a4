"""What a controller says, in the owner's words."""

from dataclasses import fields
from enum import IntEnum

from firmware_bridge.frames import Noise
from firmware_bridge.messages import (
    UNKNOWN,
    BootCause,
    Channel,
    Code,
    Fault,
    JobStatus,
    Kind,
    ProtocolError,
    Report,
    Request,
    Result,
    State,
)

BOOTS = {
    BootCause.UNKNOWN: "for a reason it does not know",
    BootCause.POWER_ON: "when its power came on",
    BootCause.RESET: "after a reset",
    BootCause.WATCHDOG: "because its watchdog fired",
}
_REFUSALS = {
    Code.MALFORMED: "it did not understand the request",
    Code.NO_CHANNEL: "it has no such channel",
    Code.READ_ONLY: "that channel takes no jobs",
    Code.OUT_OF_LIMITS: "that is outside its own limits",
    Code.RESTING: "it has run for as long as it may, and is resting",
    Code.BUSY: "it is busy with another job",
}
_FAULTS = {
    Fault.NONE: "it has a fault",
    Fault.SENSOR: "its sensor has failed",
    Fault.OVERHEATED: "it is too hot",
    Fault.NOTHING_THERE: "there was nothing to pick up",
    Fault.OBSTRUCTED: "something was in the way",
}
_ENDINGS = {JobStatus.LAPSED: "its lease lapsed", JobStatus.OVERRAN: "it had run for as long as it may"}


def refusal(result: Result) -> str:
    why = _REFUSALS.get(result.code) or _FAULTS[result.state.fault if result.state else Fault.NONE]
    return f"the controller refused: {why}"


def ending(state: State) -> str | None:
    """Why the controller cut the job short, if it did."""
    return _FAULTS[state.fault] if state.status is JobStatus.FAILED else _ENDINGS.get(state.status)


def amount(channel: Channel, number: int) -> str:
    if channel.kind is Kind.COUNTER:
        return f"{number % 2**32} pulses"
    if number == UNKNOWN:
        return "unknown"
    if channel.options:
        return dict(enumerate(channel.options)).get(number, "unknown")
    if channel.kind is Kind.VALVE:
        return "open" if number else "closed"
    if channel.kind in (Kind.SWITCH, Kind.CONTACT):
        return "on" if number else "off"
    return f"{number / channel.divisor:g} {channel.unit}".strip()


def span(channel: Channel) -> str | None:
    """The targets that it accepts, where there is more to say than on or off."""
    if channel.options:
        return ", ".join(channel.options[max(channel.minimum, 0) : channel.maximum + 1])
    if channel.kind in (Kind.SWITCH, Kind.VALVE):
        return None
    return f"{channel.minimum / channel.divisor:g} to {amount(channel, channel.maximum)}"


def doing(channel: Channel, state: State) -> str:
    now = ("holding" if state.value else "empty") if channel.kind is Kind.ARM else amount(channel, state.value)
    if state.status is JobStatus.RUNNING:
        heating = ", heating" if channel.kind is Kind.THERMOSTAT and state.driven else ""
        aim = "" if channel.kind in (Kind.SWITCH, Kind.VALVE) else f", set to {amount(channel, state.target)}"
        return f"{now}{aim}{heating}; safe in {state.left_ms / 1000:.0f} s without the hub"
    trouble = ending(state) or (_FAULTS[state.fault] if state.fault else None)
    return f"{now}; {trouble}" if trouble else now


def message(what: Request | Report | Noise | ProtocolError, channels: tuple[Channel, ...]) -> str:
    """One line of traffic, with the protocol's own names and numbers."""
    if isinstance(what, Noise):
        return f"noise {what.data!r}"
    if isinstance(what, ProtocolError):
        return f"error: {what}"
    words = [type(what).__name__.upper()]
    for name, value in ((field.name, getattr(what, field.name)) for field in fields(what)):
        if isinstance(value, State):
            words.append(message(value, channels).removeprefix("STATE "))
        elif name == "channel" and value < len(channels) and not isinstance(what, Channel):
            words.append(channels[value].name)
        elif isinstance(value, IntEnum):
            words.append(f"{name}={value.name.lower()}")
        elif value not in (None, "", ()):
            words.append(f"{name}={value:08x}" if name in ("job", "nonce", "boot") else f"{name}={value}")
    return " ".join(words)
