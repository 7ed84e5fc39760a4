"""The records of a command, in order: proposal, exact request, policy decision, authorization, recorded intent.

These are data. Holding one grants nothing.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from engine_sdk.canonical import artifact_sha256
from engine_sdk.capability import InvocationModeV2
from engine_sdk.frozen import quick_init
from engine_sdk.goal import ScopedConditionV1

_SCALARS = frozenset({bool, int, float, str})


class AutonomyModeV1(StrEnum):
    """How much the hub may do by itself, as `engine autonomy mode` sets it."""

    OBSERVE = "observe"
    SUPERVISED = "supervised"
    DELEGATED = "delegated"
    PAUSED = "paused"


@dataclass(frozen=True, slots=True)
class AutonomyBindingV1:
    """Ties what a strategy set off to its enrollment and the mode. If either has changed, nothing is sent."""

    enrollment_id: str
    enrollment_revision: int
    mode_epoch: int
    evaluation_id: str
    fingerprint: str


@quick_init
@dataclass(frozen=True, slots=True)
class ProposedActionV1:
    """What a goal, a person or a strategy would like done to one entity. A controller makes it a request."""

    id: str
    goal_id: str
    desired_effect_id: str
    capability_family: str
    target_id: str
    entity_id: str
    semantic_parameters: Mapping[str, Any]
    snapshot_id: str
    proposed_by: str = ""
    rationale: str = ""
    autonomy_binding: AutonomyBindingV1 | None = None


class _RemembersHash:
    """A slot that is no field, so that no copy, comparison or JSON of a request includes it."""

    __slots__ = ("_hashed",)


@quick_init
@dataclass(frozen=True, slots=True)
class ActionRequestV1(_RemembersHash):
    """The exact command for one entity. Policy judges it, and an authorization is tied to its hash."""

    id: str
    proposal_id: str
    goal_id: str
    plugin_id: str
    target_id: str
    entity_id: str
    capability_id: str
    capability_family: str
    parameters: Mapping[str, Any]
    snapshot_id: str
    world_revision: int
    target_revision: int
    preconditions: tuple[ScopedConditionV1, ...]
    idempotency_key: str
    deadline_at: str
    """ISO 8601, with an offset."""
    invocation_mode: InvocationModeV2 = InvocationModeV2.IMMEDIATE
    autonomy_binding: AutonomyBindingV1 | None = None
    """The hub fills it in."""

    @property
    def sha256(self) -> str:
        """Worked out again if `parameters`, the one part that can change, has changed or may have."""
        parameters = self.parameters
        if type(parameters) is not dict or not _SCALARS.issuperset(map(type, parameters.values())):
            return artifact_sha256(self)
        spelled = repr(parameters)  # unlike `==`, it tells 1 from 1.0 and True
        hashed_as, digest = getattr(self, "_hashed", ("", ""))
        if hashed_as != spelled:
            digest = artifact_sha256(self)
            object.__setattr__(self, "_hashed", (spelled, digest))
        return digest


class PolicyOutcome(StrEnum):
    ALLOW = "ALLOW"
    DENY = "DENY"
    REQUIRE_APPROVAL = "REQUIRE_APPROVAL"
    DEFER = "DEFER"


@quick_init
@dataclass(frozen=True, slots=True)
class PolicyDecisionV1:
    """What policy made of one request, and why."""

    id: str
    request_id: str
    outcome: PolicyOutcome
    reasons: tuple[str, ...] = ()
    until: float | None = None
    """The instant a `DEFER` ends, where that is known."""


@quick_init
@dataclass(frozen=True, slots=True)
class AuthorizationV1:
    """The right to send one exact request, once, before `expires_at`."""

    id: str
    request_id: str
    request_sha256: str
    policy_decision_id: str
    mandate_id: str
    target_id: str
    entity_id: str
    capability_id: str
    snapshot_id: str
    mode_epoch: int
    expires_at: float
    limits: Mapping[str, Any] = field(default_factory=dict)
    autonomy_binding: AutonomyBindingV1 | None = None

    def covers(self, request: ActionRequestV1) -> bool:
        return self.request_id == request.id and self.request_sha256 == request.sha256


class AttemptState(StrEnum):
    """How far a `DispatchAttemptV1` has come."""

    PREPARED = "prepared"
    ABORTED_BEFORE_IO = "aborted_before_io"
    RECEIPT_RECORDED = "receipt_recorded"
    EFFECT_RECONCILED = "effect_reconciled"
    SUPERSEDED = "superseded"
    RECOVERY_REQUIRED = "recovery_required"
    CLOSED_UNKNOWN = "closed_unknown"

    @property
    def holds_resource(self) -> bool:
        return self in (AttemptState.PREPARED, AttemptState.RECEIPT_RECORDED, AttemptState.RECOVERY_REQUIRED)


@dataclass(frozen=True, slots=True)
class DispatchAttemptV1:
    """The intent to send one request, on disk before the request leaves."""

    id: str
    operation_key: str
    generation: int
    goal_id: str
    target_id: str
    entity_id: str
    conflict_domain: str
    capability_family: str
    parameters: Mapping[str, Any]
    idempotent: bool
    prepared_at: float
    state: AttemptState = AttemptState.PREPARED
