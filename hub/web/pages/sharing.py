"""What a plugin may read and command."""

from urllib.parse import urlencode

from aiohttp import web

from hub.sentences.language import say
from hub.web.page import Page
from hub.web.request_context import RequestContext

page = Page()


@page.get("/plugins/share")
async def show(ctx: RequestContext) -> web.Response:
    plugin = ctx.query.get("plugin", "")
    return await ctx.render("sharing.html", grant=await ctx.ask("grants.show", plugin=plugin))


@page.post("/plugins/share")
async def change(ctx: RequestContext) -> web.Response:
    """Save only what was edited, so that a page which was left open undoes nothing."""
    ticked = set(ctx.form.getall("part", ()))
    shown = set(ctx.form.getall("shown_part", ()))
    grant = await ctx.ask(
        "grants.set",
        plugin=ctx.query.get("plugin", ""),
        access=ctx["access"] if ctx.is_edited("access") else None,
        share=sorted(ticked - shown),
        withhold=sorted(shown - ticked),
    )
    return ctx.done(say("Saved."), f"/plugins/share?{urlencode({'plugin': grant['plugin']})}")
