"""Results about strategies, their proposals, and what the hub learns."""

from collections.abc import Mapping
from typing import Any

from typing_extensions import TypedDict


class StrategyInfo(TypedDict):
    plugin: str
    id: str
    version: str
    description: str
    cognition_route: str
    capability_families: list[str]
    goal_template_ids: list[str]
    context_plugin_ids: list[str]
    privacy_classes: list[str]
    specialist_id: str


class StrategyList(TypedDict):
    strategies: list[StrategyInfo]


class EnrollmentInfo(TypedDict):
    id: str
    revision: int
    plugin_id: str
    strategy_id: str
    target_ids: list[str]
    entity_ids: list[str]
    capability_families: list[str]
    goal_template_ids: list[str]
    context_plugin_ids: list[str]
    privacy_classes: list[str]
    cognition_route: str
    risk_ceiling: str
    limits: dict[str, Any]
    budget: dict[str, int]
    fingerprints: dict[str, str]
    enrolled_by: str
    enrolled_at: str
    expires_at: str
    enabled: bool
    control_existing_goals: bool
    instantiate_goal_templates: bool
    promote_proven_routines: bool
    in_force: bool
    permission: str
    reason: str


class EnrollmentList(TypedDict):
    enrollments: list[EnrollmentInfo]


class AutonomyState(EnrollmentList):
    mode: str
    epoch: int
    pending: list[str]
    """The ids of the proposals that wait for an answer."""


class ShadowScore(TypedDict):
    enrollment: str
    strategy: str
    open: int
    closed: int
    right: dict[str, float | None]


class ShadowReport(TypedDict):
    report: list[ShadowScore]


class ProposalInfo(TypedDict):
    id: str
    enrollment: str
    at: str
    status: str
    reason: str
    text: str
    rationale: str
    evidence: list[str]
    evaluation: dict[str, Any]


class ProposalList(TypedDict):
    proposals: list[ProposalInfo]


class PreferenceInfo(TypedDict):
    goal: str
    preference: str
    value: float
    unit: str | None
    learns: bool
    preferred: list[str]


class CandidateInfo(TypedDict):
    id: str
    goal_id: str
    preference_id: str
    effect_id: str
    context: str
    old_value: float | None
    new_value: float
    status: str
    since: str
    evidence: str
    reason: str
    text: str


class LearningState(TypedDict):
    preferences: list[PreferenceInfo]
    candidates: list[CandidateInfo]


class RoutineScore(TypedDict):
    agreed: int
    missed: int


class RoutineInfo(TypedDict):
    id: str
    template: str
    zone: str
    stage: str
    status: str
    reason: str
    since: str
    text: str
    evidence: str
    permission: str
    source: Mapping[str, Any]
    shadow: RoutineScore
    goal: str | None
    enrollment: str | None


class RoutineList(TypedDict):
    routines: list[RoutineInfo]


class SuggestionInfo(TypedDict):
    id: str
    kind: str
    text: str
    evidence: str
    permission: str
    status: str


class SuggestionList(TypedDict):
    suggestions: list[SuggestionInfo]
