"""Claiming a new hub, accepting an invitation, signing in and signing out."""

import asyncio
import hmac
import re

from aiohttp import web

from hub.actors import OWNER
from hub.appliance.places import CLAIM_OPEN, is_appliance
from hub.control.accounts.access import MIN_PASSWORD, SESSION_SECONDS
from hub.control.accounts.accounts import is_current
from hub.errors import Cause, Refusal
from hub.places import state_dir
from hub.sentences.language import say
from hub.web.page import Page
from hub.web.request_context import RequestContext

page = Page()


@page.get("/claim", public=True)
async def claim_form(ctx: RequestContext) -> web.Response:
    if ctx.site.access.claimed:
        return ctx.done(to="/login")
    return await ctx.render(
        "claim.html", shortest=MIN_PASSWORD, needs_code=not _needs_no_code(ctx), appliance=is_appliance()
    )


@page.post("/claim", again=claim_form, public=True, once=True)
async def claim(ctx: RequestContext) -> web.Response:
    site = ctx.site
    if site.access.claimed:
        raise web.HTTPConflict(text="This hub is already claimed.")
    ctx.count_guess()
    if not _needs_no_code(ctx) and not _same(_bare(ctx["code"]), _bare(site.listener.claim_code)):
        raise Refusal(Cause.NOT_PERMITTED, say("that is not the code; each start of the hub prints a new one"))
    site.guesses.forgive(ctx.request.remote or "")
    await asyncio.to_thread(site.access.set_password, ctx.form.get("password", ""), first=True)
    ctx.hub.journal.did(OWNER, "claimed the hub")
    return await signed_in(ctx, ctx.done(to="/backup" if "restore" in ctx.form else "/settings/place?welcome"))


@page.get("/join/{secret}", public=True)
async def join_form(ctx: RequestContext) -> web.Response:
    invited = ctx.site.access.read().invited(ctx["secret"], ctx.hub.clock.wall())
    return await ctx.render("join.html", invited=invited, shortest=MIN_PASSWORD)


@page.post("/join/{secret}", again=join_form, public=True, once=True)
async def join(ctx: RequestContext) -> web.Response:
    password = ctx.form.get("password", "")
    now = ctx.hub.clock.wall()
    account = await asyncio.to_thread(ctx.site.access.accept_invitation, ctx["secret"], password, now)
    ctx.hub.journal.did(account.actor, "accepted the invitation")
    return await signed_in(
        ctx, ctx.done(say("From now on, sign in as {label}.", label=account.label), "/"), account.name
    )


@page.get("/login", public=True)
async def login_form(ctx: RequestContext) -> web.Response:
    key = ctx.site.listener.guest_key
    if key and _same(ctx.query.get("key", ""), key):
        return await signed_in(ctx, ctx.done(to="/"))
    if ctx.session and not ctx.errors:
        return ctx.done(to="/")
    users = ctx.site.access.read().users
    if not any(user.password for user in users.values()):
        return ctx.done(to="/claim")
    return await ctx.render("login.html", several=list(users) != [OWNER.name], claimed=ctx.site.access.claimed)


@page.post("/login", again=login_form, public=True)
async def login(ctx: RequestContext) -> web.Response:
    account = await ctx.check_password()
    if not is_current(ctx.hub, account):
        why = "your stay has ended" if ctx.hub.clock.trusted() else "the hub's clock is not set, so guests must wait"
        raise Refusal(Cause.NOT_PERMITTED, why)
    return await signed_in(ctx, ctx.done(), account.name)


@page.post("/logout", role="guest")
async def logout(ctx: RequestContext) -> web.Response:
    await asyncio.to_thread(ctx.site.access.close_session, ctx.session or "")
    response = ctx.done(to="/login")
    response.del_cookie(ctx.site.cookie("session"))
    return response


async def signed_in(ctx: RequestContext, response: web.Response, name: str = OWNER.name) -> web.Response:
    session = await asyncio.to_thread(ctx.site.access.open_session, name)
    ctx.set_cookie(response, "session", session, SESSION_SECONDS)
    return response


def _needs_no_code(ctx: RequestContext) -> bool:
    """The appliance keeps this file for a while after its first start."""
    return (state_dir(ctx.hub.directory) / CLAIM_OPEN).exists()


def _bare(code: str) -> str:
    return re.sub(r"[\W_]", "", code).upper()


def _same(typed: str, secret: str) -> bool:
    return hmac.compare_digest(typed.encode(errors="replace"), secret.encode())
