"""What the hub keeps of a goal: what the owner activated, and what has happened since."""

import operator
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from enum import StrEnum
from typing import Any

from engine_sdk import GoalSpecV2
from hub.authority.approvals import Approval
from hub.authority.mandate import Mandate
from hub.clock.timeline import Gap
from hub.goals.evaluation import Timer
from hub.goals.levels import Preferred
from hub.heart.claims import Claim
from hub.heart.guard import Run

BELOW_THE_OWNER = -1  # the priority of what a routine or strategy wants


class Status(StrEnum):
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


@dataclass(frozen=True, slots=True)
class Standing:
    """A reason holds no live value, so that it changes only when the situation does."""

    status: Status
    reason: str
    until: float | None = None


@dataclass(frozen=True, slots=True)
class Activation:
    goal: GoalSpecV2
    mandate: Mandate
    source: Mapping[str, Any]
    """The keys as the owner wrote them."""
    file: str
    """Empty for the goal of a routine or an enrollment."""
    names: Mapping[str, str]
    """What its entities were called, for when one is not here to ask."""
    activated_at: float
    paused: bool = False
    preferred: tuple[Preferred, ...] = ()
    """Levels that were learned or corrected. `goal` has them in it."""
    written: GoalSpecV2 | None = None
    """The goal without them, if there are any."""


@dataclass(slots=True)
class GoalRecord:
    """A step works on a shallow copy, so a field is replaced and never changed in place."""

    run: Run = field(default_factory=Run)
    timers: Mapping[str, Timer] = field(default_factory=dict)
    holds: Mapping[str, float] = field(default_factory=dict)
    """By entity, when a person last moved it."""
    approvals: Mapping[str, Approval] = field(default_factory=dict)
    """By entity."""
    claims: tuple[Claim, ...] = ()
    memory: Mapping[str, Any] = field(default_factory=dict)
    plan_memory: Mapping[str, Any] = field(default_factory=dict)
    regulating: tuple[str, ...] = ()
    """The effects that a specialist has worked on, and not yet wound down."""
    told: tuple[str, ...] = ()
    """What the owner has heard and need not hear again."""
    reset_at: float = 0
    """Tries made before this no longer count."""
    actions: tuple[float, ...] = ()
    """When it sent each command of the last hour, if it has a budget for them."""
    brain_calls: tuple[float, int] = (0, 0)
    """When the budget's day began, and the calls since."""

    def copy(self) -> "GoalRecord":
        return GoalRecord(*_fields_of(self))

    def essentials(self) -> tuple[object, ...]:
        """What must survive a kill. The rest can wait for the next write."""
        return self.run, self.timers, self.holds, self.approvals, self.plan_memory

    def aged(self, gap: Gap) -> "GoalRecord":
        age = gap.age
        return replace(
            self,
            run=replace(self.run, since=age(self.run.since), fell_at=self.run.fell_at and age(self.run.fell_at)),
            timers={text: replace(each, since=each.since and age(each.since)) for text, each in self.timers.items()},
            holds={id: age(since) for id, since in self.holds.items()},
            actions=tuple(map(age, self.actions)),
            brain_calls=(age(self.brain_calls[0]), self.brain_calls[1]),
        )

    def after_blind_reboot(self, goal: GoalSpecV2) -> "GoalRecord":
        """Nothing says how long the machine was off, so a timed run is over and an approval has lapsed."""
        runs = {node.text for condition in goal.conditions() for node in condition.walk() if node.op == "after"}
        timers = {text: Timer(each.was) if text in runs else each for text, each in self.timers.items()}
        approvals = {id: each for id, each in self.approvals.items() if each.answer != "approved"}
        return replace(self, timers=timers, approvals=approvals)


_fields_of = operator.attrgetter(*(each.name for each in fields(GoalRecord)))
