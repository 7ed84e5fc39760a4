"""Goals that an assistant or a member has drafted, for an owner to accept or discard."""

from aiohttp import web

from hub.control.authoring.draft_review import FILE_NAME
from hub.sentences.language import say
from hub.web import previews
from hub.web.page import Page
from hub.web.site import Link
from hub.web.visit import Visit, address
from hub.words import listing, printable, titled

HERE = "/drafts"

page = Page(Link("Drafts", HERE, "House", "Goals that an assistant has written", "file"))


@page.get(HERE)
async def waiting(visit: Visit) -> web.Response:
    return await visit.render("drafts.html", **await visit.ask("drafts.list"))


@page.get(HERE + "/{id}")
async def show(visit: Visit) -> web.Response:
    draft = await visit.ask("drafts.show", id=visit["id"])
    preview = draft["preview"]
    return await visit.render(
        "draft.html",
        draft=draft,
        text="\n".join(printable(line.expandtabs()) for line in draft["text"].split("\n")).rstrip(),
        replays=preview and await previews.last_week(visit, {FILE_NAME: draft["text"]}, preview),
        worded=lambda words: previews.with_labels(visit.hub, words),
    )


@page.post(HERE + "/{id}/accept", again=show)
async def accept(visit: Visit) -> web.Response:
    goals = (await visit.ask("drafts.accept", id=visit["id"], mark=visit["mark"]))["activated"]
    said = say("Activated {goals}.", goals=listing([titled(id) for id in goals])) if goals else say("Accepted.")
    return visit.done(said, address("goals", goals[0]) if len(goals) == 1 else "/goals")


@page.post(HERE + "/{id}/discard")
async def discard(visit: Visit) -> web.Response:
    await visit.ask("drafts.discard", id=visit["id"])
    return visit.done(say("The draft is discarded."), HERE)
