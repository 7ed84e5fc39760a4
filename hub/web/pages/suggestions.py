"""What the hub offers to take over, what it has learned, and the strategies that are enrolled."""

from aiohttp import web

from hub.sentences.language import say
from hub.web.page import Page
from hub.web.request_context import RequestContext
from hub.web.site import MenuEntry

page = Page(MenuEntry("Suggestions", "/suggestions", "House", "Habits, proposals and enrolled strategies", "spark"))
LATEST_PROPOSALS = 20


@page.get("/suggestions")
async def suggestions(ctx: RequestContext) -> web.Response:
    asked = [await ctx.ask(operation) for operation in ("suggestions.list", "enrollments.list", "shadow.show")]
    proposals = (await ctx.ask("proposals.list"))["proposals"][: -LATEST_PROPOSALS - 1 : -1]
    return await ctx.render("suggestions.html", **asked[0], **asked[1], **asked[2], proposals=proposals)


@page.post("/suggestions/routine/{answer:approve|reject|rollback}")
async def answer_routine(ctx: RequestContext) -> web.Response:
    routine = await ctx.ask(f"routines.{ctx['answer']}", id=ctx["id"])
    return ctx.done(
        say("The hub will now {deed}.", deed=routine["text"])
        if ctx["answer"] == "approve"
        else say("The hub will not {deed}.", deed=routine["text"])
    )


@page.post("/suggestions/proposal/{answer:approve|reject}")
async def answer_proposal(ctx: RequestContext) -> web.Response:
    proposal = await ctx.ask(f"proposals.{ctx['answer']}", id=ctx["id"])
    return ctx.done(
        say(
            "The proposal is {status}{reason}.",
            status=proposal["status"],
            reason=": " + proposal["reason"] if proposal["reason"] else "",
        )
    )


@page.post("/suggestions/preference/{answer:reject|rollback}")
async def undo_preference(ctx: RequestContext) -> web.Response:
    return ctx.done(
        say("The hub will not {deed}.", deed=(await ctx.ask("learning.rollback", candidate=ctx["id"]))["text"])
    )


@page.post("/suggestions/disable")
async def disable(ctx: RequestContext) -> web.Response:
    return ctx.done(say("Enrollment {id} is disabled.", id=(await ctx.ask("enrollments.disable", id=ctx["id"]))["id"]))
