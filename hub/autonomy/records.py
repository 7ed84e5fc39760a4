"""What the hub keeps of an enrollment and its proposals."""

from dataclasses import dataclass, field
from enum import StrEnum

from engine_sdk import AutonomyDecisionV1, AutonomyEnrollmentV2, AutonomyEvaluationV1
from hub.autonomy.shadow import PredictionScore

ENROLLED = "enrolled"
PROPOSAL = "proposal"


class ProposalStatus(StrEnum):
    SHADOW = "shadow"
    PENDING_APPROVAL = "pending_approval"
    APPROVED = "approved"
    REJECTED = "rejected"
    SUPERSEDED = "superseded"
    DISPATCHED = "dispatched"
    DEFERRED = "deferred"


@dataclass(frozen=True, slots=True)
class Proposal:
    evaluation: AutonomyEvaluationV1
    text: str
    evidence: tuple[str, ...]
    """The cited readings in words, as they were."""
    status: ProposalStatus
    reason: str = ""

    @property
    def id(self) -> str:
        return self.evaluation.id

    def repeats(self, decision: AutonomyDecisionV1, epoch: int) -> bool:
        own = self.evaluation.decision
        stands = self.evaluation.mode_epoch == epoch or self.status is ProposalStatus.REJECTED  # a no outlasts a mode
        return stands and (own.move, own.candidate) == (decision.move, decision.candidate)


@dataclass(slots=True)
class EnrolledStrategy:
    enrollment: AutonomyEnrollmentV2
    proposal_id: str | None = None
    """The proposal that stands, for as long as the strategy keeps giving that answer."""
    score: PredictionScore = field(default_factory=PredictionScore)

    @property
    def goal_id(self) -> str:
        return f"enrollment_{self.enrollment.id}"
