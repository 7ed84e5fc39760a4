"""Claiming a new hub, signing in and signing out."""

import asyncio
import hmac
import re

from aiohttp import web

from hub.actors import OWNER
from hub.appliance.places import CLAIM_OPEN, is_appliance
from hub.control.access import MIN_PASSWORD, SESSION_SECONDS
from hub.errors import Cause, Refusal
from hub.places import state_dir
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


@page.post("/claim", again=claim_form, public=True)
async def claim(visit: Visit) -> web.Response:
    site = visit.site
    if site.access.claimed:
        raise web.HTTPConflict(text="This hub is already claimed.")
    visit.count_guess()
    if not _needs_no_code(visit) and not _same(_bare(visit["code"]), _bare(site.door.claim_code)):
        raise Refusal(Cause.NOT_PERMITTED, "that is not the code; each start of the hub prints a new one")
    site.guesses.forgive(visit.request.remote or "")
    await asyncio.to_thread(site.access.set_password, visit.form.get("password", ""), first=True)
    visit.hub.journal.did(OWNER, "claimed the hub")
    return await signed_in(visit, visit.done(to="/settings/place?welcome"))


@page.get("/login", public=True)
async def login_form(visit: Visit) -> web.Response:
    key = visit.site.door.guest_key
    if key and _same(visit.query.get("key", ""), key):
        return await signed_in(visit, visit.done(to="/"))
    if visit.session and not visit.errors:
        return visit.done(to="/")
    if not visit.site.access.claimed:
        return visit.done(to="/claim")
    return await visit.render("login.html")


@page.post("/login", again=login_form, public=True)
async def login(visit: Visit) -> web.Response:
    account = await visit.check_password()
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
