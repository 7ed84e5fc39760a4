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
from hub.web.visit import Visit

page = Page()


@page.get("/claim", public=True)
async def claim_form(visit: Visit) -> web.Response:
    if visit.site.access.claimed:
        return visit.done(to="/login")
    return await visit.render(
        "claim.html", shortest=MIN_PASSWORD, needs_code=not _needs_no_code(visit), appliance=is_appliance()
    )


@page.post("/claim", again=claim_form, public=True, once=True)
async def claim(visit: Visit) -> web.Response:
    site = visit.site
    if site.access.claimed:
        raise web.HTTPConflict(text="This hub is already claimed.")
    visit.count_guess()
    if not _needs_no_code(visit) and not _same(_bare(visit["code"]), _bare(site.door.claim_code)):
        raise Refusal(Cause.NOT_PERMITTED, say("that is not the code; each start of the hub prints a new one"))
    site.guesses.forgive(visit.request.remote or "")
    await asyncio.to_thread(site.access.set_password, visit.form.get("password", ""), first=True)
    visit.hub.journal.did(OWNER, "claimed the hub")
    return await signed_in(visit, visit.done(to="/backup" if "restore" in visit.form else "/settings/place?welcome"))


@page.get("/join/{secret}", public=True)
async def join_form(visit: Visit) -> web.Response:
    invited = visit.site.access.read().invited(visit["secret"], visit.hub.clock.wall())
    return await visit.render("join.html", invited=invited, shortest=MIN_PASSWORD)


@page.post("/join/{secret}", again=join_form, public=True, once=True)
async def join(visit: Visit) -> web.Response:
    password, now = visit.form.get("password", ""), visit.hub.clock.wall()
    account = await asyncio.to_thread(visit.site.access.accept_invitation, visit["secret"], password, now)
    visit.hub.journal.did(account.actor, "accepted the invitation")
    return await signed_in(
        visit, visit.done(say("From now on, sign in as {label}.", label=account.label), "/"), account.name
    )


@page.get("/login", public=True)
async def login_form(visit: Visit) -> web.Response:
    key = visit.site.door.guest_key
    if key and _same(visit.query.get("key", ""), key):
        return await signed_in(visit, visit.done(to="/"))
    if visit.session and not visit.errors:
        return visit.done(to="/")
    users = visit.site.access.read().users
    if not any(user.password for user in users.values()):
        return visit.done(to="/claim")
    return await visit.render("login.html", several=list(users) != [OWNER.name], claimed=visit.site.access.claimed)


@page.post("/login", again=login_form, public=True)
async def login(visit: Visit) -> web.Response:
    account = await visit.check_password()
    if not is_current(visit.hub, account):
        why = "your stay has ended" if visit.hub.clock.trusted() else "the hub's clock is not set, so guests must wait"
        raise Refusal(Cause.NOT_PERMITTED, why)
    return await signed_in(visit, visit.done(), account.name)


@page.post("/logout", role="guest")
async def logout(visit: Visit) -> web.Response:
    await asyncio.to_thread(visit.site.access.close_session, visit.session or "")
    response = visit.done(to="/login")
    response.del_cookie(visit.site.cookie("session"))
    return response


async def signed_in(visit: Visit, response: web.Response, name: str = OWNER.name) -> web.Response:
    session = await asyncio.to_thread(visit.site.access.open_session, name)
    visit.set_cookie(response, "session", session, SESSION_SECONDS)
    return response


def _needs_no_code(visit: Visit) -> bool:
    """The appliance keeps this file for a while after its first start."""
    return (state_dir(visit.hub.directory) / CLAIM_OPEN).exists()


def _bare(code: str) -> str:
    return re.sub(r"[\W_]", "", code).upper()


def _same(typed: str, secret: str) -> bool:
    return hmac.compare_digest(typed.encode(errors="replace"), secret.encode())
