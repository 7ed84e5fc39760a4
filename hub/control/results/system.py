"""Results about the hub itself: its mode, clock, health and backups."""

from typing_extensions import TypedDict

from hub.control.results.goals import AlertList, GoalState, OfferInfo


class ModeInfo(TypedDict):
    mode: str
    paused: bool
    """Whether everyday goals are paused."""
    paused_until: str | None
    protection_off: list[str]


class ModeChange(ModeInfo):
    left_running: list[str]


class HubState(ModeInfo, AlertList):
    goals: list[GoalState]
    problems: list[str]
    offers: list[OfferInfo]


class ClockInfo(TypedDict):
    time: str
    timezone: str
    trusted: bool


class PlaceInfo(TypedDict):
    timezone: str
    latitude: float | None
    longitude: float | None
    weather: bool
    """Whether the place is sent to a weather service."""


class ArmingInfo(TypedDict):
    name: str
    title: str
    variable: str
    armed: bool


class HealthInfo(TypedDict):
    version: str
    problems: list[str]
    mode: str
    uptime_seconds: int
    cpu_seconds: float
    memory_bytes: int
    store_bytes: int
    free_bytes: int
    goals: dict[str, int]
    devices: int
    entities: int
    approvals: int
    tasks: int
    steps: int
    commits: int
    journal_entries: int


class NewBackup(TypedDict):
    path: str
    name: str
    bytes: int
    left_out: list[str]


class BackupInfo(TypedDict):
    name: str
    made_at: str
    bytes: int


class BackupList(TypedDict):
    backups: list[BackupInfo]
