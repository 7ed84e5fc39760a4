"""Home, and what its buttons post to."""

from aiohttp import web

from hub.control.connections.flows.offers import offers
from hub.control.hub import Hub, Json
from hub.control.panels.attention import is_reachable
from hub.errors import Cause, Refusal
from hub.sentences.formats import FAHRENHEIT
from hub.sentences.language import CELSIUS, all_of, plain, say
from hub.web.flows import link_to
from hub.web.house.controls import celsius_of
from hub.web.house.overview import home_of
from hub.web.page import Page
from hub.web.site import Link
from hub.web.visit import Visit

OFFERS_WITHIN = 0.25  # a plugin that takes longer has its offers shown at the next visit

page = Page(Link("Home", "/", "tabs", icon="home"))


@page.get("/", role="guest")
async def home(visit: Visit) -> web.Response:
    piece = home_of(visit.asked_number("page") or 1, visit.account.favourites)
    alerted = any(alert.stands for alert in visit.hub.heart.alerts.alerts.values())
    offered = await offers(visit.hub, visit.account, wait=OFFERS_WITHIN)
    return await visit.render(
        "home.html", offers=offered, alerted=alerted, link_to=link_to, **await visit.showing(piece, "home")
    )


@page.post("/alerts/ack", role="member")
async def acknowledge(visit: Visit) -> web.Response:
    standing = [alert["goal"] for alert in (await visit.ask("alerts.list"))["alerts"]]
    if visit["goal"] and visit["goal"] not in standing:  # somebody else was quicker
        return visit.done(say("It was acknowledged already."))
    await visit.ask("alerts.ack", **({"names": [visit["goal"]]} if visit["goal"] else {"all": True}))
    return visit.done(say("Acknowledged."))


@page.post("/mode")
async def set_mode(visit: Visit) -> web.Response:
    result = await visit.ask("mode", name=visit["mode"])
    told = [say("The mode is {mode}.", mode=result["mode"])]
    if result["protection_off"]:
        told.append(say("Protection that is off: {goals}.", goals=all_of(result["protection_off"])))
    if result["left_running"]:
        told.append(say("Still on: {devices}.", devices=all_of(result["left_running"])))
    return visit.done(plain(" ".join(told)))


@page.post("/pause")
async def pause(visit: Visit) -> web.Response:
    await visit.ask("pause")
    return visit.done(say("Everyday goals are paused. Goals that protect the house go on."))


@page.post("/resume")
async def resume(visit: Visit) -> web.Response:
    await visit.ask("resume")
    return visit.done(say("Everyday goals go on."))


@page.post("/flags", role="member")
async def set_flag(visit: Visit) -> web.Response:
    if visit["add"] or visit["remove"]:
        result = await visit.ask("flags.add" if visit["add"] else "flags.remove", flag=visit["flag"])
        if result.get("existed"):
            return visit.done(say("{flag} exists already, and stays as it is.", flag=visit["flag"]), good=False)
    else:
        if visit["id"] and visit["id"] not in (value["name"] for value in (await visit.ask("values.list"))["values"]):
            raise Refusal(Cause.UNKNOWN_NAME, say("that is no longer here, so nothing was changed"))
        result = await visit.ask("flags.set", flag=visit["flag"] or visit["id"], value=await _value(visit))
    return visit.done(f"{result['warning']}?" if "warning" in result else "")


async def _value(visit: Visit) -> str:
    """In °C, if the house keeps it so and the person's stepper showed °F."""
    _, typed = visit.setting()
    if visit["unit"] == FAHRENHEIT:
        for value in (await visit.ask("values.list"))["values"]:
            if value["name"] == visit["id"] and value["unit"] == CELSIUS:
                return celsius_of(typed, value["step"], value["min"], value["max"])
    return typed


@page.post("/scenes", role="guest")
async def set_scene(visit: Visit) -> web.Response:
    scene = await visit.ask("scenes.set", name=visit["scene"])
    failed = [each for each in scene["results"] if each["result"] == "failed"]
    refused = [each for each in failed if _is_refused(visit.hub, each)]
    told = [each["text"] for each in refused[:5]]
    label = visit.hub.layout.label_of_name
    if stuck := [label(each["device"]) for each in failed if each not in refused]:
        told.append(say("It did not work for {devices}.", devices=all_of(stuck)))
    if unsure := [label(each["device"]) for each in scene["results"] if each["result"] == "unknown"]:
        told.append(say("Not confirmed yet: {devices}.", devices=all_of(unsure)))
    return visit.done(plain(f"{scene['label']}: {' '.join(told)}") if told else "", good=not failed)


def _is_refused(hub: Hub, failure: Json) -> bool:
    """As against a device that is away or did not answer. Then the reason is worth telling."""
    device = hub.layout.names.find(failure["device"].partition(".")[0])
    is_away = device is not None and device in hub.layout.devices and not is_reachable(hub, device)
    return failure["cause"] != Cause.NO_ANSWER.name and not is_away
