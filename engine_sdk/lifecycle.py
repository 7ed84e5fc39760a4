"""Milestones that an observer may pass on. They are never facts about the world, nor authority."""

from dataclasses import dataclass
from enum import StrEnum


class Milestone(StrEnum):
    """The kinds of event that a lifecycle observer is told of."""

    GOAL_ADDED = "goal_added"
    GOAL_DEGRADED = "goal_degraded"
    GOAL_UNCERTAIN = "goal_uncertain"
    GOAL_RECOVERED = "goal_recovered"
    ALERT = "alert"
    APPROVAL_PENDING = "approval_pending"
    ATTEMPT_AMBIGUOUS = "attempt_ambiguous"
    MANDATE_EXPIRING = "mandate_expiring"
    WARNING = "warning"
    CANDIDATE_CREATED = "candidate_created"
    CANDIDATE_READY = "candidate_ready"
    CANDIDATE_PROMOTED = "candidate_promoted"
    ROUTINE_ACTIVATED = "routine_activated"
    MODEL_PROPOSAL = "model_proposal"


@dataclass(frozen=True, slots=True)
class LifecycleEventV1:
    """One thing that the owner may want to hear of, such as an alert."""

    sequence: int
    """Its place in the journal."""
    kind: Milestone
    at: float
    """POSIX seconds."""
    text: str
    """A whole sentence for the owner."""
    goal_id: str | None = None
    urgent: bool = False
    to: tuple[str, ...] = ()
    """The people that it is for. With none it is for the whole house."""
    repeats: bool = False
    """It says again what an earlier alert of its goal said, so only the latest such event matters."""
    test: bool = False
    """The owner asked for it, to see whether messages arrive."""
