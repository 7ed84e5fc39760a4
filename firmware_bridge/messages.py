"""What the hub and a controller say to each other, as `docs/controller-protocol.md` lays it out. This does no I/O."""

import struct
from collections.abc import Callable
from dataclasses import astuple, dataclass
from enum import IntEnum
from typing import TypeAlias

VERSION = 1
UNKNOWN = -(2**31)
"""In the place of a value that is not known, or of a safe value where the safe state is simply off."""
MAX_CHANNELS = 16
FROM_CONTROLLER = 0x80  # this bit of the type, in every version


class Kind(IntEnum):
    SWITCH = 1
    VALVE = 2
    DIMMER = 3
    THERMOSTAT = 4
    COUNTER = 5
    SENSOR = 6
    CONTACT = 7
    ARM = 8


class BootCause(IntEnum):
    UNKNOWN = 0
    POWER_ON = 1
    RESET = 2
    WATCHDOG = 3


class Code(IntEnum):
    OK = 0
    NO_SESSION = 1
    MALFORMED = 2
    NO_CHANNEL = 3
    READ_ONLY = 4
    OUT_OF_LIMITS = 5
    RESTING = 6
    FAULT = 7
    BUSY = 8


class JobStatus(IntEnum):
    """Of a channel's last job. In all but `RUNNING` the channel is in its safe state."""

    IDLE = 0
    RUNNING = 1
    DONE = 2
    STOPPED = 3
    LAPSED = 4
    OVERRAN = 5
    FAILED = 6


class Fault(IntEnum):
    NONE = 0
    SENSOR = 1
    OVERHEATED = 2
    NOTHING_THERE = 3
    OBSTRUCTED = 4


@dataclass(frozen=True, slots=True)
class Hello:
    pass


@dataclass(frozen=True, slots=True)
class Describe:
    channel: int


@dataclass(frozen=True, slots=True)
class Renew:
    pass


@dataclass(frozen=True, slots=True)
class Job:
    channel: int
    job: int
    target: int
    lease_ms: int
    run_ms: int = 0
    """0 is for as long as the lease is renewed."""
    detail: int = 0
    """A dimmer's fade in milliseconds; the place that an arm picks from."""


@dataclass(frozen=True, slots=True)
class Stop:
    channel: int
    target: int
    """For a thermostat to keep as its setpoint."""


@dataclass(frozen=True, slots=True)
class Welcome:
    nonce: int
    boot: int
    uptime_s: int
    cause: BootCause
    channels: int
    firmware: str


@dataclass(frozen=True, slots=True)
class Channel:
    channel: int
    kind: Kind
    divisor: int
    """A number on the wire, divided by this, is in `unit`."""
    minimum: int
    maximum: int
    safe: int
    max_run_ms: int
    """0 is no limit."""
    max_lease_ms: int
    """0 where it takes no jobs."""
    name: str
    quantity: str = ""
    unit: str = ""
    options: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class State:
    channel: int
    job: int
    status: JobStatus
    fault: Fault
    driven: bool
    """The output is energised."""
    target: int
    value: int
    left_ms: int
    """Until the job ends, if its lease is not renewed."""


@dataclass(frozen=True, slots=True)
class Result:
    code: Code
    state: State | None = None


Request: TypeAlias = Hello | Describe | Renew | Job | Stop
Report: TypeAlias = Welcome | Channel | Result | State


@dataclass(frozen=True, slots=True)
class Heard:
    session: int
    sequence: int
    report: Report


class ProtocolError(ValueError):
    """A whole frame that cannot be taken in. The text is for the owner."""


class OtherVersion(ProtocolError):
    def __init__(self, theirs: int) -> None:
        super().__init__(
            f"it speaks version {theirs} of the controller protocol, and this hub speaks version {VERSION}"
        )


_HEADER = struct.Struct("<BBIH")
_REQUESTS = {Hello: (1, "<"), Describe: (2, "<B"), Renew: (3, "<"), Job: (4, "<BIiIII"), Stop: (5, "<Bi")}
_WELCOME = struct.Struct("<IIIBB")
_CHANNEL = struct.Struct("<BBIiiiII")
_STATE = struct.Struct("<BIBB?iiI")


def encode(session: int, sequence: int, request: Request) -> bytes:
    type_, layout = _REQUESTS[type(request)]
    return _HEADER.pack(VERSION, type_, session, sequence) + struct.pack(layout, *astuple(request))


def decode(payload: bytes) -> Heard | None:
    """None for a request, which a line that echoes brings back."""
    if not payload[1] & FROM_CONTROLLER:
        return None
    if payload[0] != VERSION:
        raise OtherVersion(payload[0])
    try:
        _, type_, session, sequence = _HEADER.unpack_from(payload)
        return Heard(session, sequence, _REPORTS[type_](payload[_HEADER.size :]))
    except (KeyError, IndexError, ValueError, struct.error) as error:
        raise ProtocolError(f"it sent a malformed message of type {payload[1]:#x} ({error})") from None


def _welcome(body: bytes) -> Welcome:
    nonce, boot, uptime, cause, channels = _WELCOME.unpack_from(body)
    if channels > MAX_CHANNELS:
        raise ValueError(f"{channels} channels, where {MAX_CHANNELS} is the most")
    return Welcome(nonce, boot, uptime, BootCause(cause), channels, _text(body[_WELCOME.size :]))


def _channel(body: bytes) -> Channel:
    index, kind, divisor, minimum, maximum, safe, max_run, max_lease = _CHANNEL.unpack_from(body)
    name, quantity, unit, options = _text(body[_CHANNEL.size :]).split("|")
    if not (name.strip() and divisor and minimum <= maximum):
        raise ValueError("a channel needs a name, a divisor, and a minimum no greater than its maximum")
    choices = tuple(options.split(",")) if options else ()
    return Channel(
        index, Kind(kind), divisor, minimum, maximum, safe, max_run, max_lease, name, quantity, unit, choices
    )


def _state(body: bytes) -> State:
    index, job, status, fault, driven, target, value, left = _STATE.unpack(body)
    return State(index, job, JobStatus(status), Fault(fault), driven, target, value, left)


def _result(body: bytes) -> Result:
    return Result(Code(body[0]), _state(body[1:]) if body[1:] else None)


def _text(data: bytes) -> str:
    return data.decode(errors="replace")


_REPORTS: dict[int, Callable[[bytes], Report]] = {0x81: _welcome, 0x82: _channel, 0x83: _result, 0x84: _state}
