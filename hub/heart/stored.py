"""The shape in which a goal's record goes to disk. Changing it changes the store's format."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from engine_sdk import Value
from hub.authority.approvals import Approval
from hub.commands.claims import Claim
from hub.goals.evaluation import ConditionTimer
from hub.heart.guard import GuardState
from hub.heart.record import GoalRecord, Ramp, StateToRestore
from hub.store.store import Storable

GOAL = "goal"
RECORD = "record"


@dataclass(slots=True)
class StoredClaim:
    entity_id: str
    domain: str
    parameters: Mapping[str, Any]
    needed: bool
    priority: int
    guarded: bool
    rests: bool
    firm: bool = False


@dataclass(slots=True)
class StoredApproval:
    id: str
    capability_family: str
    parameters: Mapping[str, Any]
    asked_at: float
    answer: Literal["pending", "approved", "rejected"]
    answered_at: float


@dataclass(slots=True)
class StoredGoalRecord:
    on: bool = False
    since: float = 0
    fell_at: float | None = None
    latched: bool = False
    achieved: bool = False
    stopped: bool = False
    timers: dict[str, tuple[bool, float | None]] = field(default_factory=dict)
    holds_from: float = 0
    approvals: dict[str, StoredApproval] = field(default_factory=dict)
    claims: list[StoredClaim] = field(default_factory=list)
    memory: Mapping[str, Any] = field(default_factory=dict)
    plan_memory: Mapping[str, Any] = field(default_factory=dict)
    regulating: tuple[str, ...] = ()
    told: tuple[str, ...] = ()
    reset_at: float = 0
    unknown_since: float | None = None
    alert_owed: bool = False
    values: dict[str, Value] = field(default_factory=dict)
    """By timer, as is `times`."""
    times: dict[str, tuple[float, ...]] = field(default_factory=dict)
    saved: dict[str, tuple[Mapping[str, Value], float, Mapping[str, Value] | None]] = field(default_factory=dict)
    ramps: dict[str, tuple[Mapping[str, Any], Mapping[str, tuple[float, float]], float]] = field(default_factory=dict)


class RecordToStore(Storable):
    """Wraps a goal's record, and converts it to its stored shape only when the store writes it."""

    __slots__ = ("_record",)

    def __init__(self, record: GoalRecord) -> None:
        self._record = record

    def stored(self) -> StoredGoalRecord:
        record = self._record
        guard = self._record.guard
        stored = StoredGoalRecord(
            on=guard.on,
            since=guard.since,
            fell_at=guard.fell_at,
            latched=guard.latched,
            achieved=guard.achieved,
            stopped=guard.stopped,
            holds_from=record.holds_from,
            claims=[
                StoredClaim(
                    claim.entity_id,
                    claim.domain,
                    claim.parameters,
                    claim.needed,
                    claim.priority,
                    claim.guarded,
                    claim.rests,
                    claim.firm,
                )
                for claim in record.claims
            ],
            memory=record.memory,
            plan_memory=record.plan_memory,
            regulating=record.regulating,
            told=record.told,
            reset_at=record.reset_at,
            unknown_since=record.unknown_since,
            alert_owed=record.alert_owed,
        )
        for text, timer in record.timers.items():
            stored.timers[text] = timer.was, timer.since
            if timer.value is not None:
                stored.values[text] = timer.value
            if timer.times:
                stored.times[text] = timer.times
        for id, approval in record.approvals.items():
            stored.approvals[id] = StoredApproval(
                approval.id,
                approval.capability_family,
                approval.parameters,
                approval.asked_at,
                approval.answer,
                approval.answered_at,
            )
        for id, saved in record.saved.items():
            stored.saved[id] = saved.state, saved.at, saved.to_send
        for id, ramp in record.ramps.items():
            stored.ramps[id] = ramp.target, ramp.levels, ramp.began_at
        return stored


def record_from(goal_id: str, stored: StoredGoalRecord) -> GoalRecord:
    return GoalRecord(
        guard=GuardState(stored.on, stored.since, stored.fell_at, stored.latched, stored.achieved, stored.stopped),
        timers={
            text: ConditionTimer(*timer, stored.values.get(text), stored.times.get(text, ()))
            for text, timer in stored.timers.items()
        },
        holds_from=stored.holds_from,
        approvals={
            id: Approval(
                approval.id,
                approval.capability_family,
                approval.parameters,
                approval.asked_at,
                approval.answer,
                approval.answered_at,
            )
            for id, approval in stored.approvals.items()
        },
        claims=tuple(
            Claim(
                goal_id,
                claim.entity_id,
                claim.domain,
                claim.parameters,
                claim.needed,
                claim.priority,
                claim.guarded,
                claim.rests,
                claim.firm,
            )
            for claim in stored.claims
        ),
        memory=stored.memory,
        plan_memory=stored.plan_memory,
        regulating=stored.regulating,
        told=stored.told,
        reset_at=stored.reset_at,
        unknown_since=stored.unknown_since,
        alert_owed=stored.alert_owed,
        saved={id: StateToRestore(*saved_state) for id, saved_state in stored.saved.items()},
        ramps={id: Ramp(*ramp) for id, ramp in stored.ramps.items()},
    )
