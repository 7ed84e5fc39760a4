"""Results about the past: history, the journal, and why."""

from collections.abc import Mapping
from typing import Any, NotRequired

from pydantic import ConfigDict, with_config
from typing_extensions import TypedDict

from engine_sdk import Value
from hub.control.results.authoring import Span
from hub.control.results.devices import NamedReading


class HistoryPoint(TypedDict):
    at: str
    value: Value
    low: float | None
    high: float | None
    gap_until: NotRequired[str]
    """The hub was not running until then."""
    left_out: NotRequired[int]


class HistorySeries(TypedDict):
    name: str
    unit: str | None
    truncated: bool
    points: list[HistoryPoint]


class HistoryResult(TypedDict):
    series: list[HistorySeries]


class CsvText(TypedDict):
    csv: str


class ReadingSummary(TypedDict):
    name: str
    label: str
    unit: str | None
    left_out: int
    low: float | None
    high: float | None
    mean: float | None
    summary: str


class StateChange(TypedDict):
    at: str
    reading: str
    device: str | None
    label: str
    value: Value
    words: str


class PlaceHistory(Span):
    name: str
    label: str
    gaps: list[Span]
    readings: list[ReadingSummary]
    more_readings: int
    changes: list[StateChange]
    earlier_changes: int


class EnergyUse(TypedDict):
    kwh: float | None
    cost: float | None
    """It leaves out the `unpriced_kwh`."""
    unpriced_kwh: float


class DayEnergy(EnergyUse):
    date: str


class MeterChoice(TypedDict):
    name: str
    counts: str


class DeviceEnergy(MeterChoice, EnergyUse):
    id: str
    label: str
    guessed: bool
    estimated: bool
    kwh_by_day: list[float]


class EnergyReport(Span, EnergyUse):
    whole_house: bool
    days: list[DayEnergy]
    devices: list[DeviceEnergy]
    rest: EnergyUse | None
    more_devices: int
    gaps: list[Span]


class LogEntry(TypedDict):
    sequence: int
    at: str
    kind: str
    goal: str | None
    actor: str
    """As `person:owner` or `goal:hall`."""
    device: str | None
    text: str
    body: Mapping[str, Any]
    sentence: NotRequired[str | None]
    """With `in_words`. Null where the `text` says it best."""


class LogPage(TypedDict):
    entries: list[LogEntry]
    last: int
    """Ask for what comes `after` this."""
    older: int | None
    """If older entries may fit, ask for what comes `before` this."""


class VerifiedLog(TypedDict):
    entries: int
    last: int
    hash: str


class GoalInWords(TypedDict):
    id: str
    title: str
    sentence: str


@with_config(ConfigDict(extra="allow"))
class DeedInfo(TypedDict):
    """Something that was done. It also has the keys of its journal entry's body."""

    at: str
    kind: str
    goal: str | None
    actor: str
    outcome: Mapping[str, Any] | None
    sentence: str | None
    lines: list[str]


class Explanation(TypedDict):
    name: str
    goals: list[GoalInWords]
    readings: list[NamedReading]
    commands: list[DeedInfo]
    text: str


class CheckInfo(TypedDict):
    text: str
    holds: bool | None
    readings: list[str]


class GoalChecks(GoalInWords):
    code: str | None
    checks: list[CheckInfo]
    remark: str | None


class CheckedGoals(TypedDict):
    notes: list[str]
    goals: list[GoalChecks]


class WhyNotResult(CheckedGoals):
    name: str
    at: str | None
    text: str
