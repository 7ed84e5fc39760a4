"""Why: how a goal or device stands, a plot of its readings, and what was done on which grounds."""

import functools

from aiohttp import web

from hub.control import lookback, sentences
from hub.control.hub import Hub
from hub.web.page import Page
from hub.web.plot import Span, plot
from hub.web.visit import Visit, attachment
from hub.words import DAY, fold

SPANS = {"1h": 3600, "6h": 6 * 3600, "24h": DAY, "7d": 7 * DAY, "30d": 30 * DAY}
_SHORTEST = 60

page = Page()


@page.get("/{kind:goals|devices}/{name}/why")
async def why(visit: Visit) -> web.Response:
    hub, kind, since = visit.hub, visit["kind"], _since(visit)
    past = await (lookback.of_goal if kind == "goals" else lookback.of_device)(hub, visit["name"], SPANS[since])
    movers = [past.name] if kind == "goals" else (await visit.ask("devices.show", name=past.name))["goals"]
    first = min((trace.points[0].at for trace in past.traces), default=past.start)  # a young hub has a short past
    span = Span(min(first, past.end - _SHORTEST), past.end)
    return await visit.render(
        "why.html",
        sentence_of=functools.partial(sentences.of_goal, visit.hub),
        kind=kind,
        past=past,
        goals=[each for each in (await visit.ask("status", in_words=False))["goals"] if each["id"] in movers],
        plots=[(trace, drawn) for trace in past.traces if (drawn := plot(span, trace.points, trace.band))],
        commands=span.marks(past.commands),
        holds=span.stretches(past.holds),
        times=times_of(hub, span),
        spans=SPANS,
        since=since,
    )


@page.get("/history/{name}")
async def as_csv(visit: Visit) -> web.Response:
    text = (await visit.ask("history.csv", name=visit["name"], since=_since(visit)))["csv"]
    return web.Response(text=text, content_type="text/csv", headers=attachment(f"{fold(visit['name'])}.csv"))


def times_of(hub: Hub, span: Span) -> list[str]:
    """Labels for the start, the middle and the end."""
    length = span.end - span.start
    form = "%H:%M:%S" if length < 600 else "%H:%M" if length < DAY / 2 else "%a %H:%M" if length < 6 * DAY else "%d %b"
    return [hub.clock.local(span.start + length * part).strftime(form) for part in (0, 0.5, 1)]


def _since(visit: Visit) -> str:
    return visit.query["since"] if visit.query.get("since") in SPANS else "24h"
