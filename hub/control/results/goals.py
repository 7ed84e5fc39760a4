"""Results about goals that are being kept, and what they ask of people."""

from collections.abc import Mapping
from typing import Any, Literal

from typing_extensions import TypedDict

from engine_sdk import Value
from hub.control.results.devices import NamedReading


class StatusInfo(TypedDict):
    status: str
    code: str
    """The reason, for programs."""
    reason: str
    until: str | None


class GoalWords(TypedDict, total=False):
    title: str
    sentence: str


class GoalState(StatusInfo, GoalWords):
    id: str


class GoalPermission(TypedDict):
    may_move: list[str]
    may_speak_on: list[str]
    allows: list[str]
    expires: str | None


class GoalInfo(GoalState, GoalPermission):
    version: int
    priority: int
    protective: bool
    paused: bool
    latched: bool


class GoalList(TypedDict):
    goals: list[GoalInfo]


class HoldInfo(TypedDict):
    device: str
    until: str


class VersionInfo(TypedDict):
    version: int
    activated_at: str
    source: Mapping[str, Any]


class GoalDetails(GoalInfo):
    purpose: str
    file: str
    source: Mapping[str, Any]
    activated_at: str
    readings: list[NamedReading]
    holds: list[HoldInfo]
    versions: list[VersionInfo]


class ReleasedGoal(GoalInfo):
    remark: str | None
    """Why it stays latched, if it does."""


class RetiredGoal(TypedDict):
    id: str
    stopping: list[str]
    left_running: list[str]


class OfferInfo(TypedDict):
    goal: str
    devices: list[str]
    text: str


class AcceptedOffer(GoalInfo):
    accepted: list[str]


class AlertInfo(TypedDict):
    id: str
    goal: str
    text: str
    urgent: bool
    count: int
    first_at: str
    last_at: str
    holds: bool
    over: bool
    acknowledged_by: str | None


class AlertList(TypedDict):
    alerts: list[AlertInfo]


class AcknowledgedAlerts(TypedDict):
    acknowledged: list[AlertInfo]


class SentMessage(TypedDict):
    to: list[str]


class ApprovalInfo(TypedDict):
    id: str
    goal: str
    device: str
    parameters: dict[str, Value]
    text: str
    asked_at: str


class ApprovalList(TypedDict):
    approvals: list[ApprovalInfo]


class AnsweredApproval(ApprovalInfo):
    answer: Literal["approved", "rejected"]


class PlanPeriod(TypedDict):
    start: str
    end: str
    label: str
    watts: float
    kwh: float
    price: float | None
    cost: float | None


class PlanInfo(TypedDict):
    goal: str
    remark: str
    held_back: str | None
    """Why it is not being followed, if it is not."""
    periods: list[PlanPeriod]
    kwh: float
    cost: float | None


class PlanList(TypedDict):
    plans: list[PlanInfo]


class TemplateInfo(TypedDict):
    id: str
    plugin: str
    description: str
    parameters: dict[str, Any]
    """A JSON schema."""


class TemplateList(TypedDict):
    templates: list[TemplateInfo]
