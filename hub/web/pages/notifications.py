"""Alerts and milestones on the owner's phone, through ntfy."""

import contextlib
import secrets

from aiohttp import web

from engine_sdk import Milestone
from hub.control.settings_file import Secret, change_plugin, read_table
from hub.errors import Refusal
from hub.toml_file import read_text
from hub.web.page import Page
from hub.web.site import Link
from hub.web.visit import Visit

HERE, TABLE = "/settings/notifications", "ntfy"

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
    changes = {"enabled": None, "server": visit["server"] or None, "topic": None, "topic_file": Secret(visit["topic"])}
    if visit["token"] or visit["server"] != read_table(visit.hub.directory, TABLE).get("server", ""):
        changes["token_file"] = Secret(visit["token"]) if visit["token"] else None  # a token goes to no other server
    await change_plugin(visit.hub, TABLE, changes)
    return visit.done("Notifications are on. Subscribe to the topic in the ntfy app.", HERE)


@page.post(f"{HERE}/off")
async def turn_off(visit: Visit) -> web.Response:
    await change_plugin(visit.hub, TABLE, {"enabled": False})
    return visit.done("Notifications are off.", HERE)


@page.post(f"{HERE}/test")
async def send_test(visit: Visit) -> web.Response:
    visit.hub.journal.announce(Milestone.ALERT, "This is a test from your hub.", test=True)
    return visit.done("A test message is on its way.", HERE)
