"""A goal's guard: when a run begins, lingers, latches and ends."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

from engine_sdk import GoalModeV2, GoalSpecV2
from hub.goals.evaluation import Evaluation, all_of

EVENT_LINGER = 60.0  # how long an `achieve` that an event set off has to get there


@dataclass(frozen=True, slots=True)
class Run:
    on: bool = False
    since: float = 0
    """When the guard last rose or fell."""
    fell_at: float | None = None
    """`when` has been false since then, and the run only lingers."""
    latched: bool = False
    achieved: bool = False
    stopped: bool = False
    """`until` has ended it."""


class Guard(NamedTuple):
    run: Run
    known: bool = True
    """False if the evidence cannot say. The run is then as it was."""
    changes_at: float = math.inf


def advance(run: Run, goal: GoalSpecV2, evaluation: Evaluation, momentary: bool) -> Guard:
    """`momentary` says that `when` is true only at the instant of an event."""
    now = evaluation.snapshot.now
    when, may_start = evaluation.truth(goal.when), evaluation.truth(goal.start_if)
    until = evaluation.truth(goal.until, absent=False)
    rises = all_of([when, may_start])
    if rises and (not run.on or (momentary and not run.latched)):
        run = Run(True, now)
    if not run.on:
        return Guard(run, known=rises is not None)
    if when:
        run = replace(run, fell_at=None, latched=goal.latch) if run.fell_at or run.latched != goal.latch else run
    elif when is False and run.fell_at is None and not run.latched:
        run = replace(run, fell_at=now)
    ends_at = math.inf if run.fell_at is None else run.fell_at + _linger(goal, run, momentary)
    if now >= ends_at:
        return Guard(run, known=False) if when is None else Guard(Run(False, now))
    if until and not run.stopped:
        run = replace(run, stopped=True)
    known = when is not None or run.latched or run.fell_at is not None
    return Guard(run, run.stopped or (known and until is not None), ends_at)


def _linger(goal: GoalSpecV2, run: Run, momentary: bool) -> float:
    unfinished = momentary and goal.mode is GoalModeV2.ACHIEVE and not run.achieved
    return max(goal.linger, EVENT_LINGER) if unfinished else goal.linger
