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
from hub.web.request_context import RequestContext, address
from hub.web.site import MenuEntry
from hub.words import listing

MAX_WITHOUT_SEARCH = 12
MAX_READINGS = 40
_DONE = {
    "pause": template("“{goal}” is paused."),
    "resume": template("“{goal}” goes on."),
    "release": template("“{goal}” is released."),
}

page = Page(MenuEntry("Goals", "/goals", "tabs", icon="goal", role="member"))


@page.get("/goals", role="member")
async def all_goals(ctx: RequestContext) -> web.Response:
    search = ctx.query.get("search", "")
    piece = goals_of(search, ctx.asked_number("page") or 1)
    return await ctx.render(
        "goals.html",
        **await ctx.showing(piece, "goals", search=search),
        many=len(ctx.hub.heart.goals) > MAX_WITHOUT_SEARCH,
        search=search,
        files=editing.file_names(ctx.hub) if ctx.may("setup") else (),
    )


@page.get("/goals/{goal}", role="member")
async def one(ctx: RequestContext) -> web.Response:
    goal = await ctx.ask("goals.show", name=ctx["goal"])
    return await ctx.render(
        "goal.html",
        goal=goal,
        text=with_table("", goal["id"], as_written(goal["source"])),
        readings=_readings(ctx.hub, goal["id"]),
        planned=ctx.hub.heart.goals[goal["id"]].activation.goal.planned,
    )


def _readings(hub: Hub, goal_id: str) -> list[tuple[str, str, Observed]]:
    """Return the goal's readings, each with its label, its value in words, and when it was heard."""
    labels = Labels(hub.layout)
    now = hub.clock.now()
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
async def steer(ctx: RequestContext) -> web.Response:
    goal = await ctx.ask(f"goals.{ctx['deed']}", name=ctx["goal"])
    if remark := goal.get("remark"):
        return ctx.done(say("The goal {remark}", remark=remark), address("goals", goal["id"]), good=False)
    title = goal_title(goal["id"], ctx.hub.layout.names)
    return ctx.done(say(_DONE[ctx["deed"]], goal=title), address("goals", goal["id"]))


@page.post("/goals/{goal}/accept")
async def accept(ctx: RequestContext) -> web.Response:
    goal = await ctx.ask("goals.accept", name=ctx["goal"], devices=ctx["devices"].split())
    labels = [ctx.hub.layout.label_of_name(name) for name in goal["accepted"]]
    return ctx.done(say("The goal may now also move {labels}.", labels=listing(labels)))


@page.post("/goals/{goal}/retire")
async def retire(ctx: RequestContext) -> web.Response:
    retired = await editing.retire(ctx.hub, ctx["goal"], actor=ctx.actor)
    layout = ctx.hub.layout
    told = [say("“{goal}” is retired.", goal=goal_title(retired["id"], layout.names))]
    if stopping := [layout.label_of_name(name) for name in retired["stopping"]]:
        told.append(say("The hub is stopping {devices}.", devices=listing(stopping)))
    if running := [layout.label_of_name(name) for name in retired["left_running"]]:
        told.append(say("Still on: {devices}.", devices=listing(running)))
    return ctx.done(" ".join(told), "/goals")
