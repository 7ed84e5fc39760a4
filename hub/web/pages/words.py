"""A goal from the owner's words: the hub drafts it or asks back, and the owner reads it and decides."""

from aiohttp import web

from hub.sentences.language import say
from hub.web.page import Page
from hub.web.request_context import RequestContext, address
from hub.web.site import MenuEntry

_ABOUT = "Draft a goal from a sentence"
_ANSWER = "answer-"

page = Page(MenuEntry("Say it in words", "/ask", "House", _ABOUT, "speech"))


@page.get("/ask")
async def form(ctx: RequestContext) -> web.Response:
    return await _render(ctx, draft=None, question=None)


@page.post("/ask", again=form)
async def draft(ctx: RequestContext) -> web.Response:
    fields = (name for name in ctx.form if name.startswith(_ANSWER))
    answers = {name.removeprefix(_ANSWER): ", ".join(ctx.form.getall(name)) for name in fields}
    result = await ctx.ask("ask", request=ctx["request"], answers=answers)
    if result["question"]:
        return await _render(ctx, draft=None, request=ctx["request"], **result)
    return await _render(ctx, draft=result, question=None)


@page.post("/ask/accept", again=form)
async def accept(ctx: RequestContext) -> web.Response:
    text = ctx.form.get("text", "").replace("\r\n", "\n")
    await ctx.ask("ask.accept", file=ctx["file"], text=text, mark=ctx["mark"])
    return ctx.done(say("It is active."), address("goals", ctx["name"]))


async def _render(ctx: RequestContext, **fields: object) -> web.Response:
    return await ctx.render("words.html", has_model=ctx.hub.settings.names_a_model, **fields)
