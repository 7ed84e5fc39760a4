"""A goal's guard: when it rises, lingers, latches and falls."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

from engine_sdk import GoalModeV2, GoalSpecV2
from engine_sdk.frozen import quick_init
from hub.goals.evaluation import Evaluation, all_of

EVENT_LINGER = 60.0  # how long an `achieve` that an event set off has to get there


@quick_init
@dataclass(frozen=True, slots=True)
class GuardState:
    """Whether a goal's guard is on, and what has happened since it rose."""

    on: bool = False
    since: float = 0
    """When the guard last rose or fell."""
    fell_at: float | None = None
    """`when` has been false since then, and the guard only lingers."""
    latched: bool = False
    achieved: bool = False
    stopped: bool = False
    """`until` has come true since it rose."""


class GuardResult(NamedTuple):
    """The guard's next state, and when time alone may change it."""

    state: GuardState
    known: bool = True
    """False if the evidence cannot say. The state is then as it was."""
    changes_at: float = math.inf


def advance(state: GuardState, goal: GoalSpecV2, evaluation: Evaluation, momentary: bool, paused: bool) -> GuardResult:
    """Move the guard on by one step.

    `momentary` says that `when` is true only at the instant of an event. A `paused` goal sets no latch.
    """
    now = evaluation.snapshot.now
    when = evaluation.truth(goal.when)
    may_start = evaluation.truth(goal.start_if)
    until = evaluation.truth(goal.until, absent=False)
    rises = all_of([when, may_start])
    if rises and (not state.on or (momentary and not state.latched)):
        state = GuardState(True, now)
    if not state.on:
        return GuardResult(state, known=rises is not None)
    if when:
        latched = goal.latch and (state.latched or not paused)
        state = replace(state, fell_at=None, latched=latched) if state.fell_at or state.latched != latched else state
    elif when is False and state.fell_at is None and not state.latched:
        state = replace(state, fell_at=now)
    ends_at = math.inf if state.fell_at is None else state.fell_at + _linger(goal, state, momentary)
    if now >= ends_at:
        return GuardResult(state, known=False) if when is None else GuardResult(GuardState(False, now))
    if until and not state.stopped:
        state = replace(state, stopped=True)
    known = when is not None or state.latched or state.fell_at is not None
    return GuardResult(state, state.stopped or (known and until is not None), ends_at)


def _linger(goal: GoalSpecV2, state: GuardState, momentary: bool) -> float:
    unfinished = momentary and goal.mode is GoalModeV2.ACHIEVE and not state.achieved
    return max(goal.linger, EVENT_LINGER + goal.over) if unfinished else goal.linger
