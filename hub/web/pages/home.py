"""Home: what needs the owner, then how each goal stands, the scenes, the house's values and the mode."""

import functools

from aiohttp import web

from hub.control import sentences
from hub.sentences.language import say
from hub.web.page import Page
from hub.web.site import Link
from hub.web.visit import Visit
from hub.words import listing

MAX_SHOWN = 40
_OFFERED = ("ready_for_approval", "pending_approval")
_TROUBLED = ("degraded", "uncertain")

page = Page(Link("Home", "/", "tabs", icon="home"))


@page.get("/")
async def home(visit: Visit) -> web.Response:
    status, latched = (
        await visit.ask("status", in_words=False),
        {id for id, kept in visit.hub.heart.goals.items() if kept.record.guard.latched},
    )
    goals = [each | {"latched": each["id"] in latched} for each in status["goals"]]
    troubled = [each for each in goals if each["status"] in _TROUBLED or each["latched"]]
    troubled.sort(key=lambda each: (not each["latched"], _TROUBLED[0] != each["status"]))
    return await visit.render(
        "home.html",
        sentence_of=functools.partial(sentences.of_goal, visit.hub),
        alerts=(await visit.ask("alerts.list", acknowledged=True))["alerts"],
        problems=status["problems"],
        approvals=(await visit.ask("approvals.list"))["approvals"][:MAX_SHOWN],
        offers=sum(each["status"] in _OFFERED for each in (await visit.ask("suggestions.list"))["suggestions"]),
        joined=status["offers"],
        troubled=troubled,
        others=[each for each in goals if each["status"] not in _TROUBLED and not each["latched"]],
        most=MAX_SHOWN,
        house_values=(await visit.ask("values.list"))["values"],
        **await visit.ask("scenes.list"),
    )


@page.post("/alerts/ack")
async def acknowledge(visit: Visit) -> web.Response:
    await visit.ask("alerts.ack", **({"names": [visit["goal"]]} if visit["goal"] else {"all": True}))
    return visit.done("Acknowledged.")


@page.post("/mode")
async def set_mode(visit: Visit) -> web.Response:
    result = await visit.ask("mode", name=visit["mode"])
    off = f" Protection that is off: {listing(result['protection_off'])}." if result["protection_off"] else ""
    left = f" Still on: {listing(result['left_running'])}." if result["left_running"] else ""
    return visit.done(f"The mode is {result['mode']}.{off}{left}")


@page.post("/pause")
async def pause(visit: Visit) -> web.Response:
    await visit.ask("pause")
    return visit.done("Everyday goals are paused. Goals that protect the house go on.")


@page.post("/resume")
async def resume(visit: Visit) -> web.Response:
    await visit.ask("resume")
    return visit.done("Everyday goals go on.")


@page.post("/flags")
async def set_flag(visit: Visit) -> web.Response:
    if visit["add"] or visit["remove"]:
        result = await visit.ask("flags.add" if visit["add"] else "flags.remove", flag=visit["flag"])
        if result.get("existed"):
            return visit.done(say("{flag} exists already, and stays as it is.", flag=visit["flag"]), good=False)
    else:
        result = await visit.ask("flags.set", flag=visit["flag"], value=visit["value"])
    return visit.done(f"{result['warning']}?" if "warning" in result else "")


@page.post("/scenes")
async def set_scene(visit: Visit) -> web.Response:
    scene = await visit.ask("scenes.set", name=visit["scene"])
    doubts = [each["text"] for each in scene["results"] if each["result"] != "reported"]
    failed = any(each["result"] == "failed" for each in scene["results"])
    return visit.done(f"{scene['label']}: {' '.join(doubts[:5])}" if doubts else "", good=not failed)
