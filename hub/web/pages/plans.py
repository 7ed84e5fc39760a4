"""What the goals that plan ahead mean to do, and what it will cost."""

from datetime import datetime

from aiohttp import web

from hub.control.goals.templates import plans
from hub.control.hub import Hub, Json
from hub.control.results.goals import PlanPeriod
from hub.sentences import days
from hub.store.history import Point
from hub.web.page import Page
from hub.web.period import times_of
from hub.web.plot import WIDTH, TimeAxis, plot
from hub.web.request_context import RequestContext
from hub.web.site import MenuEntry

MAX_PLANS = 20
MAX_LISTED = 24


def _any_planned(hub: Hub) -> bool:
    return any(kept.activation.goal.planned for kept in hub.heart.goals.values())


page = Page(MenuEntry("Plans", "/plans", "House", "When goals will run, and at what cost", "bolt", _any_planned))


@page.get("/plans", role="member")
async def show(ctx: RequestContext) -> web.Response:
    made = (await plans(ctx.hub, ctx.query.get("goal")))["plans"]
    return await ctx.render("plans.html", plans=[plan | _drawn(ctx.hub, plan["periods"]) for plan in made[:MAX_PLANS]])


def _drawn(hub: Hub, periods: list[PlanPeriod]) -> Json:
    if not periods:
        return {"plots": [], "runs": []}
    sides = [tuple(datetime.fromisoformat(period[key]).timestamp() for key in ("start", "end")) for period in periods]
    span = TimeAxis(min(start for start, _ in sides), max(end for _, end in sides))

    # Periods overlap: some only give the price, and several loads may run at once.
    edges = sorted({edge for pair in sides for edge in pair})[:-1]
    during = {
        at: [period for (start, end), period in zip(sides, periods, strict=True) if start <= at < end]
        for at in edges[:: len(edges) // WIDTH + 1]
    }
    prices = [
        Point(at, next((period["price"] for period in now if period["price"] is not None), None))
        for at, now in during.items()
    ]
    power = [Point(at, sum(period["watts"] for period in now)) for at, now in during.items()]
    end = Point(span.end, None)
    plots = {"Price per kWh": plot(span, [*prices, end]), "Power in W": plot(span, [*power, end])}
    return {
        "plots": [(name, drawn) for name, drawn in plots.items() if drawn],
        "running": span.stretches(
            (start, end) for (start, end), period in zip(sides, periods, strict=True) if period["watts"]
        ),
        "times": times_of(hub, span),
        "runs": [run | {"when": _when(hub, run)} for run in _runs(periods)[:MAX_LISTED]],
    }


def _when(hub: Hub, run: Json) -> str:
    start, end = (datetime.fromisoformat(run[key]) for key in ("start", "end"))
    return days.stretch(start, end, hub.clock.local(hub.clock.wall()).date())


def _runs(periods: list[PlanPeriod]) -> list[Json]:
    """The periods that use power, neighbours joined."""
    runs: list[Json] = []
    for period in (period for period in periods if period["watts"]):
        last = runs[-1] if runs else None
        if last and (last["end"], last["label"]) == (period["start"], period["label"]):
            cost = None if None in (last["cost"], period["cost"]) else last["cost"] + period["cost"]
            last.update(end=period["end"], kwh=last["kwh"] + period["kwh"], cost=cost)
        else:
            runs.append(dict(period))
    return runs
