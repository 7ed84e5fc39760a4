"""One's own password, and tokens for the API."""

from aiohttp import web

from hub.control.accounts.access import MIN_PASSWORD
from hub.sentences.language import say
from hub.web.page import Page
from hub.web.pages.entry import signed_in
from hub.web.request_context import RequestContext
from hub.web.site import MenuEntry

HERE = "/settings/access"

page = Page(MenuEntry("Access", HERE, "Settings", "Password and API tokens", "key"))


@page.get(HERE, role="guest")
async def show(ctx: RequestContext) -> web.Response:
    manages = ctx.may("tokens.list")
    return await ctx.render(
        "access.html",
        tokens=(await ctx.ask("tokens.list"))["tokens"] if manages else [],
        users={user["name"]: user["label"] for user in (await ctx.ask("users.list"))["users"]} if manages else {},
        made=ctx.secret_shown(),
        has_password=_has_password(ctx),
        shortest=MIN_PASSWORD,
    )


@page.post(f"{HERE}/password", again=show, role="guest", once=True)
async def change_password(ctx: RequestContext) -> web.Response:
    if _has_password(ctx):
        await ctx.check_password()
    await ctx.ask("password.set", password=ctx.form.get("new_password", ""))
    done = ctx.done(say("The password is changed, and your other browsers are signed out."), HERE)
    return await signed_in(ctx, done, ctx.account.name)


@page.post(f"{HERE}/tokens", again=show)
async def create_token(ctx: RequestContext) -> web.Response:
    ticked = {key: key in ctx.form for key in ("read_only", "assistant", "locks")}
    made = await ctx.ask("tokens.create", name=ctx["name"], user=ctx["user"] or None, **ticked)
    return ctx.show_secret(made, HERE)


@page.post(f"{HERE}/tokens/revoke")
async def revoke_token(ctx: RequestContext) -> web.Response:
    return ctx.done(
        say("The token {name} is revoked.", name=(await ctx.ask("tokens.revoke", name=ctx["name"]))["name"]), HERE
    )


def _has_password(ctx: RequestContext) -> bool:
    """The demo signs its visitor in without one."""
    return ctx.site.access.read().user(ctx.account.name).password is not None
