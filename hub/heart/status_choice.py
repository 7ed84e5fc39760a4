"""Which one status a goal shows, when several things could be said of it.

An obstacle is the status of one entity that is not as the goal wants it. Some come from the verdicts on the goal's
commands, and some from its plan, which leaves out the entities that are held, outranked or unreachable.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

from engine_sdk import DesiredEffectV1, GoalSpecV2
from hub.goals.evaluation import Evaluation
from hub.heart.guard import GuardState
from hub.heart.planning import EffectPlan
from hub.heart.status import GoalStatus, Status
from hub.reasons import Reason
from hub.words import listing

_PRECEDENCE = (Status.ACTIVE, Status.DEGRADED, Status.WAITING, Status.UNCERTAIN)


class StatusChoice(NamedTuple):
    status: GoalStatus
    obstacles: list[GoalStatus]
    """All that the owner may have to hear of, whether or not the status tells of them."""


def when_met(
    effect: DesiredEffectV1,
    evaluation: Evaluation,
    plan: EffectPlan,
    obstacles: list[GoalStatus],
    unheard_names: Sequence[str],
) -> StatusChoice:
    """Choose the status of a goal that is met. Its sentence adds the first thing that it has to do without."""
    text = effect.condition.text
    if not evaluation.truth(effect.condition):
        reason = f"{text} holds as nearly as the device allows"
        return StatusChoice(GoalStatus(Status.MONITORING, Reason.NEAR_ENOUGH, reason), obstacles)
    notes = [obstacle for obstacle in obstacles if obstacle.until]
    notes += plan.obstacles.values()
    if unheard_names:
        notes.append(GoalStatus(Status.UNCERTAIN, Reason.MET, f"it goes without {listing(unheard_names)}"))
    if not notes:
        return StatusChoice(GoalStatus(Status.MONITORING, Reason.MET, f"{text} holds"), obstacles)
    status = notes[0]._replace(status=Status.MONITORING, reason=f"{text} holds; {notes[0].reason}")
    return StatusChoice(status, _with_unreachable(obstacles, plan))


def when_not_met(
    goal: GoalSpecV2,
    effect: DesiredEffectV1,
    evaluation: Evaluation,
    plan: EffectPlan,
    obstacles: list[GoalStatus],
    *,
    is_known: bool,
) -> StatusChoice:
    """Choose the status of an unmet goal: its foremost obstacle, or else the condition that does not hold."""
    if obstacles := obstacles or _obstacles_in(plan, effect):
        return StatusChoice(_foremost(obstacles), _with_unreachable(obstacles, plan))
    text = effect.condition.text
    if not is_known:
        return StatusChoice(GoalStatus(Status.UNCERTAIN, Reason.NO_EVIDENCE, f"nothing shows whether {text} holds"), [])
    if goal.within and not evaluation.truth(goal.within):
        text = goal.within.text
    if plan.wanted and evaluation.changes_at < math.inf:
        status = GoalStatus(Status.WAITING, Reason.NOT_YET, f"{text} does not hold yet", evaluation.changes_at)
    else:
        status = GoalStatus(Status.DEGRADED, Reason.NOT_MET, f"{text} does not hold")
    return StatusChoice(status, [])


def when_idle(goal: GoalSpecV2, guard: GuardState, evaluation: Evaluation, obstacles: list[GoalStatus]) -> GoalStatus:
    """Choose the status of a goal with no effect in force. It may still be stopping what it started."""
    if obstacles:
        return _foremost(obstacles)
    done = "it was achieved"
    code = Reason.ACHIEVED
    if guard.stopped and goal.until:
        done = f"{goal.until.text} came true"
        code = Reason.ENDED_BY_UNTIL
    if goal.when is None:
        return GoalStatus(Status.ABANDONED if guard.stopped else Status.COMPLETED, code, done)
    if guard.stopped or guard.achieved:
        return GoalStatus(Status.WAITING, code, f"{done}; it runs again when {goal.when.text} next turns true")
    if guard.on:
        return GoalStatus(Status.MONITORING, Reason.FIRED, f"{goal.when.text} has fired")
    awaited = goal.start_if if goal.start_if and evaluation.truth(goal.when) else goal.when
    return GoalStatus(Status.WAITING, Reason.OUTSIDE_GUARD, f"waiting for {awaited.text}")


def _obstacles_in(plan: EffectPlan, effect: DesiredEffectV1) -> list[GoalStatus]:
    """Return the brain's remark if it is at work with some entity, and otherwise why it left entities out."""
    if plan.remark is None:
        return list(plan.obstacles.values())
    is_at_work = plan.remark.status is Status.ACTIVE and len(plan.obstacles) < len(effect.entity_ids)
    return [plan.remark] if is_at_work or not plan.obstacles else list(plan.obstacles.values())


def _with_unreachable(obstacles: list[GoalStatus], plan: EffectPlan) -> list[GoalStatus]:
    if not plan.obstacles:
        return obstacles
    unreachable = (obstacle for obstacle in plan.obstacles.values() if obstacle.code is Reason.UNREACHABLE)
    return [*obstacles, *(obstacle for obstacle in unreachable if obstacle not in obstacles)]


def _foremost(obstacles: list[GoalStatus]) -> GoalStatus:
    if len(obstacles) == 1:
        return obstacles[0]
    return min(obstacles, key=lambda obstacle: _PRECEDENCE.index(obstacle.status))
