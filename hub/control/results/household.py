"""Results about house values, scenes and who is home."""

from typing import Literal, NotRequired

from typing_extensions import TypedDict

from engine_sdk import Value
from hub.control.results.authoring import GoalPreview
from hub.control.results.devices import CommandResults


class FlagList(TypedDict):
    flags: dict[str, Value]
    warning: NotRequired[str]
    """For a new name that is much like another."""
    existed: NotRequired[bool]


ScheduleEntry = TypedDict("ScheduleEntry", {"from": str, "value": Value, "days": list[str]})


class NextValue(TypedDict):
    at: str
    value: Value


ValueInfo = TypedDict(
    "ValueInfo",
    {
        "name": str,
        "label": str,
        "kind": str,
        "value": Value,
        "declared": bool,
        "choices": list[str],
        "min": float | None,
        "max": float | None,
        "step": float | None,
        "unit": str | None,
        "is": str | None,
        "schedule": list[ScheduleEntry],
        "next": NextValue | None,
    },
)


class ValueList(TypedDict):
    values: list[ValueInfo]


class SceneInfo(TypedDict):
    name: str
    label: str
    set: str
    holds: bool | None
    devices: list[str]
    file: str


class SceneList(TypedDict):
    scenes: list[SceneInfo]


class SceneOutcome(SceneInfo, CommandResults):
    pass


class SavedScene(SceneInfo):
    goals: list[GoalPreview]


class TrackerInfo(TypedDict):
    name: str
    kind: Literal["url", "address", "device"]
    home: bool | None
    since: str | None


class PersonName(TypedDict):
    name: str


class PersonInfo(PersonName):
    label: str
    home: bool | None
    away_at: str | None
    trackers: list[TrackerInfo]


class PeopleList(TypedDict):
    anyone_home: Value
    people: list[PersonInfo]


class PresenceUrls(PersonName):
    home: str
    away: str
    reachable: bool
