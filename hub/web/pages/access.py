"""One's own password, and tokens for the API."""

from aiohttp import web

from hub.control.accounts.access import MIN_PASSWORD
from hub.sentences.language import say
from hub.web.page import Page
from hub.web.pages.entry import signed_in
from hub.web.site import Link
from hub.web.visit import Visit

HERE = "/settings/access"

page = Page(Link("Access", HERE, "Settings", "Password and API tokens", "key"))


@page.get(HERE, role="guest")
async def show(visit: Visit) -> web.Response:
    manages = visit.may("tokens.list")
    return await visit.render(
        "access.html",
        tokens=(await visit.ask("tokens.list"))["tokens"] if manages else [],
        users={user["name"]: user["label"] for user in (await visit.ask("users.list"))["users"]} if manages else {},
        made=visit.secret_shown(),
        has_password=_has_password(visit),
        shortest=MIN_PASSWORD,
    )


@page.post(f"{HERE}/password", again=show, role="guest", once=True)
async def change_password(visit: Visit) -> web.Response:
    if _has_password(visit):
        await visit.check_password()
    await visit.ask("password.set", password=visit.form.get("new_password", ""))
    done = visit.done(say("The password is changed, and your other browsers are signed out."), HERE)
    return await signed_in(visit, done, visit.account.name)


@page.post(f"{HERE}/tokens", again=show)
async def create_token(visit: Visit) -> web.Response:
    ticked = {key: key in visit.form for key in ("read_only", "assistant", "locks")}
    made = await visit.ask("tokens.create", name=visit["name"], user=visit["user"] or None, **ticked)
    return visit.show_secret(made, HERE)


@page.post(f"{HERE}/tokens/revoke")
async def revoke_token(visit: Visit) -> web.Response:
    return visit.done(
        say("The token {name} is revoked.", name=(await visit.ask("tokens.revoke", name=visit["name"]))["name"]), HERE
    )


def _has_password(visit: Visit) -> bool:
    """The demo signs its visitor in without one."""
    return visit.site.access.read().user(visit.account.name).password is not None
