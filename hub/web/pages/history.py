"""History: what a room or a device went through."""

from datetime import datetime

from aiohttp import web

from hub.control.records import review
from hub.web.charts import chart_of
from hub.web.page import Page
from hub.web.period import period_of, time_words, times_of
from hub.web.request_context import RequestContext, attachment
from hub.web.site import MenuEntry
from hub.words import fold
from hub.world.names import HOUSE

page = Page(MenuEntry("History", "/history", "House", "What each room and device went through", "pulse"))


@page.get("/history", role="guest")
async def places(ctx: RequestContext) -> web.Response:
    layout = ctx.hub.layout
    rooms = sorted((id for id, devices in layout.residents.items() if devices and ctx.sees(id)), key=layout.names.of)
    return await ctx.render("history_places.html", rooms=rooms, has_values=ctx.sees(HOUSE))


@page.get("/{kind:rooms|devices}/{name}/history", role="guest")
async def show(ctx: RequestContext) -> web.Response:
    hub = ctx.hub
    layout = ctx.hub.layout
    id = review.find_own_place(hub, ctx["name"], ctx.account)
    period = await period_of(ctx)
    found = await review.review_of(hub, id, period.span.start, period.span.end)
    past = review.described(hub, found)
    oldest = datetime.fromisoformat(past["changes"][-1]["at"]).timestamp() if past["changes"] else found.start
    return await ctx.render(
        "history.html",
        **time_words(ctx.hub),
        past=past,
        older=f"{ctx.request.rel_url.raw_path}?since={period.length}&end={int(oldest) + 1}",
        period=period,
        times=times_of(hub, period.span),
        charts=[chart_of(trace, period.span) for trace in found.traces if trace.steady_value is None],
        steady=[
            (trace.label, trace.words(trace.steady_value)) for trace in found.traces if trace.steady_value is not None
        ],
        gaps=period.span.stretches(found.gaps),
        devices=sorted(layout.residents.get(id, ()), key=layout.names.of),
        is_room=id in layout.residents,
        is_device=id in layout.devices and id != HOUSE,
    )


@page.get("/history/{name}", role="guest")
async def as_csv(ctx: RequestContext) -> web.Response:
    span = (await period_of(ctx)).span
    since = ctx.hub.moment(span.start)
    until = ctx.hub.moment(span.end)
    text = (await ctx.ask("history.csv", name=ctx["name"], since=since, until=until))["csv"]
    return web.Response(text=text, content_type="text/csv", headers=attachment(f"{fold(ctx['name'])}.csv"))
