"""The goals that are being kept."""

from aiohttp import web

from hub.control.authoring import editing
from hub.control.devices.readings import observation
from hub.control.hub import Hub
from hub.control.results.devices import Observed
from hub.control.settings_file import with_table
from hub.goals.files import as_written
from hub.sentences.labels import Labels, goal_title
from hub.sentences.language import say, sentence, template
from hub.sentences.states import in_words
from hub.web.house.lists import goals_of
from hub.web.page import Page
from hub.web.site import Link
from hub.web.visit import Visit, address
from hub.words import listing

MAX_WITHOUT_SEARCH = 12
MAX_READINGS = 40
_DONE = {
    "pause": template("“{goal}” is paused."),
    "resume": template("“{goal}” goes on."),
    "release": template("“{goal}” is released."),
}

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
        readings=_readings(visit.hub, goal["id"]),
        planned=visit.hub.heart.goals[goal["id"]].activation.goal.planned,
    )


def _readings(hub: Hub, goal_id: str) -> list[tuple[str, str, Observed]]:
    """Each with its label, its value in words, and when it was heard."""
    labels, now = Labels(hub.layout), hub.clock.now()
    return [
        (
            sentence(labels.subject(key)),
            in_words(key[1], hub.world.read(key, now).value, labels.spec(key)),
            observation(hub, key),
        )
        for key in list(hub.heart.goals[goal_id].scope.inputs)[:MAX_READINGS]
    ]


@page.post("/goals/{goal}/{deed:release}", role="member", once=True)
@page.post("/goals/{goal}/{deed:pause|resume}")
async def steer(visit: Visit) -> web.Response:
    goal = await visit.ask(f"goals.{visit['deed']}", name=visit["goal"])
    if remark := goal.get("remark"):
        return visit.done(say("The goal {remark}", remark=remark), address("goals", goal["id"]), good=False)
    title = goal_title(goal["id"], visit.hub.layout.names)
    return visit.done(say(_DONE[visit["deed"]], goal=title), address("goals", goal["id"]))


@page.post("/goals/{goal}/accept")
async def accept(visit: Visit) -> web.Response:
    goal = await visit.ask("goals.accept", name=visit["goal"], devices=visit["devices"].split())
    labels = [visit.hub.layout.label_of_name(name) for name in goal["accepted"]]
    return visit.done(say("The goal may now also move {labels}.", labels=listing(labels)))


@page.post("/goals/{goal}/retire")
async def retire(visit: Visit) -> web.Response:
    retired = await editing.retire(visit.hub, visit["goal"], actor=visit.actor)
    layout = visit.hub.layout
    told = [say("“{goal}” is retired.", goal=goal_title(retired["id"], layout.names))]
    if stopping := [layout.label_of_name(name) for name in retired["stopping"]]:
        told.append(say("The hub is stopping {devices}.", devices=listing(stopping)))
    if running := [layout.label_of_name(name) for name in retired["left_running"]]:
        told.append(say("Still on: {devices}.", devices=listing(running)))
    return visit.done(" ".join(told), "/goals")
