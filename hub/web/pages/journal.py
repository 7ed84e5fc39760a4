"""All that the hub did and heard, newest first."""

from urllib.parse import urlencode

from aiohttp import web

from hub.errors import Refusal
from hub.sentences.language import say, template
from hub.web.page import Page
from hub.web.period import time_words
from hub.web.request_context import RequestContext
from hub.web.site import MenuEntry

PER_SHEET = 80
_FILTERS = ("kind", "search", "about", "by", "day")
_KINDS = {
    "": template("All"),
    "commands": template("Commands"),
    "by-hand": template("By hand"),
    "messages": template("Messages"),
    "changes": template("Changes"),
    "goals": template("Goals"),
    "notes": template("Notes"),
}
_KINDS_FOR_GUESTS = ("", "commands", "by-hand")

page = Page(MenuEntry("Journal", "/journal", "House", "Everything the hub did, and why", "clock"))


@page.get("/journal", role="guest")
async def show(ctx: RequestContext) -> web.Response:
    layout = ctx.hub.layout
    is_member = ctx.account.has_role("member")
    typed = {key: text for key in _FILTERS if (text := ctx.query.get(key, "").strip())}
    wanted = dict(typed)
    if day := wanted.pop("day", None):
        wanted |= {"since": day, "until": day}
    try:
        read = await ctx.ask("log", limit=PER_SHEET, before=ctx.asked_number("before"), in_words=True, **wanted)
    except Refusal as refusal:  # the form stays, to be corrected
        ctx.reject(refusal)
        read = {"entries": [], "older": None}
    places = sorted(layout.names.of(id) for id in (*layout.residents, *layout.devices) if ctx.sees(id))
    return await ctx.render(
        "journal.html",
        **time_words(ctx.hub),
        entries=read["entries"][::-1],
        older=read["older"] and _address(typed | {"before": str(read["older"])}),
        filters=typed,
        kinds=[
            (say(label), _address(typed | {"kind": kind}), kind == typed.get("kind", ""))
            for kind, label in _KINDS.items()
            if is_member or kind in _KINDS_FOR_GUESTS
        ],
        places=places,
        goals=sorted(ctx.hub.heart.goals) if is_member else [],
    )


def _address(query: dict[str, str]) -> str:
    return f"/journal?{urlencode({key: text for key, text in query.items() if text})}".removesuffix("?")
