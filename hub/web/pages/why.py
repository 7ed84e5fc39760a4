"""Why: how a goal or device stands or stood, a plot of its readings, and what was done on which grounds."""

from aiohttp import web

from hub.control.records import lookback, why_not
from hub.control.records.why import moment_of
from hub.errors import Refusal
from hub.web.charts import chart_of
from hub.web.page import Page
from hub.web.period import period_of, time_words, times_of
from hub.web.request_context import RequestContext

MAX_MARKS = 50  # more commands than this would hide the readings

page = Page()


@page.get("/{kind:goals|devices}/{name}/why", role="member")
async def why(ctx: RequestContext) -> web.Response:
    """`at` asks of a past moment, and `before` goes on with the older entries of the period."""
    hub = ctx.hub
    kind = ctx["kind"]
    topic = (lookback.of_goal if kind == "goals" else lookback.of_device)(hub, ctx["name"])
    try:
        moment = moment_of(hub, ctx.query.get("at") or None)
    except Refusal as refusal:  # the form stays, to be corrected
        ctx.reject(refusal)
        moment = None
    period = await period_of(ctx, moment.start if moment else None)
    span = period.span
    past = await lookback.look_back(hub, topic, span.start, span.end)
    entries, older = await lookback.story(hub, topic, span.start, span.end, ctx.asked_number("before"))
    return await ctx.render(
        "why.html",
        **time_words(ctx.hub),
        kind=kind,
        topic=topic,
        at=hub.moment(moment.start) if moment else None,
        now=hub.moment(hub.clock.wall()),
        answer=await why_not.answer(hub, [goal.id for goal in topic.goals], moment),
        period=period,
        times=times_of(hub, span),
        charts=[chart_of(trace, span) for trace in past.traces],
        gaps=span.stretches(past.gaps),
        commands=span.marks(past.commands) if len(past.commands) <= MAX_MARKS else "",
        holds=span.stretches(past.holds),
        asked=span.marks([moment.start] if moment and span.start <= moment.start <= span.end else []),
        entries=entries,
        older=older and str(ctx.request.rel_url.update_query(before=older)),
    )
