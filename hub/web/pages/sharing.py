"""What a plugin may read and command."""

from urllib.parse import urlencode

from aiohttp import web

from hub.sentences.language import say
from hub.web.page import Page
from hub.web.visit import Visit

page = Page()


@page.get("/plugins/share")
async def show(visit: Visit) -> web.Response:
    plugin = visit.query.get("plugin", "")
    return await visit.render("sharing.html", grant=await visit.ask("grants.show", plugin=plugin))


@page.post("/plugins/share")
async def change(visit: Visit) -> web.Response:
    """Only what was edited is saved, so that a page which was left open undoes nothing."""
    ticked, shown = set(visit.form.getall("part", ())), set(visit.form.getall("shown_part", ()))
    grant = await visit.ask(
        "grants.set",
        plugin=visit.query.get("plugin", ""),
        access=visit["access"] if visit.is_edited("access") else None,
        share=sorted(ticked - shown),
        withhold=sorted(shown - ticked),
    )
    return visit.done(say("Saved."), f"/plugins/share?{urlencode({'plugin': grant['plugin']})}")
