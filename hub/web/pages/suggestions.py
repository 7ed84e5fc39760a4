"""What the hub offers to take over, what it has learned, and the strategies that are enrolled."""

from aiohttp import web

from hub.sentences.language import say
from hub.web.page import Page
from hub.web.site import Link
from hub.web.visit import Visit

page = Page(Link("Suggestions", "/suggestions", "House", "Habits, proposals and enrolled strategies", "spark"))
LATEST_PROPOSALS = 20


@page.get("/suggestions")
async def suggestions(visit: Visit) -> web.Response:
    asked = [await visit.ask(each) for each in ("suggestions.list", "enrollments.list", "shadow.show")]
    proposals = (await visit.ask("proposals.list"))["proposals"][: -LATEST_PROPOSALS - 1 : -1]
    return await visit.render("suggestions.html", **asked[0], **asked[1], **asked[2], proposals=proposals)


@page.post("/suggestions/routine/{answer:approve|reject|rollback}")
async def answer_routine(visit: Visit) -> web.Response:
    routine = await visit.ask(f"routines.{visit['answer']}", id=visit["id"])
    return visit.done(
        say("The hub will now {deed}.", deed=routine["text"])
        if visit["answer"] == "approve"
        else say("The hub will not {deed}.", deed=routine["text"])
    )


@page.post("/suggestions/proposal/{answer:approve|reject}")
async def answer_proposal(visit: Visit) -> web.Response:
    proposal = await visit.ask(f"proposals.{visit['answer']}", id=visit["id"])
    return visit.done(
        say(
            "The proposal is {status}{reason}.",
            status=proposal["status"],
            reason=": " + proposal["reason"] if proposal["reason"] else "",
        )
    )


@page.post("/suggestions/preference/{answer:reject|rollback}")
async def undo_preference(visit: Visit) -> web.Response:
    return visit.done(
        say("The hub will not {deed}.", deed=(await visit.ask("learning.rollback", candidate=visit["id"]))["text"])
    )


@page.post("/suggestions/disable")
async def disable(visit: Visit) -> web.Response:
    return visit.done(
        say("Enrollment {id} is disabled.", id=(await visit.ask("enrollments.disable", id=visit["id"]))["id"])
    )
