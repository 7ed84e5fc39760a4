"""How a goal stands: a status, a reason code, and a sentence."""

from enum import StrEnum
from typing import NamedTuple

from hub.commands.command import Verdict
from hub.reasons import Reason


class Status(StrEnum):
    """How a goal stands. The table in `step.py` says when each applies."""

    ACTIVE = "active"
    MONITORING = "monitoring"
    WAITING = "waiting"
    UNCERTAIN = "uncertain"
    DEGRADED = "degraded"
    COMPLETED = "completed"
    ABANDONED = "abandoned"

    @property
    def final(self) -> bool:
        return self in (Status.COMPLETED, Status.ABANDONED)


class GoalStatus(NamedTuple):
    """The sentence holds no live value, so that it changes only when the situation does."""

    status: Status
    code: Reason
    reason: str
    until: float | None = None
    entity_id: str | None = None
    """The entity that the reason is about, if it is about one."""
    detail: str = ""
    """What the code does not tell: a verdict's detail, a brain's own words, or the id of its fallback."""
    remark: str = ""
    """What its template's planner says."""

    @classmethod
    def of(cls, verdict: Verdict, entity_id: str) -> "GoalStatus":
        """How a goal stands whose command got this verdict."""
        return cls(_STATUS_OF[verdict.code], verdict.code, verdict.text, verdict.until, entity_id, verdict.detail)


_CODES = {
    Status.ACTIVE: (Reason.SENDING, Reason.RETRYING, Reason.TRAVELLING, Reason.UNDER_WAY),
    Status.WAITING: (
        *(Reason.BUSY, Reason.HELD, Reason.OUTRANKED, Reason.PROTECTED, Reason.INTERLOCKED, Reason.DEFERRED),
        *(Reason.NEEDS_APPROVAL, Reason.REJECTED, Reason.OBSERVING, Reason.HUB_STOPPED),
    ),
    Status.UNCERTAIN: (Reason.UNREACHABLE, Reason.STARTING, Reason.ASSUMED, Reason.IN_DOUBT, Reason.UNCONFIRMED),
    Status.DEGRADED: (
        *(Reason.NO_ANSWER, Reason.NO_EFFECT, Reason.JAMMED, Reason.STALLED, Reason.REVERSED),
        *(Reason.TOO_FAST, Reason.BUDGET_SPENT, Reason.DENIED, Reason.CIRCLE, Reason.PLUGIN_FAULT),
    ),
}
_STATUS_OF = {code: status for status, codes in _CODES.items() for code in codes}
