"""Requests that wait for the owner's yes or no."""

from aiohttp import web

from hub.web.page import Page
from hub.web.request_context import RequestContext
from hub.web.site import MenuEntry

page = Page(MenuEntry("Approvals", "/approvals", "House", "Requests that wait for you", "check"))


@page.get("/approvals")
async def waiting(ctx: RequestContext) -> web.Response:
    return await ctx.render("approvals.html", **await ctx.ask("approvals.list"))


@page.post("/approvals/{answer:approve|reject}")
async def answer(ctx: RequestContext) -> web.Response:
    answered = await ctx.ask(f"approvals.{ctx['answer']}", id=ctx["id"])
    return ctx.done(f"{answered['answer'].capitalize()}: {answered['text']}.")
