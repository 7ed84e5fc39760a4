"""Strategies propose; an owner's exact enrollment and the hub's mode decide whether anything follows."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from engine_sdk.action import AutonomyModeV1
from engine_sdk.capability import PrivacyClass, RiskClass
from engine_sdk.cognition import Aim, Move
from engine_sdk.template import GoalCandidate
from engine_sdk.world import ReadingKey, WorldSnapshotV2


class CognitionRoute(StrEnum):
    """Which brain a strategy may ask, once in each evaluation."""

    DETERMINISTIC = "deterministic"
    EXECUTIVE = "executive"
    SPECIALIST = "specialist"
    HYBRID = "hybrid"


class AutonomyDecisionKind(StrEnum):
    NOOP = "noop"
    DEFER = "defer"
    PROPOSE_EFFECT = "propose_effect"
    PROPOSE_GOAL_CANDIDATE = "propose_goal_candidate"
    REQUEST_EXECUTIVE = "request_executive"
    REQUEST_SPECIALIST = "request_specialist"


@dataclass(frozen=True, slots=True)
class AutonomyStrategySpecV1:
    """The most that an enrollment of it can be given."""

    id: str
    version: str = "1"
    description: str = ""
    cognition_route: CognitionRoute = CognitionRoute.DETERMINISTIC
    capability_families: tuple[str, ...] = ()
    goal_template_ids: tuple[str, ...] = ()
    context_plugin_ids: tuple[str, ...] = ()
    privacy_classes: tuple[str, ...] = ()
    """What it needs beyond `public` and `local`."""
    specialist_id: str = ""


@dataclass(frozen=True, slots=True)
class AutonomyEnrollmentV2:
    """An owner's exact permission for one strategy. It holds no wildcard."""

    id: str
    revision: int
    plugin_id: str
    strategy_id: str
    target_ids: tuple[str, ...]
    entity_ids: tuple[str, ...]
    capability_families: tuple[str, ...]
    goal_template_ids: tuple[str, ...] = ()
    context_plugin_ids: tuple[str, ...] = ()
    privacy_classes: tuple[PrivacyClass, ...] = ()
    cognition_route: CognitionRoute = CognitionRoute.DETERMINISTIC
    risk_ceiling: RiskClass = RiskClass.LOW
    limits: Mapping[str, Any] = field(default_factory=dict)
    """`parameters.<name>.min` and `.max` bind its commands. The strategy reads the rest."""
    budget: Mapping[str, int] = field(default_factory=dict)
    expires_at: float = 0
    """POSIX seconds, as is `enrolled_at`."""
    fingerprints: Mapping[str, str] = field(default_factory=dict)
    """Of the manifest, the strategy and each template."""
    enrolled_by: str = "owner"
    enrolled_at: float = 0
    enabled: bool = True
    control_existing_goals: bool = False
    instantiate_goal_templates: bool = False
    promote_proven_routines: bool = False


@dataclass(frozen=True, slots=True)
class AutonomyContextV1:
    """The input of a strategy: its enrollment, the hub's mode, and the readings that it may see."""

    enrollment: AutonomyEnrollmentV2
    mode: AutonomyModeV1
    snapshot: WorldSnapshotV2
    """The enrolled entities in full, and a bounded, privacy-filtered part of each context plugin's."""
    names: Mapping[str, str]
    """By entity, its name in a goal file."""
    unchanged_for: Mapping[ReadingKey, float] = field(default_factory=dict)
    """By reading, the seconds since it last changed."""
    truncated: bool = False


@dataclass(frozen=True, slots=True)
class AutonomyDecisionV1:
    """What a strategy answers when it is asked. At most it proposes; the hub decides."""

    kind: AutonomyDecisionKind
    rationale: str = ""
    evidence: tuple[ReadingKey, ...] = ()
    """The readings it rests on. Each must be in the context, and observed or derived."""
    move: Move | None = None
    """For `PROPOSE_EFFECT`."""
    candidate: GoalCandidate | None = None
    """For `PROPOSE_GOAL_CANDIDATE`."""
    aim: Aim | None = None
    """What a brain is asked to bring about."""
    look_again_at: float | None = None


@dataclass(frozen=True, slots=True)
class AutonomyEvaluationV1:
    """One look by one strategy, after the hub's checks."""

    id: str
    enrollment_id: str
    enrollment_revision: int
    mode_epoch: int
    at: float
    """POSIX seconds."""
    decision: AutonomyDecisionV1


@dataclass(frozen=True, slots=True)
class SuggestionV1:
    """A suggestion to the owner, in plain words. It does nothing until they approve it."""

    id: str
    kind: str
    """`routine`, `preference` or `proposal`."""
    text: str
    evidence: str
    permission: str
    """Exactly what approving it would allow."""
    status: str
