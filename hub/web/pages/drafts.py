"""Goals that an assistant or a member has drafted, for an owner to accept or discard."""

from aiohttp import web

from hub.control.authoring.draft_review import FILE_NAME
from hub.sentences.language import say
from hub.web import previews
from hub.web.page import Page
from hub.web.request_context import RequestContext, address
from hub.web.site import MenuEntry
from hub.words import listing, printable, titled

HERE = "/drafts"

page = Page(MenuEntry("Drafts", HERE, "House", "Goals that an assistant has written", "file"))


@page.get(HERE)
async def waiting(ctx: RequestContext) -> web.Response:
    return await ctx.render("drafts.html", **await ctx.ask("drafts.list"))


@page.get(HERE + "/{id}")
async def show(ctx: RequestContext) -> web.Response:
    draft = await ctx.ask("drafts.show", id=ctx["id"])
    preview = draft["preview"]
    return await ctx.render(
        "draft.html",
        draft=draft,
        text="\n".join(printable(line.expandtabs()) for line in draft["text"].split("\n")).rstrip(),
        replays=preview and await previews.last_week(ctx, {FILE_NAME: draft["text"]}, preview),
        worded=lambda words: previews.with_labels(ctx.hub, words),
    )


@page.post(HERE + "/{id}/accept", again=show)
async def accept(ctx: RequestContext) -> web.Response:
    goals = (await ctx.ask("drafts.accept", id=ctx["id"], mark=ctx["mark"]))["activated"]
    said = say("Activated {goals}.", goals=listing([titled(id) for id in goals])) if goals else say("Accepted.")
    return ctx.done(said, address("goals", goals[0]) if len(goals) == 1 else "/goals")


@page.post(HERE + "/{id}/discard")
async def discard(ctx: RequestContext) -> web.Response:
    await ctx.ask("drafts.discard", id=ctx["id"])
    return ctx.done(say("The draft is discarded."), HERE)
