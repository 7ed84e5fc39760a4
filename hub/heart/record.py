"""What the hub keeps of a goal: what the owner activated, and what has happened since."""

import math
import operator
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any, NamedTuple

from engine_sdk import GoalSpecV2, Value
from hub.authority.approvals import Approval
from hub.authority.mandate import Mandate
from hub.clock.timeline import ClockGap
from hub.commands.claims import Claim
from hub.goals.compiler import movable_ids, restores
from hub.goals.evaluation import ConditionTimer, timer_key
from hub.goals.levels import PreferredLevel
from hub.goals.shapes import CheckedGoal
from hub.heart.guard import GuardState
from hub.heart.remote_state import RemoteState

BELOW_THE_OWNER = -1  # the priority of what a routine or strategy wants


@dataclass(frozen=True, slots=True)
class Activation:
    """A stored record, as are the mandate and the goal in it: changing a field changes the store's format."""

    goal: CheckedGoal
    mandate: Mandate
    source: Mapping[str, Any]
    """The keys as the owner wrote them."""
    file: str
    """Empty for the goal of a routine or an enrollment."""
    names: Mapping[str, str]
    """What its entities were called, for when one is not here to ask."""
    activated_at: float
    paused: bool = False
    preferred: tuple[PreferredLevel, ...] = ()
    """Levels that were learned or corrected. `goal` has them in it."""
    written: CheckedGoal | None = None
    """The goal without them, if there are any."""


class StateToRestore(NamedTuple):
    state: Mapping[str, Value]
    at: float
    to_send: Mapping[str, Value] | None = None
    """The part of it that is being put back. None while the guard holds."""


class Ramp(NamedTuple):
    target: Mapping[str, Any]
    """The parameters that the goal wants in the end."""
    levels: Mapping[str, tuple[float, float]]
    """By parameter, where it starts and ends."""
    began_at: float


@dataclass(slots=True)
class GoalRecord:
    """A step works on a shallow copy, so a field is replaced and never changed in place."""

    guard: GuardState = field(default_factory=GuardState)
    timers: Mapping[str, ConditionTimer] = field(default_factory=dict)
    holds_from: float = 0
    """What a person moved before this is no longer on hold."""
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
    unknown_since: float | None = None
    """Since when it has lacked the evidence that it needs."""
    alert_owed: bool = False
    """It was paused or got a new alert, so a guard that is true now has not been announced."""
    saved: Mapping[str, StateToRestore] = field(default_factory=dict)
    """By entity, what `restore` is to put back."""
    ramps: Mapping[str, Ramp] = field(default_factory=dict)
    """By entity, the change that `over` is spreading or has spread."""
    remote: RemoteState | None = None

    def copy(self) -> "GoalRecord":
        return GoalRecord(*_fields_of(self))

    def essentials(self) -> tuple[object, ...]:
        """Return the fields that must survive a kill. The rest can wait for the next write."""
        return (
            self.guard,
            self.timers,
            self.approvals,
            self.plan_memory,
            self.unknown_since,
            self.told,
            self.saved,
            self.ramps,
        )

    def aged(self, gap: ClockGap) -> "GoalRecord":
        age = gap.age
        guard = self.guard
        return replace(
            self,
            guard=replace(guard, since=age(guard.since), fell_at=guard.fell_at and age(guard.fell_at)),
            timers={
                text: replace(timer, since=timer.since and age(timer.since), times=tuple(map(age, timer.times)))
                for text, timer in self.timers.items()
            },
            saved={id: saved_state._replace(at=age(saved_state.at)) for id, saved_state in self.saved.items()},
            ramps={id: ramp._replace(began_at=age(ramp.began_at)) for id, ramp in self.ramps.items()},
            holds_from=age(self.holds_from),
            reset_at=age(self.reset_at),
            unknown_since=self.unknown_since and age(self.unknown_since),
        )

    def after_blind_reboot(self, goal: GoalSpecV2) -> "GoalRecord":
        """Take the safe side after a reboot of unknown length: a timed run is over, and an approval has lapsed."""
        runs = {node.text for condition in goal.conditions() for node in condition.walk() if node.op == "after"}
        timers = {text: ConditionTimer(timer.was) if text in runs else timer for text, timer in self.timers.items()}
        approvals = {id: approval for id, approval in self.approvals.items() if approval.answer != "approved"}
        return replace(self, timers=timers, approvals=approvals)

    def after_edit(self, old: GoalSpecV2, new: GoalSpecV2, now: float) -> "GoalRecord":
        """Return the record for a new version of the goal.

        An edit releases no latch and is no change of guard, and what the old version left running is still wound down.
        """
        guard = self.guard
        same_guard = (old.when, old.start_if) == (new.when, new.start_if)
        latched = guard.latched and new.latch
        lingers = guard.fell_at is not None and new.when is not None
        if not (latched or lingers or (same_guard and not guard.latched)):
            guard = GuardState()
        elif not lingers:
            guard = replace(guard, achieved=False, stopped=False)
        texts = {timer_key(node) for condition in new.conditions() for node in condition.walk()}
        return GoalRecord(
            guard=guard,
            timers={text: timer for text, timer in self.timers.items() if text in texts},
            holds_from=just_after(now),
            approvals={
                id: approval for id, approval in self.approvals.items() if same_guard and approval.answer == "rejected"
            },
            regulating=self.regulating,
            plan_memory=self.plan_memory if old.template_id == new.template_id else {},  # keep today's run time
            reset_at=self.reset_at,
            saved={
                id: saved_state for id, saved_state in self.saved.items() if restores(new) and id in movable_ids(new)
            },
            alert_owed=self.alert_owed or old.alert != new.alert,
        )


def just_after(instant: float) -> float:
    return math.nextafter(instant, math.inf)


_fields_of = operator.attrgetter(*(field.name for field in fields(GoalRecord)))
