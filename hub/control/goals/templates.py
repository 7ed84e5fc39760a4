"""The plugins' goal templates, and the plans that their goals follow."""

from engine_sdk import AutonomyModeV1, Period
from hub.control.goals.goals import find_goal
from hub.control.hub import Hub
from hub.control.results.goals import PlanInfo, PlanList, PlanPeriod, TemplateInfo, TemplateList
from hub.heart.goal_index import ActiveGoal
from hub.reasons import Reason
from hub.sentences.language import moment, say

MAX_PERIODS = 2000


async def templates(hub: Hub) -> TemplateList:
    listed: list[TemplateInfo] = [
        {"id": id, "plugin": hosted.name, "description": spec.description, "parameters": dict(spec.parameter_schema)}
        for id, (hosted, spec) in sorted(hub.registry.declared("goal_templates").items())
    ]
    return {"templates": listed}


async def plans(hub: Hub, name: str | None = None) -> PlanList:
    """Show the plan of one goal, or of every goal that plans ahead."""
    goals = [find_goal(hub, name)] if name else [active_goal for _, active_goal in sorted(hub.heart.goals.items())]
    made = (_plan(hub, active_goal) for active_goal in goals if active_goal.activation.goal.planned)
    return {"plans": [plan for plan in made if plan["periods"] or name]}


def _plan(hub: Hub, active_goal: ActiveGoal) -> PlanInfo:
    outlook = hub.heart.outlook(active_goal)
    periods = [_period(hub, period) for period in outlook.periods[:MAX_PERIODS]]
    costs = [period["cost"] for period in periods if period["kwh"]]
    return {
        "goal": active_goal.id,
        "remark": outlook.remark,
        "held_back": _held_back(hub, active_goal),
        "periods": periods,
        "kwh": round(sum(period["kwh"] for period in periods), 3),
        "cost": None if None in costs else round(sum(cost or 0 for cost in costs), 4),
    }


def _held_back(hub: Hub, active_goal: ActiveGoal) -> str | None:
    """Why the plan is not being followed, if it is not."""
    mode = hub.modes.mode
    if active_goal.activation.paused:
        return say("It will not run: the goal is paused.")
    if not mode.dispatches:
        if mode.name is AutonomyModeV1.OBSERVE:
            return say("It will not run: the hub only observes.")
        return say("It will not run: the hub is paused.")
    if mode.pause is None or active_goal.status.code is not Reason.HOUSE_PAUSED:
        return None
    if mode.pause.until is None:
        return say("It will not run: everyday goals are paused.")
    ends = moment(hub.clock.local(round(hub.clock.wall_at(mode.pause.until))), hub.clock.local(hub.clock.wall()))
    return say("It will not run before {time}: everyday goals are paused.", time=ends)


def _period(hub: Hub, period: Period) -> PlanPeriod:
    kwh = period.watts * (period.end - period.start) / 3_600_000
    return {
        "start": hub.moment(period.start),
        "end": hub.moment(period.end),
        "label": period.label,
        "watts": period.watts,
        "kwh": round(kwh, 4),
        "price": period.price,
        "cost": None if period.price is None else round(kwh * period.price, 4),
    }
