"""What the house used and what that cost, by day and by device."""

from datetime import date, timedelta

from aiohttp import web

from hub.control.panels import panel
from hub.errors import Cause, Refusal
from hub.sentences.language import day_of_year, say, template
from hub.web.page import Page
from hub.web.period import time_words
from hub.web.request_context import RequestContext
from hub.web.site import MenuEntry

_LENGTHS = {1: template("Day"), 7: template("Week"), 30: template("Month")}  # in days

page = Page(MenuEntry("Energy", "/energy", "House", "Use and cost, by day and by device", "bolt"))


@page.get("/energy", role="member")
async def show(ctx: RequestContext) -> web.Response:
    """`days` is how many, up to and including `last`."""
    clock = ctx.hub.clock
    today, begins = (clock.local(at).date() for at in (clock.wall(), await ctx.hub.history.begins() or clock.wall()))
    count = next((count for count in _LENGTHS if count == ctx.asked_number("days")), 7)
    last = min(max(_date(ctx.query.get("last") or today.isoformat()), begins), today)
    first = last - timedelta(days=count - 1)

    def address(count: int, last: date) -> str:
        return f"/energy?days={count}{f'&last={last}' if last < today else ''}"

    return await ctx.render(
        "energy.html",
        **time_words(ctx.hub),
        use=await ctx.ask("energy.show", since=first.isoformat(), until=last.isoformat()),
        period={
            "lengths": [(say(label), address(length, last), length == count) for length, label in _LENGTHS.items()],
            "earlier": address(count, first - timedelta(days=1)) if first > begins else None,
            "later": address(count, last + timedelta(days=count)) if last < today else None,
        },
        times=[day_of_year(day.month, day.day) for day in dict.fromkeys((first, last))],
    )


@page.post("/energy")
async def count_as(ctx: RequestContext) -> web.Response:
    await ctx.ask("energy.count_as", device=panel.name_now(ctx.hub, ctx["id"]), counts=ctx["counts"])
    return ctx.done(say("Saved."))


def _date(typed: str) -> date:
    try:
        return date.fromisoformat(typed)
    except ValueError:
        raise Refusal(Cause.INVALID_VALUE, say("{typed} is not a date", typed=typed[:80])) from None
