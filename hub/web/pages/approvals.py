"""Requests that wait for the owner's yes or no."""

from aiohttp import web

from hub.web.page import Page
from hub.web.site import Link
from hub.web.visit import Visit

page = Page(Link("Approvals", "/approvals", "House", "Requests that wait for you", "check"))


@page.get("/approvals")
async def waiting(visit: Visit) -> web.Response:
    return await visit.render("approvals.html", **await visit.ask("approvals.list"))


@page.post("/approvals/{answer:approve|reject}")
async def answer(visit: Visit) -> web.Response:
    answered = await visit.ask(f"approvals.{visit['answer']}", id=visit["id"])
    return visit.done(f"{answered['answer'].capitalize()}: {answered['text']}.")
