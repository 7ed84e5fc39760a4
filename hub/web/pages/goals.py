"""The goals that are being kept."""

from aiohttp import web

from hub.control.authoring import editing
from hub.control.settings_file import with_table
from hub.goals.files import as_written
from hub.sentences.language import say
from hub.web.house.lists import goals_of
from hub.web.page import Page
from hub.web.site import Link
from hub.web.visit import Visit, address
from hub.words import listing

MAX_WITHOUT_SEARCH = 12
MAX_READINGS = 40
_DONE = {"pause": "paused", "resume": "resumed", "release": "released"}

page = Page(Link("Goals", "/goals", "tabs", icon="goal", role="member"))


@page.get("/goals", role="member")
async def all_goals(visit: Visit) -> web.Response:
    search = visit.query.get("search", "")
    piece = goals_of(search, visit.asked_number("page") or 1)
    return await visit.render(
        "goals.html",
        **await visit.showing(piece, "goals", search=search),
        many=len(visit.hub.heart.goals) > MAX_WITHOUT_SEARCH,
        search=search,
        files=editing.file_names(visit.hub) if visit.may("setup") else (),
    )


@page.get("/goals/{goal}", role="member")
async def one(visit: Visit) -> web.Response:
    goal = await visit.ask("goals.show", name=visit["goal"])
    return await visit.render(
        "goal.html",
        goal=goal,
        text=with_table("", goal["id"], as_written(goal["source"])),
        readings=goal["readings"][:MAX_READINGS],
        planned=visit.hub.heart.goals[goal["id"]].activation.goal.planned,
    )


@page.post("/goals/{goal}/{deed:release}", role="member", once=True)
@page.post("/goals/{goal}/{deed:pause|resume}")
async def steer(visit: Visit) -> web.Response:
    goal = await visit.ask(f"goals.{visit['deed']}", name=visit["goal"])
    if remark := goal.get("remark"):
        return visit.done(say("The goal {remark}", remark=remark), address("goals", goal["id"]), good=False)
    return visit.done(
        say("The goal {id} is {deed}.", id=goal["id"], deed=_DONE[visit["deed"]]), address("goals", goal["id"])
    )


@page.post("/goals/{goal}/accept")
async def accept(visit: Visit) -> web.Response:
    goal = await visit.ask("goals.accept", name=visit["goal"], devices=visit["devices"].split())
    labels = [visit.hub.layout.label_of_name(name) for name in goal["accepted"]]
    return visit.done(say("The goal may now also move {labels}.", labels=listing(labels)))


@page.post("/goals/{goal}/retire")
async def retire(visit: Visit) -> web.Response:
    retired = await editing.retire(visit.hub, visit["goal"], actor=visit.actor)
    still = f" Still on: {listing(retired['left_running'])}." if retired["left_running"] else ""
    stopping = f" The hub is stopping {listing(retired['stopping'])}." if retired["stopping"] else ""
    return visit.done(
        say("The goal {id} is retired.{stopping}{still}", id=retired["id"], stopping=stopping, still=still), "/goals"
    )
