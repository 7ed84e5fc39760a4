"""The password, and tokens for the API."""

from aiohttp import web

from hub.control.access import MIN_PASSWORD
from hub.control.hub import Json
from hub.web.page import Page
from hub.web.pages.entry import signed_in
from hub.web.site import Link
from hub.web.visit import Visit

HERE = "/settings/access"

page = Page(Link("Access", HERE, "Settings", "Password and API tokens", "key"))


@page.get(HERE)
async def show(visit: Visit) -> web.Response:
    return await _shown(visit, None)


@page.post(f"{HERE}/password", again=show)
async def change_password(visit: Visit) -> web.Response:
    if visit.site.access.claimed:
        await visit.check_password()
    await visit.ask("password.set", password=visit.form.get("new_password", ""))
    return await signed_in(
        visit, visit.done("The password is changed, and other browsers are signed out.", HERE), visit.account.name
    )


@page.post(f"{HERE}/tokens", again=show)
async def create_token(visit: Visit) -> web.Response:
    made = await visit.ask("tokens.create", name=visit["name"], read_only="read_only" in visit.form)
    visit.form.clear()
    return await _shown(visit, made)


@page.post(f"{HERE}/tokens/revoke")
async def revoke_token(visit: Visit) -> web.Response:
    return visit.done(f"The token {(await visit.ask('tokens.revoke', name=visit['name']))['name']} is revoked.", HERE)


async def _shown(visit: Visit, made: Json | None) -> web.Response:
    tokens, claimed = await visit.ask("tokens.list"), visit.site.access.claimed
    return await visit.render("access.html", **tokens, made=made, claimed=claimed, shortest=MIN_PASSWORD)
