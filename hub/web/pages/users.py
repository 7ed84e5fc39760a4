"""The people who may sign in: inviting them, their rights, and removing them."""

from aiohttp import web

from hub.control.hub import Json
from hub.control.panels import panel
from hub.errors import Cause, Refusal
from hub.sentences.language import say
from hub.web.page import Page
from hub.web.request_context import RequestContext, address
from hub.web.site import MenuEntry

HERE = "/settings/users"

page = Page(MenuEntry("Users", HERE, "Settings", "Family and guests, and what they may do", "home"))


@page.get(HERE)
async def everyone(ctx: RequestContext) -> web.Response:
    return await ctx.render("users.html", **await ctx.ask("users.list"), rooms=panel.areas(ctx.hub))


@page.post(HERE, again=everyone)
async def add(ctx: RequestContext) -> web.Response:
    return _with_invitation(ctx, await ctx.ask("users.add", name=ctx["name"], **_rights(ctx)))


@page.get(HERE + "/{user}")
async def one(ctx: RequestContext) -> web.Response:
    tokens = [token for token in (await ctx.ask("tokens.list"))["tokens"] if token["user"] == ctx["user"]]
    invited = ctx.secret_shown()
    return await ctx.render(
        "user.html",
        user=await _user(ctx),
        rooms=panel.areas(ctx.hub),
        tokens=tokens,
        link=invited and ctx.origin + invited["invitation"],
    )


@page.post(HERE + "/{user}", again=one)
async def change(ctx: RequestContext) -> web.Response:
    """Save only what was changed in the form, so that a page left open gives back no right that was taken since."""
    before = await _user(ctx)
    rights = _rights(ctx)
    if not ctx.is_edited("role"):
        shown = {ctx.hub.layout.names.of(id) for id in ctx.form.getall("shown_room", [])}
        ticked = set(rights["rooms"])
        rights["rooms"] = sorted(set(before["rooms"]) - (shown - ticked) | (ticked - shown))
        del rights["role"]
        if not ctx.is_edited("until"):
            del rights["until"]
    if not ctx.is_edited("high_risk") and before["role"] != "owner":
        del rights["high_risk"]
    user = await ctx.ask("users.set", name=before["name"], **rights)
    return ctx.done(
        say("{label} is {summary}.", label=user["label"], summary=user["summary"]),
        HERE if ctx.account.name != user["name"] else "/",
    )


@page.post(HERE + "/{user}/invite", again=one)
async def invite(ctx: RequestContext) -> web.Response:
    return _with_invitation(ctx, await ctx.ask("users.invite", name=ctx["user"]))


@page.post(HERE + "/{user}/remove", again=one)
async def remove(ctx: RequestContext) -> web.Response:
    user = await _user(ctx)
    await ctx.ask("users.remove", name=user["name"])
    return ctx.done(say("{label} is removed, and signed out everywhere.", label=user["label"]), HERE)


async def _user(ctx: RequestContext) -> Json:
    for user in (await ctx.ask("users.list"))["users"]:
        if user["name"] == ctx["user"]:
            return dict(user)
    raise Refusal(Cause.UNKNOWN_NAME, say("there is no such user"))


def _rights(ctx: RequestContext) -> Json:
    guest = ctx["role"] == "guest"
    rooms = ctx.form.getall("room", [])
    if guest and not rooms:
        raise Refusal(Cause.INVALID_VALUE, say("tick the rooms that the guest may use"))
    return {
        "role": ctx["role"],
        "rooms": [panel.name_now(ctx.hub, id) for id in rooms] if guest else [],
        "until": (guest and ctx["until"]) or "never",
        "high_risk": "high_risk" in ctx.form and ctx["role"] != "owner",
    }


def _with_invitation(ctx: RequestContext, user: Json) -> web.Response:
    return ctx.show_secret(user, HERE + address(user["name"]))
