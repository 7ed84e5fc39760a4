"""The people who may sign in: inviting them, their rights, and removing them."""

from aiohttp import web

from hub.control.hub import Json
from hub.control.panels import panel
from hub.errors import Cause, Refusal
from hub.sentences.language import say
from hub.web.page import Page
from hub.web.site import Link
from hub.web.visit import Visit, address

HERE = "/settings/users"

page = Page(Link("Users", HERE, "Settings", "Family and guests, and what they may do", "home"))


@page.get(HERE)
async def everyone(visit: Visit) -> web.Response:
    return await visit.render("users.html", **await visit.ask("users.list"), rooms=panel.areas(visit.hub))


@page.post(HERE, again=everyone)
async def add(visit: Visit) -> web.Response:
    return _with_invitation(visit, await visit.ask("users.add", name=visit["name"], **_rights(visit)))


@page.get(HERE + "/{user}")
async def one(visit: Visit) -> web.Response:
    tokens = [token for token in (await visit.ask("tokens.list"))["tokens"] if token["user"] == visit["user"]]
    invited = visit.secret_shown()
    return await visit.render(
        "user.html",
        user=await _user(visit),
        rooms=panel.areas(visit.hub),
        tokens=tokens,
        link=invited and visit.origin + invited["invitation"],
    )


@page.post(HERE + "/{user}", again=one)
async def change(visit: Visit) -> web.Response:
    """Only what was changed in the form, so that a page left open gives back no right that was taken since."""
    before, rights = await _user(visit), _rights(visit)
    if not visit.is_edited("role"):
        shown = {visit.hub.layout.names.of(id) for id in visit.form.getall("shown_room", [])}
        ticked = set(rights["rooms"])
        rights["rooms"] = sorted(set(before["rooms"]) - (shown - ticked) | (ticked - shown))
        del rights["role"]
        if not visit.is_edited("until"):
            del rights["until"]
    if not visit.is_edited("high_risk") and before["role"] != "owner":
        del rights["high_risk"]
    user = await visit.ask("users.set", name=before["name"], **rights)
    return visit.done(
        say("{label} is {summary}.", label=user["label"], summary=user["summary"]),
        HERE if visit.account.name != user["name"] else "/",
    )


@page.post(HERE + "/{user}/invite", again=one)
async def invite(visit: Visit) -> web.Response:
    return _with_invitation(visit, await visit.ask("users.invite", name=visit["user"]))


@page.post(HERE + "/{user}/remove", again=one)
async def remove(visit: Visit) -> web.Response:
    user = await _user(visit)
    await visit.ask("users.remove", name=user["name"])
    return visit.done(say("{label} is removed, and signed out everywhere.", label=user["label"]), HERE)


async def _user(visit: Visit) -> Json:
    for user in (await visit.ask("users.list"))["users"]:
        if user["name"] == visit["user"]:
            return dict(user)
    raise Refusal(Cause.UNKNOWN_NAME, say("there is no such user"))


def _rights(visit: Visit) -> Json:
    guest, rooms = visit["role"] == "guest", visit.form.getall("room", [])
    if guest and not rooms:
        raise Refusal(Cause.INVALID_VALUE, say("tick the rooms that the guest may use"))
    return {
        "role": visit["role"],
        "rooms": [panel.name_now(visit.hub, id) for id in rooms] if guest else [],
        "until": (guest and visit["until"]) or "never",
        "high_risk": "high_risk" in visit.form and visit["role"] != "owner",
    }


def _with_invitation(visit: Visit, user: Json) -> web.Response:
    return visit.show_secret(user, HERE + address(user["name"]))
