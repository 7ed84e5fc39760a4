"""Results about devices, their readings and their rooms."""

from typing import Any, Literal, NotRequired

from typing_extensions import TypedDict

from engine_sdk import Value


class Observed(TypedDict):
    value: Value
    """Null where it is unknown."""
    unit: str | None
    grade: str
    observed_at: str | None
    age: float | None
    """In seconds."""


class NamedReading(Observed):
    name: str
    text: str


class EntityInfo(TypedDict):
    """One part of a device."""

    id: str
    name: str
    type: str
    device: str
    area: str | None
    target: str
    origin: str | None
    part: str
    label: str
    role: str
    diagnostic: bool
    travels: bool
    accepts: dict[str, dict[str, Any]]
    """By property, its `step`, `range` and `options`, as far as it has them."""
    families: list[str]
    observations: dict[str, Observed]


class EntityDetails(EntityInfo):
    opaque: list[str]
    """Its families that no plugin gives a meaning."""
    details: dict[str, Any]
    """Whatever its plugin says of it."""


class AreaState(TypedDict):
    name: str
    label: str
    observations: dict[str, Observed]
    groups: dict[str, list[str]]


class WorldState(TypedDict):
    revision: int
    entities: list[EntityInfo]
    areas: list[AreaState]


class DeviceInfo(TypedDict):
    id: str
    name: str
    called: str
    """The name as the owner typed it."""
    label: str
    """The name that the device gives itself."""
    model: str | None
    area: str | None
    area_label: str | None
    types: list[str]
    available: bool
    state: str


class DeviceList(TypedDict):
    devices: list[DeviceInfo]


class DeviceDetails(DeviceInfo):
    settings: dict[str, Any]
    goals: list[str]
    entities: list[EntityDetails]


class AreaInfo(TypedDict):
    name: str
    label: str
    devices: list[str]


class AreaList(TypedDict):
    areas: list[AreaInfo]


class CommandResult(TypedDict):
    device: str
    result: Literal["reported", "unknown", "failed"]
    cause: NotRequired[str]
    """Of one that failed."""
    text: str


class CommandResults(TypedDict):
    results: list[CommandResult]


class AttemptInfo(TypedDict):
    id: str
    goal: str | None
    actor: str
    state: str
    text: str
    at: str


class AttemptList(TypedDict):
    attempts: list[AttemptInfo]


class HandedBack(TypedDict):
    device: str
    was_held: bool
