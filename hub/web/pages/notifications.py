"""Alerts and milestones on the owner's phone, through ntfy."""

import contextlib
import re
import secrets

from aiohttp import web
from yarl import URL

from engine_sdk import Milestone
from hub.control.flows.advice import in_the_words_of_the_form
from hub.control.settings_file import Secret, change_plugin, read_table
from hub.errors import Cause, Refusal
from hub.sentences.language import say, template
from hub.toml_file import read_text
from hub.web.page import Page
from hub.web.site import Link
from hub.web.visit import Visit
from hub.words import fold

HERE, TABLE = "/settings/notifications", "ntfy"
DEFAULT_SERVER = "https://ntfy.sh"
_FIELDS = {"token_file": template("the access token"), "topic_file": template("the topic")}

page = Page(Link("Notifications", HERE, "Settings", "Alerts on your phone", "bell"))


@page.get(HERE)
async def show(visit: Visit) -> web.Response:
    hub, table = visit.hub, read_table(visit.hub.directory, TABLE)
    topic = table.get("topic")
    with contextlib.suppress(Refusal, KeyError):
        topic = read_text(hub.directory / table["topic_file"]).strip()
    return await visit.render(
        "notifications.html",
        on=TABLE in hub.registry.plugins and bool(topic),
        problem=hub.host.problem(TABLE),
        server=table.get("server", ""),
        topic=topic or f"engine-{secrets.token_hex(12)}",
        has_token="token_file" in table,
    )


@page.post(HERE, again=show)
async def save(visit: Visit) -> web.Response:
    saved, server, topic = read_table(visit.hub.directory, TABLE), visit["server"], visit["topic"]
    if not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", topic):
        example = fold(topic.rstrip("/").rpartition("/")[2]).replace("_", "-")[:64].encode("ascii", "ignore").decode()
        advice = say("a topic has only letters, digits, - and _, as in {example}", example=example or "my-home-4f7k")
        raise Refusal(Cause.INVALID_VALUE, advice)
    changes = {"enabled": None, "server": server or None, "topic": None, "topic_file": Secret(topic)}
    if visit["token"]:
        changes["token_file"] = Secret(visit["token"])
    elif "no_token" in visit.form:
        changes["token_file"] = None
    elif "token_file" in saved and _origin(server) != _origin(saved.get("server", "")):
        asks = say("the saved token goes to no other server: type a token for this one, or tick “Send no token”")
        raise Refusal(Cause.INVALID_VALUE, asks)
    with in_the_words_of_the_form(_FIELDS):
        await change_plugin(visit.hub, TABLE, changes, actor=visit.actor)
    return visit.done("Notifications are on. Subscribe to the topic in the ntfy app.", HERE)


def _origin(server: str) -> object:
    """What is equal for all spellings of one server."""
    try:
        url = URL(server or DEFAULT_SERVER)
        return url.scheme, (url.host or "").removesuffix("."), url.port
    except ValueError:
        return server


@page.post(f"{HERE}/off")
async def turn_off(visit: Visit) -> web.Response:
    await change_plugin(visit.hub, TABLE, {"enabled": False}, actor=visit.actor)
    return visit.done("Notifications are off.", HERE)


@page.post(f"{HERE}/test")
async def send_test(visit: Visit) -> web.Response:
    visit.hub.journal.announce(Milestone.ALERT, "This is a test from your hub.", test=True)
    return visit.done("A test message is on its way.", HERE)
